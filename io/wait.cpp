#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "io/posix.h"
#include "io/source.h"

namespace flowjit::io {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kLookAgain{20};
constexpr milliseconds kLongestWait{60'000};

// A signal handler can reach only globals. The flag covers a wake before the pipe exists.
std::atomic<bool> woken{false};
std::atomic<int> wake_descriptor{-1};

const Bell& wake_bell() {
  static const Bell* const bell = new Bell;  // Never closed: a signal may come during exit.
  wake_descriptor = bell->ring_descriptor();
  return *bell;
}

}  // namespace

void wait_for_input(std::span<Source* const> sources,
                    std::chrono::steady_clock::time_point deadline) {
  const Bell& bell = wake_bell();
  const auto now = std::chrono::steady_clock::now();
  auto timeout =
      std::chrono::ceil<milliseconds>(std::clamp(deadline, now, now + kLongestWait) - now);
  std::vector<pollfd> watched{{bell.descriptor(), POLLIN, 0}};
  for (const Source* source : sources) {
    watched.push_back({source->ready_descriptor(), POLLIN, 0});
    if (watched.back().fd < 0) timeout = std::min(timeout, kLookAgain);
  }
  if (!woken) poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
  woken = false;
  bell.silence();
}

void wake() {
  const int saved = errno;
  woken = true;
  if (const int descriptor = wake_descriptor; descriptor >= 0) {
    [[maybe_unused]] const auto written = write(descriptor, "", 1);
  }
  errno = saved;
}

}  // namespace flowjit::io
