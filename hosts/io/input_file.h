#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hosts/io/byte_stream.h"

namespace flowjit::io {

struct FileFacts {
  bool regular = false;
  int64_t size = 0;
};

// Throws if `path` cannot be read. "-" is stdin.
FileFacts inspect_input(const std::string& path);
std::string input_name(const std::string& path);

// The bytes of a path or of stdin. A followed file ends only when it is rotated or truncated.
class InputFile final : public ByteStream {
 public:
  InputFile(std::string path, bool follow);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() override;

  std::optional<size_t> read(std::span<char> room) override;
  void seek(int64_t offset);

  bool regular() const { return regular_; }
  bool followed() const { return follow_; }
  bool truncated() const { return truncated_; }
  int64_t offset() const { return offset_; }
  int ready_descriptor() const { return regular_ ? -1 : descriptor_; }
  std::optional<uint32_t> fingerprint(int64_t size) const;

 private:
  size_t read_now(std::span<char> room);
  std::optional<size_t> read_followed(std::span<char> room);
  std::string bytes_before(int64_t offset) const;
  bool rotated() const;
  void release();

  std::string path_;
  int descriptor_ = -1;
  bool regular_ = false;
  bool follow_ = false;
  bool truncated_ = false;
  int64_t offset_ = 0;
  std::string tail_;  // The last bytes read from a followed file.
};

}  // namespace flowjit::io
