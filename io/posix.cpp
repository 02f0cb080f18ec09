#include "io/posix.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <system_error>

#include "io/error.h"

namespace flowjit::io {
namespace {

// Modulo 2^64, as a file may claim any year.
int64_t nanos_of(const auto& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

std::optional<FileStamp> stamp_at(int descriptor, const char* path, int flags) {
  struct statx status{};
  if (statx(descriptor, path, flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
    return std::nullopt;
  }
  return FileStamp{.type = static_cast<mode_t>(status.stx_mode & S_IFMT),
                   .inode = static_cast<int64_t>(status.stx_ino),
                   .born = (status.stx_mask & STATX_BTIME) != 0 ? nanos_of(status.stx_btime) : 0,
                   .size = static_cast<int64_t>(status.stx_size),
                   .modified = nanos_of(status.stx_mtime),
                   .changed = nanos_of(status.stx_ctime),
                   .deleted = status.stx_nlink == 0};
}

}  // namespace

std::string error_text(int error) { return std::generic_category().message(error); }

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<FileStamp> stamp_of(int descriptor) {
  return stamp_at(descriptor, "", AT_EMPTY_PATH);
}

std::optional<FileStamp> stamp_of(const std::string& path) {
  return stamp_at(AT_FDCWD, path.c_str(), 0);
}

int64_t file_clock() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return nanos_of(now);
}

std::chrono::sys_time<std::chrono::microseconds> wall_clock() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

Bell::Bell() {
  if (pipe(ends_) != 0) throw Error("cannot make a pipe: " + error_text(errno));
  for (const int end : ends_) {
    fcntl(end, F_SETFL, O_NONBLOCK);
    fcntl(end, F_SETFD, FD_CLOEXEC);
  }
}

Bell::~Bell() {
  for (const int end : ends_) close(end);
}

void Bell::silence() const {
  char rings[256];
  while (read(ends_[0], rings, sizeof rings) > 0) {
  }
}

}  // namespace flowjit::io
