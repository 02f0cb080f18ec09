#include "hosts/cli/signals.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "io/source.h"

namespace flowjit::cli {
namespace {

// `timeout` and some supervisors send each signal twice: to the process, and to its group.
constexpr int64_t kEchoMillis = 1000;

std::atomic<int64_t> first_received_at = 0;
std::atomic<int> first_number = 0;
struct sigaction earlier_interrupt;
struct sigaction earlier_terminate;

void on_signal(int number) {
  const int saved_errno = errno;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000 + 1;
  if (first_received_at == 0) first_number = number;
  int64_t first = 0;
  if (!first_received_at.compare_exchange_strong(first, now) && now - first >= kEchoMillis) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  io::wake();
  errno = saved_errno;
}

}  // namespace

StopSignals::StopSignals() {
  first_received_at = 0;
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &earlier_interrupt);
  sigaction(SIGTERM, &action, &earlier_terminate);
}

StopSignals::~StopSignals() {
  sigaction(SIGINT, &earlier_interrupt, nullptr);
  sigaction(SIGTERM, &earlier_terminate, nullptr);
}

bool StopSignals::received() { return first_received_at.load(std::memory_order_relaxed) != 0; }

int StopSignals::exit_status() { return 128 + first_number; }

void ignore_write_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace flowjit::cli
