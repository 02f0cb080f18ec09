#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "runtime/engine.h"

// The two atoms of a snapshot: a little-endian 64-bit word, and bytes preceded by their count.
namespace flowjit::state {

class SnapshotWriter {
 public:
  explicit SnapshotWriter(std::string& bytes) : bytes_(bytes) {}

  void raw(const void* data, size_t size) { bytes_.append(static_cast<const char*>(data), size); }
  void word(int64_t value) { raw(&value, sizeof value); }
  void count(size_t value) { word(static_cast<int64_t>(value)); }
  void text(std::string_view value) {
    count(value.size());
    bytes_.append(value);
  }

 private:
  std::string& bytes_;
};

class SnapshotReader {
 public:
  explicit SnapshotReader(std::string_view bytes) : bytes_(bytes) {}

  void raw(void* data, size_t size) { std::memcpy(data, take(size).data(), size); }
  int64_t word() {
    int64_t value = 0;
    raw(&value, sizeof value);
    return value;
  }
  // Of things that follow, each at least a byte long.
  size_t count() {
    const auto value = static_cast<size_t>(word());
    require(value <= bytes_.size());
    return value;
  }
  std::string_view text() { return take(count()); }
  bool at_end() const { return bytes_.empty(); }

  static void require(bool sound) {
    if (!sound) throw SnapshotError("the snapshot's state is damaged");
  }

  bool lacks_added_fields = false;  // As a shape has shown. See Field::is_added.

 private:
  std::string_view take(size_t size) {
    require(size <= bytes_.size());
    const std::string_view taken = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return taken;
  }

  std::string_view bytes_;
};

}  // namespace flowjit::state
