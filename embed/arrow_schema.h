#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/check/query.h"
#include "include/flowjit/arrow.h"

namespace flowjit::embed {

// How Arrow stores a value.
enum class Storage : uint8_t {
  Null,
  Bits,
  Signed,     // Of `width` bytes. Also decimals, dates, times and durations.
  Unsigned,   // Of `width` bytes.
  Real,       // Of `width` bytes.
  Offsets,    // Text or bytes, with offsets of `width` bytes.
  Views,      // Text or bytes.
  Fixed,      // So many bytes.
  List,       // Or a map, with offsets of `width` bytes.
  ListViews,  // With offsets and sizes of `width` bytes.
  FixedList,  // Of so many elements.
  Members,
  Interval,  // Months, days and nanoseconds.
};

struct Format {
  Storage storage = Storage::Null;
  int width = 0;
  Type type;
  // The stored number times this is a decimal's digits, or nanoseconds.
  int64_t multiplier = 1;
  bool is_local = false;  // A time on the clock of the query's zone.
};

// A column of a host's batches, or a part of one.
struct ArrowColumn {
  std::string name;
  std::vector<int64_t> path;  // Child indexes, from the batch down.
  Format format;
  std::optional<Format> dictionary_index;
  std::string unusable;  // Why, if it is.
  bool finer_than_micros = false;
  bool is_parsed = false;
  bool is_sound = false;     // flowjit has made its values.
  bool is_optional = false;  // A struct whose fields are columns too.
  std::vector<ArrowColumn> parts;
};

// Both throw a Failure unless `schema` is a well-formed struct.
std::vector<ArrowColumn> flatten(const ArrowSchema* schema);
Schema import_schema(const ArrowSchema* schema);
// One of its fields, even if that is a struct.
ArrowColumn whole_column(const ArrowSchema& schema, int64_t index);

}  // namespace flowjit::embed
