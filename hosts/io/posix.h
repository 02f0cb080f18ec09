#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace flowjit::io {

std::string error_text(int error);

// A checksum of a file's first `size` bytes: of all of them up to 256 KiB, and beyond that of 64
// evenly spread pages, the first and last among them. Nothing if the file is shorter.
std::optional<uint32_t> fingerprint(int descriptor, int64_t size);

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
