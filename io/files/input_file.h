#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/error.h"
#include "io/files/byte_stream.h"
#include "io/posix.h"
#include "io/source.h"

namespace flowjit::io {

// A file as it was at some moment.
struct FileFacts {
  FileStamp stamp;
  std::optional<uint32_t> sample;  // A checksum of a few places in it.
};

// Throws if `path` cannot be read. "-" is stdin.
FileFacts inspect_input(const std::string& path);
std::string input_name(const std::string& path);

// A file has lost or changed bytes that it had. It may only grow.
struct Overwritten : Error {
  using Error::Error;
};

// The bytes of a path or of stdin. No byte is given that was read after the file was overwritten.
class InputFile final : public ByteStream {
 public:
  // A followed file does not end. `opened` is a descriptor to copy, in place of opening the path.
  explicit InputFile(std::string path, bool follow = false, int opened = -1);

  // Throws unless it is the file that was inspected, with all that it then held.
  void expect(const FileFacts& inspected) const;
  std::optional<size_t> read(std::span<char> room) override;
  void seek(int64_t offset);
  // It ends when it next has nothing to give.
  void unfollow() { follow_ = false; }
  // Whether any change counts as overwriting it.
  void set_wary(bool wary) { wary_ = wary; }

  const std::string& path() const { return path_; }
  bool regular() const { return stamp_.regular(); }
  bool followed() const { return follow_; }
  int descriptor() const { return descriptor_.get(); }  // Negative once it has ended.
  int ready_descriptor() const { return regular() ? -1 : descriptor(); }
  int64_t offset() const { return offset_; }
  // As of the last read that found it sound.
  const FileStamp& stamp() const { return stamp_; }

  // The last time, by file_clock(), at which it was both sound and under its name.
  int64_t seen_at() const { return seen_at_; }
  int64_t named_at() const { return named_at_; }
  void set_seen_at(int64_t time) { seen_at_ = named_at_ = time; }
  void had_its_name(int64_t time) { named_at_ = std::max(named_at_, time); }

 private:
  size_t read_now(std::span<char> room);
  void check_sound(bool at_end);
  std::string bytes_before(int64_t offset) const;
  [[noreturn]] void overwritten(std::string_view how) const;

  std::string path_;
  int64_t seen_at_ = file_clock();
  int64_t named_at_ = seen_at_;
  Descriptor descriptor_;
  FileFacts opened_;
  FileStamp stamp_;
  bool follow_ = false;
  bool is_log_ = follow_;  // It is or was followed.
  bool wary_ = false;
  int64_t offset_ = 0;
  std::string tail_;  // The bytes before `offset_`, as they were read.
};

// The UTF-8 text in the `bytes` of `path`, which is the input's `address` or a rotated file of it.
std::shared_ptr<ByteStream> text_of(std::shared_ptr<ByteStream> bytes, const std::string& path,
                                    const std::string& address, const ReadOptions& options);

}  // namespace flowjit::io
