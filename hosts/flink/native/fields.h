#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "base/type.h"

// How descriptions cross JNI: numbers and texts in a row. Fields.java is the other end.
namespace flowjit::flink {

class FieldWriter {
 public:
  void number(int64_t value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void count(size_t value) { number(static_cast<int64_t>(value)); }
  void flag(bool value) { number(value ? 1 : 0); }
  void text(std::string_view value) {
    count(value.size());
    bytes_.append(value);
  }
  void type(Type value) {
    number(static_cast<int64_t>(value.kind));
    number(value.scale);
  }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  int64_t number() {
    int64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  size_t count() { return static_cast<size_t>(number()); }
  bool flag() { return number() != 0; }
  std::string text() { return std::string(take(count())); }
  Type type() { return {static_cast<TypeKind>(number()), static_cast<uint8_t>(number())}; }
  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view take(size_t size) {
    if (size > rest_.size()) throw std::logic_error("the jar and its native library disagree");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
};

}  // namespace flowjit::flink
