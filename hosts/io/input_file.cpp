#include "hosts/io/input_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "hosts/io/error.h"
#include "hosts/io/posix.h"

namespace flowjit::io {
namespace {

constexpr int64_t kTail = 256;

[[noreturn]] void fail(const std::string& path, int error) {
  throw Error(fmt::format("cannot read {}: {}", input_name(path), error_text(error)));
}

}  // namespace

std::string input_name(const std::string& path) { return path == "-" ? "stdin" : path; }

FileFacts inspect_input(const std::string& path) {
  struct stat status{};
  if (path == "-" ? fstat(STDIN_FILENO, &status) != 0
                  : stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) {
    fail(path, errno);
  }
  if (S_ISDIR(status.st_mode)) fail(path, EISDIR);
  return {S_ISREG(status.st_mode), status.st_size};
}

InputFile::InputFile(std::string path, bool follow) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a named pipe waits for a writer.
  descriptor_ =
      path_ == "-" ? STDIN_FILENO : open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status{};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) fail(path_, errno);
  regular_ = S_ISREG(status.st_mode);
  follow_ = follow && regular_;
  if (regular_) offset_ = lseek(descriptor_, 0, SEEK_CUR);
#ifdef F_SETPIPE_SZ
  // A roomier pipe lets the writer work on while a chunk is being parsed.
  if (S_ISFIFO(status.st_mode)) fcntl(descriptor_, F_SETPIPE_SZ, 1 << 20);
#endif
}

InputFile::~InputFile() { release(); }

void InputFile::release() {
  if (path_ == "-" || descriptor_ < 0) return;
  close(descriptor_);
  descriptor_ = -1;
}

void InputFile::seek(int64_t offset) {
  if (lseek(descriptor_, offset, SEEK_SET) < 0) fail(path_, errno);
  offset_ = offset;
  if (follow_) tail_ = bytes_before(offset);
}

size_t InputFile::read_now(std::span<char> room) {
  for (;;) {
    const ssize_t size = ::read(descriptor_, room.data(), room.size());
    if (size >= 0) {
      offset_ += size;
      return size;
    }
    if (errno != EINTR) fail(path_, errno);
  }
}

std::optional<size_t> InputFile::read(std::span<char> room) {
  if (descriptor_ < 0) return std::nullopt;
  if (follow_) return read_followed(room);
  pollfd ready{descriptor_, POLLIN, 0};
  if (!regular_ && poll(&ready, 1, 0) <= 0) return 0;
  if (const size_t size = read_now(room)) return size;
  // Rows of thousands of small files may be waiting at once.
  release();
  return std::nullopt;
}

std::optional<size_t> InputFile::read_followed(std::span<char> room) {
  // Asked before reading, so that nothing written ahead of the rotation is missed.
  const bool superseded = rotated();
  const int64_t start = offset_;
  const size_t size = read_now(room);
  // The size would not show a file that was emptied and has already grown past this point.
  truncated_ = bytes_before(start) != tail_;
  if (truncated_ || (size == 0 && superseded)) return std::nullopt;
  const size_t kept = std::min<size_t>(size, kTail);
  tail_.append(room.data() + size - kept, kept);
  if (tail_.size() > kTail) tail_.erase(0, tail_.size() - kTail);
  return size;
}

std::string InputFile::bytes_before(int64_t offset) const {
  const int64_t size = std::min(offset, kTail);
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(descriptor_, bytes.data(), size, offset - size), 0));
  return bytes;
}

// While the new file is empty, the writer may still be adding to the old one.
bool InputFile::rotated() const {
  struct stat open_file{}, named{};
  return path_ != "-" && fstat(descriptor_, &open_file) == 0 && stat(path_.c_str(), &named) == 0 &&
         (named.st_ino != open_file.st_ino || named.st_dev != open_file.st_dev) &&
         named.st_size > 0;
}

std::optional<uint32_t> InputFile::fingerprint(int64_t size) const {
  if (descriptor_ >= 0) return io::fingerprint(descriptor_, size);
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return std::nullopt;
  const std::optional<uint32_t> sum = io::fingerprint(descriptor, size);
  close(descriptor);
  return sum;
}

}  // namespace flowjit::io
