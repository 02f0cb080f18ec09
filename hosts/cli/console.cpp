#include "hosts/cli/console.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "hosts/cli/signals.h"
#include "io/formats/escape.h"

namespace flowjit::cli {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<Clock::time_point> times_from = Clock::time_point::max();

bool write_stderr(std::string text, bool is_status) {
  static std::mutex mutex;
  static bool status_shown = false;
  const std::lock_guard lock(mutex);
  const bool shows_status = is_status && !text.empty();
  if (status_shown) text.insert(0, "\r\x1b[K");
  status_shown = shows_status;
  return std::fwrite(text.data(), 1, text.size(), stderr) == text.size();
}

void show_labelled(Colour colour, std::string_view label, std::string_view message) {
  const std::string time = Clock::now() < times_from.load()
                               ? ""
                               : fmt::format("{:%FT%TZ} ", fmt::gmtime(std::time(nullptr)));
  write_stderr(fmt::format("{}{} {}\n", time, paint(STDERR_FILENO, colour, label),
                           io::printable_lines(message)),
               false);
}

void paint_all(std::string& text, std::string_view label, Colour colour) {
  const std::string painted = paint(STDERR_FILENO, colour, label);
  for (size_t at = 0; (at = text.find(label, at)) != std::string::npos; at += painted.size()) {
    text.replace(at, label.size(), painted);
  }
}

class Console final : public job::Host {
 public:
  void show_note(std::string_view message) override { cli::show_note(message); }
  void show_warning(std::string_view message) override { cli::show_warning(message); }
  void show_error(std::string_view message) override { cli::show_error(message); }
  void clear_status() override { show_status(""); }
  bool is_asked_to_stop() const override { return StopSignals::received(); }
};

}  // namespace

job::Host& console() {
  static Console host;
  return host;
}

bool is_terminal(int fd) { return ::isatty(fd) == 1; }

int terminal_width(int fd) {
  winsize size{};
  return ::ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string paint(int fd, Colour colour, std::string_view text) {
  const char* refusal = std::getenv("NO_COLOR");
  if (!is_terminal(fd) || (refusal != nullptr && *refusal != '\0')) return std::string(text);
  return fmt::format("\x1b[1;{}m{}\x1b[0m", static_cast<int>(colour), text);
}

bool show_text(std::string_view lines) { return write_stderr(io::printable_lines(lines), false); }

void show_diagnostics(std::string_view rendered) {
  std::string text = io::printable_lines(rendered);
  if (!text.empty() && text.back() != '\n') text += '\n';
  paint_all(text, "error:", Colour::Red);
  paint_all(text, "warning:", Colour::Yellow);
  write_stderr(std::move(text), false);
}

void show_times_after(std::chrono::seconds delay) { times_from = Clock::now() + delay; }

void show_error(std::string_view message) { show_labelled(Colour::Red, "error:", message); }
void show_warning(std::string_view message) { show_labelled(Colour::Yellow, "warning:", message); }
void show_note(std::string_view message) { show_labelled(Colour::Cyan, "note:", message); }
void show_status(std::string_view line) { write_stderr(std::string(line), true); }

}  // namespace flowjit::cli
