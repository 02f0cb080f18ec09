#include "hosts/io/posix.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <system_error>

#include "hosts/io/error.h"

namespace flowjit::io {

std::string error_text(int error) { return std::generic_category().message(error); }

std::optional<uint32_t> fingerprint(int descriptor, int64_t size) {
  constexpr int64_t kPage = 4096;
  constexpr int64_t kPages = 64;
  uLong sum = 0;
  for (int64_t i = 0; i < kPages && i * kPage < size; ++i) {
    const int64_t at = size <= kPages * kPage ? i * kPage : (size - kPage) * i / (kPages - 1);
    const int64_t length = std::min(kPage, size - at);
    Bytef page[kPage];
    if (pread(descriptor, page, length, at) != length) return std::nullopt;
    sum = crc32(sum, page, static_cast<uInt>(length));
  }
  return static_cast<uint32_t>(sum);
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
