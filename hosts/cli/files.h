#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Small files, read and written whole. Failures are thrown as std::system_error.
namespace flowjit::cli {

class File {
 public:
  File(std::string path, int flags);
  File(File&& other) noexcept : path_(std::move(other.path_)), fd_(std::exchange(other.fd_, -1)) {}
  File& operator=(File&&) = delete;
  ~File();

  int fd() const { return fd_; }
  void write(std::string_view bytes);
  void sync();

 private:
  std::string path_;
  int fd_;
};

// Throws the current errno, as "cannot ACTION PATH: reason".
[[noreturn]] void throw_errno(std::string_view action, std::string_view path);

// If stdin, stdout or stderr is closed, keeps a file that is opened later from taking its place.
void reserve_standard_descriptors();

// "-" is stdin. It stops soon after `limit` bytes.
std::string read_file(const std::string& path, size_t limit = std::string::npos);
void write_stdout(std::string_view text);
// Leaves either the old content or the new, and keeps the file's permissions.
void replace_file(const std::string& path, std::string_view text);

bool is_folder(const std::string& path);
// The files given, and the .flow files anywhere under the folders given, in order of name.
std::vector<std::string> flow_files(const std::vector<std::string>& paths);

}  // namespace flowjit::cli
