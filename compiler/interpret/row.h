#pragma once

#include <span>
#include <vector>

#include "base/local_times.h"
#include "compiler/plan/plan.h"

namespace flowjit::interpret {

struct Row {
  std::vector<Value> values;  // By ColumnId.
  int64_t time = 0;
  bool flushed = false;
  Origin origin;
  GuessedReadings* guessed = nullptr;  // Where parse_time counts.
};

inline int compare(const Value& a, const Value& b) {
  return flowjit::compare(a.type(), a.datum(), b.datum());
}
inline int64_t integer(const Value& value) { return value.datum().integer; }
inline double real(const Value& value) { return value.datum().real; }
inline bool is_true(const Value& value) { return !value.is_null() && integer(value) != 0; }

inline Value make_integer(Type type, int64_t value) { return Value(type, Datum::of_int(value)); }
inline Value make_bool(bool value) { return Value(kBool, Datum::of_bool(value)); }
inline Value make_float(double value) { return Value(kFloat, Datum::of_float(value)); }

using Key = std::vector<Value>;

struct KeyOrder {
  bool operator()(const Key& a, const Key& b) const {
    for (size_t index = 0; index < a.size(); ++index) {
      if (const int order = compare(a[index], b[index]); order != 0) return order < 0;
    }
    return false;
  }
};

inline Key key_of(const Row& row, std::span<const plan::ColumnId> columns) {
  Key key;
  for (const plan::ColumnId column : columns) {
    const Value& value = row.values[column];
    const bool zero = value.type() == kFloat && !value.is_null() && real(value) == 0;
    key.push_back(zero ? make_float(0.0) : value);
  }
  return key;
}

}  // namespace flowjit::interpret
