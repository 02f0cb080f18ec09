#include "hosts/cli/trace.h"

#include <fmt/format.h>

#include "hosts/cli/console.h"
#include "io/formats/escape.h"

namespace flowjit::cli {
namespace {

std::string trace_line(const embed::TraceEvent& event) {
  return fmt::format(
      "trace: line {} {}{}: {}\n", event.line, event.stage.substr(0, event.stage.find(' ')),
      event.key.empty() ? "" : " [" + io::printable(event.key) + "]", io::printable(event.event));
}

}  // namespace

Trace::Trace(Instance& instance, std::optional<std::string> only_key)
    : only_key_(std::move(only_key)) {
  embed::set_tracer(instance.handle(), [this](const embed::TraceEvent& event) { take(event); });
}

void Trace::take(const embed::TraceEvent& event) {
  if (only_key_ && event.key.empty()) {
    held_line_ = trace_line(event);
  } else if (only_key_ && event.key != *only_key_) {
    other_key_ = event.key;
  } else {
    has_shown_ = true;
    if (!show_text(std::exchange(held_line_, "") + trace_line(event))) {
      throw std::runtime_error("cannot write the trace");
    }
  }
}

void Trace::finish() const {
  if (has_shown_) return;
  if (!only_key_)
    return show_note("nothing was traced, since no row came to a `time` or `window` stage");
  show_note(fmt::format("nothing was traced for the key {}; {}", io::in_quotes(*only_key_),
                        other_key_.empty() ? "use --trace for a query without keys"
                                           : "one that came is " + io::in_quotes(other_key_)));
}

}  // namespace flowjit::cli
