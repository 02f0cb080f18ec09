#include "io/files/whole_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace flowjit::io {
namespace {

namespace fs = std::filesystem;

void write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw_errno("write", name);
    if (written > 0) bytes.remove_prefix(written);
  }
}

std::string read_all(int fd, std::string_view name, size_t limit) {
  std::string bytes;
  // Growing would take up to three times the room.
  const auto expected = static_cast<size_t>(stamp_of(fd).value_or(FileStamp{}).size);
  bytes.reserve(std::min(expected, limit));
  char chunk[1 << 16];
  while (bytes.size() <= limit) {
    const ssize_t size = ::read(fd, chunk, sizeof chunk);
    if (size == 0) break;
    if (size < 0 && errno != EINTR) throw_errno("read", name);
    if (size > 0) bytes.append(chunk, size);
  }
  return bytes;
}

}  // namespace

void throw_errno(std::string_view action, std::string_view path) {
  const int code = errno;
  throw std::system_error(code, std::generic_category(), fmt::format("cannot {} {}", action, path));
}

File::File(std::string path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (!descriptor_) throw_errno((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path_);
}

void File::write(std::string_view bytes) { write_all(fd(), bytes, path_); }

void File::seek(size_t offset) {
  if (::lseek(fd(), static_cast<off_t>(offset), SEEK_SET) < 0) throw_errno("write", path_);
}

void File::sync() {
  if (::fsync(fd()) != 0) throw_errno("write", path_);
}

std::string read_file(const std::string& path, size_t limit) {
  if (path == "-") return read_all(STDIN_FILENO, "stdin", limit);
  return read_all(File(path, O_RDONLY).fd(), path, limit);
}

void write_stdout(std::string_view text) { write_all(STDOUT_FILENO, text, "stdout"); }

void replace_file(const std::string& path, std::string_view text) {
  const fs::path target = fs::canonical(path);
  const std::string draft = fmt::format("{}.{}.tmp", target.string(), ::getpid());
  File file(draft, O_WRONLY | O_CREAT | O_EXCL);
  try {
    file.write(text);
    file.sync();
    fs::permissions(draft, fs::status(target).permissions());
    fs::rename(draft, target);
  } catch (const std::system_error&) {
    ::unlink(draft.c_str());
    throw;
  }
}

}  // namespace flowjit::io
