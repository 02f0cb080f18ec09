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
  Signed,    // Of `width` bytes. Also decimals, dates, times and durations.
  Unsigned,  // Of `width` bytes.
  Real,      // Of `width` bytes.
  Offsets,   // Text, with offsets of `width` bytes.
  Views,     // Text.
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

// A column of a host's batches: a field that is not a struct.
struct ArrowColumn {
  std::string name;
  std::vector<int64_t> path;  // Child indexes, from the batch down.
  Format format;
  std::optional<Format> dictionary_index;
  std::string unusable;  // Why, if it is.
  bool finer_than_micros = false;
  bool is_parsed = false;
};

// Both throw a Failure unless `schema` is a well-formed struct.
std::vector<ArrowColumn> flatten(const ArrowSchema* schema);
Schema import_schema(const ArrowSchema* schema);

}  // namespace flowjit::embed
