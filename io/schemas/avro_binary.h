#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "io/schemas/schema.h"

// Avro's spelling of numbers and bytes. Confluent's framing uses the same for Protobuf's indexes.
namespace flowjit::io::schemas {

// Consumes the front of a message, and throws BadMessage at its end.
class AvroInput {
 public:
  explicit AvroInput(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) throw BadMessage("it ends too soon");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  int64_t number() {
    uint64_t zigzag = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      if (shift == 63 && byte > 1) throw BadMessage("a number has more than 64 bits");
      zigzag |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<int64_t>((zigzag >> 1) ^ -(zigzag & 1));
    }
  }
  std::string_view bytes() { return take(number()); }
  template <typename T>
  T fixed() {
    T value;
    const std::string_view held = take(sizeof value);
    std::memcpy(&value, held.data(), held.size());
    return value;
  }

 private:
  std::string_view rest_;
};

inline void put_number(std::string& out, int64_t value) {
  uint64_t zigzag = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) out += static_cast<char>(zigzag | 0x80);
  out += static_cast<char>(zigzag);
}

inline void put_bytes(std::string& out, std::string_view bytes) {
  put_number(out, std::ssize(bytes));
  out += bytes;
}

template <typename T>
void put_fixed(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace flowjit::io::schemas
