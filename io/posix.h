#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace flowjit::io {

std::string error_text(int error);

// An open file, or none if it is negative.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// What the file system knows of a file. Times are nanoseconds since 1970.
struct FileStamp {
  mode_t type = 0;
  int64_t inode = 0;
  int64_t born = 0;  // 0 where it is not recorded.
  int64_t size = 0;
  int64_t modified = 0;
  int64_t changed = 0;  // Also by a rename. Unlike `modified`, it cannot be set back.
  bool deleted = false;

  bool operator==(const FileStamp&) const = default;
  bool regular() const { return S_ISREG(type); }
  // A second writer may have added to a log long after, while compression keeps only that time.
  int64_t begun() const { return born != 0 ? std::min(born, modified) : modified; }
  // A deleted file's inode is soon used again, and a device's number may change at a reboot.
  bool same_file(const FileStamp& other) const {
    return inode == other.inode && born == other.born;
  }
};

// Nothing on a failure, which errno then tells.
std::optional<FileStamp> stamp_of(int descriptor);
std::optional<FileStamp> stamp_of(const std::string& path);
// The time that a file would be given now.
int64_t file_clock();
std::chrono::sys_time<std::chrono::microseconds> wall_clock();
inline int64_t wall_clock_micros() { return wall_clock().time_since_epoch().count(); }

// A pipe that never blocks, to end a poll() from elsewhere.
class Bell {
 public:
  Bell();
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;
  ~Bell();

  int descriptor() const { return ends_[0]; }
  int ring_descriptor() const { return ends_[1]; }
  void silence() const;

 private:
  int ends_[2] = {-1, -1};
};

}  // namespace flowjit::io
