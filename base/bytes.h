#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

// How all that flowjit stores is spelled. A number is 8 bytes, little-endian; a flag is one byte;
// and a text is a number and that many bytes.
namespace flowjit {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

class ByteWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  // Keeps all the bytes.
  ByteWriter() = default;
  // Passes them on a piece at a time, the last with `flush`.
  explicit ByteWriter(Sink sink) : sink_(std::move(sink)), limit_(kPieceBytes) {}

  ByteWriter& raw(const void* data, size_t size) {
    bytes_.append(static_cast<const char*>(data), size);
    if (bytes_.size() >= limit_) flush();
    return *this;
  }
  ByteWriter& number(int64_t value) { return raw(&value, sizeof value); }
  ByteWriter& count(size_t value) { return number(static_cast<int64_t>(value)); }
  ByteWriter& flag(bool value) { return raw(&value, 1); }
  ByteWriter& text(std::string_view value) {
    return count(value.size()).raw(value.data(), value.size());
  }

  void flush() {
    sink_(bytes_);
    flushed_ += bytes_.size();
    bytes_.clear();
  }
  // Of all that has been written.
  size_t size() const { return flushed_ + bytes_.size(); }
  // Those not passed on.
  std::string& bytes() { return bytes_; }

 private:
  static constexpr size_t kPieceBytes = 256 << 10;

  std::string bytes_;
  Sink sink_;
  size_t limit_ = SIZE_MAX;
  size_t flushed_ = 0;
};

class ByteReader {
 public:
  // Throws the caller's own error, for bytes that are not what a call expects.
  using Fail = void (*)();

  ByteReader(std::string_view bytes, Fail fail) : rest_(bytes), fail_(fail) {}

  void expect(bool is_sound) const {
    if (!is_sound) fail_();
  }
  std::string_view take(size_t size) {
    expect(size <= rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  void raw(void* data, size_t size) { std::memcpy(data, take(size).data(), size); }
  int64_t number() {
    int64_t value = 0;
    raw(&value, sizeof value);
    return value;
  }
  int64_t number(int64_t least, int64_t most) {
    const int64_t value = number();
    expect(value >= least && value <= most);
    return value;
  }
  // Of things that follow, each at least a byte long.
  size_t count() { return static_cast<size_t>(number(0, std::ssize(rest_))); }
  bool flag() { return take(1)[0] != 0; }
  std::string_view text() { return take(count()); }

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
  Fail fail_;
};

}  // namespace flowjit
