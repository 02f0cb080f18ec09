#pragma once

#include <arrow/type_fwd.h>

#include <span>
#include <vector>

#include "io/arrow/library.h"

// Hands columns to the engine, in the types that it imports.
namespace flowjit::io::columnar {

// What Parquet says of a leaf column, and its Arrow type does not.
enum class Leaf { AsItIs, Interval, Text, Instant };
using Leaves = std::span<const Leaf>;

// Throws if the values are not sound. `leaves` are in the order of the schema, or absent.
Slice::Column export_column(const arrow::Field& field, const arrow::Array& values,
                            Leaves leaves = {});
OwnedSchema export_fields(const arrow::Schema& schema, Leaves leaves = {});

}  // namespace flowjit::io::columnar
