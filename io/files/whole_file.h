#pragma once

#include <string>
#include <string_view>

#include "io/posix.h"

// Small files, read and written whole. Failures are thrown as std::system_error.
namespace flowjit::io {

class File {
 public:
  File(std::string path, int flags);

  int fd() const { return descriptor_.get(); }
  void write(std::string_view bytes);
  void seek(size_t offset);
  void sync();

 private:
  std::string path_;
  Descriptor descriptor_;
};

// Throws the current errno, as "cannot ACTION PATH: reason".
[[noreturn]] void throw_errno(std::string_view action, std::string_view path);

// "-" is stdin. It stops soon after `limit` bytes.
std::string read_file(const std::string& path, size_t limit = std::string::npos);
void write_stdout(std::string_view text);
// Leaves either the old content or the new, and keeps the file's permissions.
void replace_file(const std::string& path, std::string_view text);

}  // namespace flowjit::io
