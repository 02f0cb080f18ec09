#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/value.h"

// A list, map or struct is one run of bytes, so state, keys and threads treat it as a string. It
// has its parts one after the other, then where each ends, then their count; those are u32s. So
// the list ["ab", null, "c"] is
//
//   a b c   2   2 | kNullPart   3   3
//
// A bool takes a byte, a decimal 16, and any other number 8. A struct's parts are its members, and
// a map's are structs of a key and a value. Snapshots hold these bytes.
namespace flowjit {

inline constexpr uint32_t kNullPart = uint32_t{1} << 31;
// With kNullPart: a member that its JSON object did not have, and so is not written to JSON.
inline constexpr uint32_t kAbsentPart = uint32_t{1} << 30;
inline constexpr uint32_t kPartEnd = kAbsentPart - 1;

// No value that a query reads or makes is larger.
inline constexpr size_t kMaxValueBytes = size_t{256} << 20;

// Of a value that is not null, which they borrow.
inline std::string_view part_bytes(Type type, const Datum& value) {
  if (type.is_blob()) return value.text.view();
  const size_t size = type.kind == TypeKind::Decimal ? 16 : type == kBool ? 1 : 8;
  return {reinterpret_cast<const char*>(&value.decimal), size};
}
inline Datum part_value(Type type, Text part) {
  if (type.is_blob()) return Datum::of_text(part.view());
  if (type == kBool) return Datum::of_bool(part.data[0] != 0);
  Datum value{.null = false};
  std::memcpy(&value.decimal, part.data, 8);
  if (type.kind == TypeKind::Decimal) std::memcpy(&value.decimal, part.data, 16);
  return value;
}

// Position 1 is the first and -1 the last.
inline std::optional<size_t> index_at(int64_t position, size_t size) {
  const uint64_t index = static_cast<uint64_t>(position) + (position < 0 ? size : -1);
  return index < size ? std::optional(index) : std::nullopt;
}

// Reads a nested value, which it borrows.
class Parts {
 public:
  explicit Parts(Text value) : data_(value.data), size_(load(value.data + value.size - 4)) {
    ends_ = value.data + value.size - 4 - 4 * size_;
  }

  size_t size() const { return size_; }
  bool is_null(size_t index) const { return (end(index) & kNullPart) != 0; }
  bool is_absent(size_t index) const { return (end(index) & kAbsentPart) != 0; }
  Text bytes(size_t index) const {
    const size_t begin = index == 0 ? 0 : end(index - 1) & kPartEnd;
    return {data_ + begin, (end(index) & kPartEnd) - begin};
  }
  Datum at(size_t index, Type type) const {
    return is_null(index) ? Datum{} : part_value(type, bytes(index));
  }

 private:
  static uint32_t load(const char* at) {
    uint32_t word = 0;
    std::memcpy(&word, at, sizeof word);
    return word;
  }
  uint32_t end(size_t index) const { return load(ends_ + 4 * index); }

  const char* data_;
  size_t size_;
  const char* ends_;
};

// Writes nested values one after the other. The struct {id = 7, tags = ["a"]} is
//
//   const Open order = open();  add(kInt, 7);
//   const Open tags = open();  add(kString, "a");  close(tags);  end_part();
//   close(order);
class PartsWriter {
 public:
  struct Open {
    size_t first_end;
    size_t outer_start;
  };

  Open open() { return {ends_.size(), std::exchange(start_, size_)}; }
  // Gives the value, which lasts until the next call.
  Text close(Open value) {
    ends_.push_back(static_cast<uint32_t>(ends_.size() - value.first_end));
    append(&ends_[value.first_end], 4 * (ends_.size() - value.first_end));
    ends_.resize(value.first_end);
    const size_t start = std::exchange(start_, value.outer_start);
    return {bytes_.data() + start, size_ - start};
  }

  void add(Type type, const Datum& datum) {
    if (datum.null) return end_part(kNullPart);
    const std::string_view part = part_bytes(type, datum);
    // With a constant size, the commonest copy is one move.
    part.size() == 8 ? append(part.data(), 8) : append(part.data(), part.size());
    end_part();
  }
  void add_absent() { end_part(kNullPart | kAbsentPart); }
  // For a part that is written in place.
  void append(const void* data, size_t size) {
    if (size_ + size >= bytes_.size()) bytes_.resize(2 * (size_ + size) + 64);
    if (size > 0) std::memcpy(bytes_.data() + size_, data, size);
    size_ += size;
  }
  void end_part(uint32_t flags = 0) {
    ends_.push_back(static_cast<uint32_t>(size_ - start_) | flags);
  }

  // Of all that has been written. The caller keeps a value within kMaxValueBytes.
  size_t size() const { return size_ + 4 * ends_.size(); }
  void clear() {
    ends_.clear();
    size_ = start_ = 0;
  }

 private:
  std::string bytes_;
  size_t size_ = 0;
  size_t start_ = 0;  // Of the innermost open value.
  std::vector<uint32_t> ends_;
};

}  // namespace flowjit
