#include "hosts/cli/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include "hosts/cli/console.h"
#include "io/job/quantities.h"

namespace flowjit::cli {
namespace {

constexpr int kFiguresWidth = 58;
constexpr int kWidestBar = 40;

}  // namespace

void ProgressBar::update(const Reading& now) {
  if (first_.total_bytes == 0) first_ = now;
  if (now.seconds < kQuietSeconds || now.total_bytes == 0 || now.bytes <= first_.bytes) return;

  const auto total = static_cast<double>(std::max(now.total_bytes, now.bytes));
  const double done = static_cast<double>(now.bytes) / total;
  const double seconds = now.seconds - first_.seconds;
  const double left = seconds * (1 - done) * total / static_cast<double>(now.bytes - first_.bytes);
  std::string figures = fmt::format(
      "{:3.0f}% of {}, {} rows/s, {} left", 100 * done, job::bytes_text(now.total_bytes),
      job::rate_text(static_cast<double>(now.rows - first_.rows) / seconds),
      job::seconds_text(std::max(left, 1.0)));

  // A line that wraps could not be erased.
  const int width = terminal_width(STDERR_FILENO);
  const int cells = std::clamp(width - kFiguresWidth, 0, kWidestBar);
  figures.resize(std::min<size_t>(figures.size(), std::max(width - cells - 2, 0)));
  std::string bar;
  for (int cell = 0; cell < cells; ++cell) bar += cell < done * cells ? "█" : "░";
  show_status(bar + " " + figures);
}

void ProgressBar::hide() { show_status(""); }

}  // namespace flowjit::cli
