// How C++ values, structs and results meet flowjit's. Include flowjit.hpp rather than this.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <forward_list>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "flowjit.h"

namespace flowjit {
inline namespace v1 {

using Duration = std::chrono::microseconds;
using Timestamp = std::chrono::sys_time<Duration>;
using NanoTimestamp = std::chrono::sys_time<std::chrono::nanoseconds>;

// `digits` / 10^Scale.
template <int Scale>
struct Decimal {
  static constexpr int scale = Scale;
  __extension__ __int128 digits = 0;
};

// A list, a map, a struct or `json`, as JSON text.
struct Json {
  std::string text;
};

struct Bytes {
  std::string text;
};

namespace wrapper {

template <typename T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

template <typename T>
concept FinerThanMicros = std::ratio_less_v<typename T::period, std::micro>;

// `nanos` is for a value that keeps digits finer than microseconds, if it has any.
template <typename T>
constexpr flowjit_type type_of(bool nanos = false) {
  if constexpr (Optional<T>) {
    return type_of<typename T::value_type>(nanos);
  } else if constexpr (std::is_same_v<T, bool>) {
    return {FLOWJIT_BOOL, 0};
  } else if constexpr (std::is_integral_v<T>) {
    static_assert(std::is_signed_v<T> || sizeof(T) < 8, "an int has 63 bits and a sign: cast it");
    return {FLOWJIT_INT, 0};
  } else if constexpr (std::is_same_v<T, Json> || std::is_same_v<T, Bytes>) {
    return {std::is_same_v<T, Json> ? FLOWJIT_JSON : FLOWJIT_BYTES, 0};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {FLOWJIT_FLOAT, 0};
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return {FLOWJIT_STRING, 0};
  } else if constexpr (
      requires(T time) { std::chrono::system_clock::now() - time; } &&
      requires { typename T::clock; }) {
    return {nanos && FinerThanMicros<T> ? FLOWJIT_TIME_NS : FLOWJIT_TIME, 0};
  } else if constexpr (requires { typename T::period; }) {
    return {nanos && FinerThanMicros<T> ? FLOWJIT_DURATION_NS : FLOWJIT_DURATION, 0};
  } else {
    static_assert(requires { T::scale; }, "this type is not a flowjit value");
    return {FLOWJIT_DECIMAL, T::scale};
  }
}

template <typename Span>
int64_t to_count(Span span, bool nanos) {
  return nanos && FinerThanMicros<Span> ? std::chrono::floor<std::chrono::nanoseconds>(span).count()
                                        : std::chrono::floor<Duration>(span).count();
}

template <typename Span>
Span from_count(int64_t count, bool nanos) {
  if (!nanos) return Duration(count);
  if constexpr (FinerThanMicros<Span>) {
    return std::chrono::nanoseconds(count);
  } else {
    if (count % 1000 == 0) return Duration(count / 1000);
    throw std::invalid_argument("the value is finer than microseconds: read it in nanoseconds");
  }
}

inline flowjit_value to_value(const flowjit_value& value, bool /*nanos*/) { return value; }
inline flowjit_value to_value(std::nullopt_t, bool /*nanos*/) { return {}; }

template <typename T>
flowjit_value to_value(const T& from, bool nanos) {
  constexpr flowjit_type type = type_of<T>();
  flowjit_value value{type_of<T>(nanos), {}};
  if constexpr (Optional<T>) {
    return from ? to_value(*from, nanos) : flowjit_value{};
  } else if constexpr (type.kind == FLOWJIT_FLOAT) {
    value.as.real = static_cast<double>(from);
  } else if constexpr (type.kind == FLOWJIT_STRING) {
    const std::string_view text = from;
    value.as.text = {text.data(), text.size()};
  } else if constexpr (type.kind >= FLOWJIT_BYTES) {
    value.as.text = {from.text.data(), from.text.size()};
  } else if constexpr (type.kind == FLOWJIT_TIME) {
    value.as.integer = to_count(from.time_since_epoch(), nanos);
  } else if constexpr (type.kind == FLOWJIT_DURATION) {
    value.as.integer = to_count(from, nanos);
  } else if constexpr (type.kind == FLOWJIT_DECIMAL) {
    std::memcpy(value.as.decimal, &from.digits, sizeof from.digits);
  } else {
    value.as.integer = from;
  }
  return value;
}

template <typename T>
T from_value(const flowjit_value& value) {
  constexpr flowjit_type type = type_of<T>();
  if constexpr (Optional<T>) {
    return value.type.kind == FLOWJIT_NULL ? T() : T(from_value<typename T::value_type>(value));
  } else {
    if (value.type.kind == FLOWJIT_NULL) {
      throw std::invalid_argument("the value is null: read it as a std::optional");
    }
    const bool nanos = (type.kind == FLOWJIT_TIME && value.type.kind == FLOWJIT_TIME_NS) ||
                       (type.kind == FLOWJIT_DURATION && value.type.kind == FLOWJIT_DURATION_NS);
    const bool is_json = type.kind == FLOWJIT_JSON && value.type.kind >= FLOWJIT_JSON;
    if (!is_json && ((value.type.kind != type.kind && !nanos) || value.type.scale != type.scale)) {
      throw std::invalid_argument("the value is not of the type that it is read as");
    }
    if constexpr (type.kind == FLOWJIT_FLOAT) {
      return static_cast<T>(value.as.real);
    } else if constexpr (type.kind == FLOWJIT_STRING) {
      return T(value.as.text.data, value.as.text.size);
    } else if constexpr (type.kind >= FLOWJIT_BYTES) {
      return T{{value.as.text.data, value.as.text.size}};
    } else if constexpr (type.kind == FLOWJIT_TIME) {
      return T(from_count<typename T::duration>(value.as.integer, nanos));
    } else if constexpr (type.kind == FLOWJIT_DURATION) {
      return from_count<T>(value.as.integer, nanos);
    } else if constexpr (type.kind == FLOWJIT_DECIMAL) {
      T decimal;
      std::memcpy(&decimal.digits, value.as.decimal, sizeof decimal.digits);
      return decimal;
    } else {
      static_assert(type.kind == FLOWJIT_BOOL || sizeof(T) == 8, "read an int as an int64_t");
      return static_cast<T>(value.as.integer);
    }
  }
}

}  // namespace wrapper

// A member of a struct, as a column.
template <typename Struct, typename Member>
struct Field {
  const char* name;
  Member Struct::* member;
};
template <typename Struct, typename Member>
Field(const char*, Member Struct::*) -> Field<Struct, Member>;

// The columns of a struct: Fields{Field{"ts", &Order::ts}, Field{"amount", &Order::amount}}.
template <typename Struct, typename... Members>
struct Fields {
  constexpr explicit Fields(Field<Struct, Members>... each) : list(each...) {}
  std::tuple<Field<Struct, Members>...> list;
};

// A batch of results. It owns its memory, and may outlive the instance and the program.
class Rows {
 public:
  Rows(std::shared_ptr<const flowjit_program> program, size_t output, ArrowArray& moved)
      : program_(std::move(program)),
        output_(output),
        info_(flowjit_program_describe(program_.get())->outputs[output]),
        array_(std::exchange(moved, {})) {}
  Rows(Rows&& other) noexcept : Rows(std::move(other.program_), other.output_, other.array_) {
    texts_.swap(other.texts_);
  }
  Rows& operator=(Rows&& other) noexcept {
    std::swap(program_, other.program_);
    std::swap(output_, other.output_);
    std::swap(info_, other.info_);
    std::swap(array_, other.array_);
    texts_.swap(other.texts_);
    return *this;
  }
  ~Rows() {
    if (array_.release != nullptr) array_.release(&array_);
  }

  size_t output() const { return output_; }
  size_t size() const { return static_cast<size_t>(array_.length); }
  std::span<const flowjit_column* const> columns() const {
    return {info_->columns, info_->column_count};
  }
  // In the formats that flowjit_kind lists, with no offsets. It may be moved from.
  ArrowArray& arrow() { return array_; }
  const ArrowArray& arrow() const { return array_; }

  size_t column(std::string_view name) const {
    for (size_t index = 0; index < info_->column_count; ++index) {
      if (name == info_->columns[index]->name) return index;
    }
    throw std::out_of_range("the result has no column " + std::string(name));
  }

  template <typename T>
  T get(size_t row, size_t column) const {
    return wrapper::from_value<T>(value(row, column));
  }
  template <typename T>
  T get(size_t row, std::string_view name) const {
    return get<T>(row, column(name));
  }

  flowjit_value value(size_t row, size_t column) const {
    if (row >= size() || column >= info_->column_count) {
      throw std::out_of_range("the result has no such row or column");
    }
    const void* const* buffers = array_.children[column]->buffers;
    const auto bit = [row](const void* bits) {
      return static_cast<const uint8_t*>(bits)[row / 8] >> (row % 8) & 1;
    };
    if (buffers[0] != nullptr && bit(buffers[0]) == 0) return {};
    flowjit_value value{info_->columns[column]->type, {}};
    const auto* words = static_cast<const int64_t*>(buffers[1]);
    if (value.type.kind == FLOWJIT_BOOL) {
      value.as.integer = bit(buffers[1]);
    } else if (value.type.kind > FLOWJIT_JSON) {
      value.as.text = json(row, column);
    } else if (value.type.kind == FLOWJIT_STRING || value.type.kind >= FLOWJIT_BYTES) {
      value.as.text = {static_cast<const char*>(buffers[2]) + words[row],
                       static_cast<size_t>(words[row + 1] - words[row])};
    } else if (value.type.kind == FLOWJIT_DECIMAL) {
      std::memcpy(&value.as, words + 2 * row, 2 * sizeof *words);
    } else {
      std::memcpy(&value.as, words + row, sizeof *words);
    }
    return value;
  }

 private:
  flowjit_text json(size_t row, size_t column) const {
    flowjit_text made{};
    if (flowjit_result_json(program_.get(), output_, &array_, row, column, &made, nullptr) !=
        FLOWJIT_OK) {
      throw std::runtime_error("the value cannot be written as JSON");
    }
    const std::string& kept = texts_.emplace_front(made.data, made.size);
    flowjit_text_free(&made);
    return {kept.data(), kept.size()};
  }

  mutable std::forward_list<std::string> texts_;  // That `value` has made, so one thread calls it.
  std::shared_ptr<const flowjit_program> program_;
  size_t output_;
  const flowjit_output* info_;
  ArrowArray array_;
};

}  // namespace v1
}  // namespace flowjit
