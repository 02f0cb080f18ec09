#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/calendar.h"
#include "base/type.h"

namespace flowjit {

struct Text {
  const char* data;
  size_t size;

  std::string_view view() const { return {data, size}; }
};

// A value whose type is known from elsewhere. It borrows its text. Generated code writes these.
struct Datum {
  union {
    Int128 decimal = 0;
    int64_t integer;  // Also a time, a duration, or a bool as 0 or 1.
    double real;
    Text text;
  };
  bool null = true;

  static Datum of_int(int64_t value) {
    Datum datum{.null = false};
    datum.integer = value;
    return datum;
  }
  static Datum of_bool(bool value) { return of_int(value ? 1 : 0); }
  static Datum of_float(double value) {
    Datum datum{.null = false};
    datum.real = value;
    return datum;
  }
  static Datum of_decimal(Int128 value) {
    Datum datum{.null = false};
    datum.decimal = value;
    return datum;
  }
  static Datum of_text(std::string_view value) {
    Datum datum{.null = false};
    datum.text = {value.data(), value.size()};
    return datum;
  }
};

// As in `datum_of(parse_float(text), Datum::of_float)`.
template <typename T, typename Make>
std::optional<Datum> datum_of(const std::optional<T>& parsed, Make make) {
  return parsed ? std::optional(make(*parsed)) : std::nullopt;
}

// A typed value that owns its text.
class Value {
 public:
  Value() = default;
  explicit Value(Type type, Datum datum = {}) : type_(type), datum_(datum) {
    if (holds_text()) text_ = datum.text.view();
  }

  Type type() const { return type_; }
  bool is_null() const { return datum_.null; }
  Datum datum() const { return holds_text() ? Datum::of_text(text_) : datum_; }

 private:
  bool holds_text() const { return type_.is_blob() && !datum_.null; }

  Type type_;
  Datum datum_;
  std::string text_;
};

// The order of sorts, keys, count_distinct and arg_min: -0.0 equals 0.0, NaN equals itself and is
// above every number, text goes by its bytes, and null is last. Negative, zero or positive.
int compare(Type type, const Datum& a, const Datum& b);

// As CSV output spells it; null is empty.
std::string to_text(Type type, const Datum& datum, const Zone& zone);

}  // namespace flowjit
