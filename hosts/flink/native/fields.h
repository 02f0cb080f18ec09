#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/type.h"

// How descriptions cross JNI: numbers and texts in a row. Fields.java is the other end.
namespace flowjit::flink {

class FieldWriter : private ByteWriter {
 public:
  using ByteWriter::bytes;
  using ByteWriter::count;
  using ByteWriter::number;
  using ByteWriter::text;
  void flag(bool value) { number(value ? 1 : 0); }
  void type(Type value) { number(static_cast<int64_t>(value.kind)).number(value.scale); }
};

class FieldReader : private ByteReader {
 public:
  explicit FieldReader(std::string_view bytes)
      : ByteReader(bytes,
                   [] { throw std::logic_error("the jar and its native library disagree"); }) {}

  using ByteReader::at_end;
  using ByteReader::number;
  size_t count() { return static_cast<size_t>(number()); }  // Or an index.
  bool flag() { return number() != 0; }
  std::string text() { return std::string(ByteReader::text()); }
  Type type() { return {static_cast<TypeKind>(number()), static_cast<uint8_t>(number())}; }
};

}  // namespace flowjit::flink
