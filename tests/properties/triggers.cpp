#include "tests/properties/triggers.h"

#include <fmt/format.h>

namespace flowjit::properties {
namespace {

enum class Handler : uint8_t { Element, EventTime, ProcessingTime, Merge, Clear };

class TriggerWriter {
 public:
  TriggerWriter(const Timeline& timeline, Random& random)
      : timeline_(timeline),
        random_(random),
        uses_clock_(random.percent(35)),
        time_alone_(random.percent(20)) {}

  std::string handler(Handler handler, const char* name, int chance) {
    if (!random_.percent(chance)) return "";
    handler_ = handler;
    return fmt::format("  on {} {{ {} }}\n", name, block(2));
  }
  bool uses_clock() const { return uses_clock_; }

 private:
  std::string ticks(int64_t low, int64_t high) {
    return timeline_.duration(random_.between(low, high));
  }

  std::string block(int depth) {
    std::string text;
    for (int64_t count = random_.between(0, depth + 1); count > 0; --count) {
      text += statement(depth) + "; ";
    }
    if (handler_ == Handler::Merge) return text;
    const bool eager = handler_ != Handler::Element || depth < 2;
    if (!random_.percent(eager ? 70 : 10)) return text;
    return text + random_.pick({"fire", "fire", "fire", "fire_and_purge", "purge", "continue"});
  }

  std::string statement(int depth) {
    if (depth > 0 && random_.percent(35)) {
      std::string text = "if " + condition();
      text += " { " + block(depth - 1) + " }";
      return random_.percent(30) ? text + " else { " + block(depth - 1) + " }" : text;
    }
    if (time_alone_ || random_.percent(45)) return timer();
    if (handler_ == Handler::Element && random_.percent(50)) {
      return random_.pick({"seen += n ?? 0", "peak = max(peak ?? n, n)", "label = text"});
    }
    return random_.pick({"seen += 1", "seen += 1", "seen = 0", "peak = null", "due = now"});
  }

  std::string condition() {
    if (time_alone_ || random_.percent(25)) {
      return random_.pick({"now == window_last", "window_last <= watermark", "now < window_last",
                           "now > watermark", "window_start is null"});
    }
    if (handler_ == Handler::Element && random_.percent(40)) {
      return random_.pick({"n > 12", "n < peak", "text != label", "n is null"});
    }
    return random_.pick({"seen >= limit", "seen % 2 == 0", "due is null", "now >= due", "peak > 9",
                         "label > \"_\"", "clock > now"});
  }

  std::string timer() {
    if (uses_clock_ && random_.percent(45)) return clock_timer();
    if (handler_ == Handler::EventTime) {
      if (time_alone_ || random_.percent(30)) return "cancel_event_timer(window_last)";
      // The count ends the chain, and the last case is an error.
      return fmt::format("if links < 3 {{ links += 1; set_event_timer(now + {}) }}",
                         ticks(random_.percent(2) ? 0 : 1, 5));
    }
    switch (random_.between(0, time_alone_ ? 2 : 7)) {
      case 0:
        return "set_event_timer(window_last)";
      case 1:
        return fmt::format("set_event_timer(window_last + {})", ticks(0, 3));
      case 2:
        return fmt::format("set_event_timer(window_start + {})", ticks(0, 4));
      case 3:
        return fmt::format("set_event_timer(now - {})", ticks(0, 4));
      case 4:
        return fmt::format("set_event_timer(period_end(now, {}) - 1us)", ticks(1, 5));
      case 5:
        return random_.pick({"cancel_event_timer(due)", "set_event_timer(due)"});
      case 6:
        return fmt::format("set_event_timer(now + {} - 1us)", ticks(0, 6));
      default:
        return fmt::format("cancel_event_timer(due); due = now + {}; set_event_timer(due)",
                           ticks(0, 6));
    }
  }

  std::string clock_timer() {
    if (handler_ == Handler::ProcessingTime) {
      return fmt::format("if links < 3 {{ links += 1; set_processing_timer(now + {}) }}",
                         ticks(1, 4));
    }
    if (random_.percent(50)) return fmt::format("set_processing_timer(clock + {})", ticks(0, 5));
    return fmt::format("cancel_processing_timer(due); due = clock + {}; set_processing_timer(due)",
                       ticks(0, 5));
  }

  const Timeline& timeline_;
  Random& random_;
  bool uses_clock_;
  bool time_alone_;  // Such a trigger has no use for its state, which invites the optimizer.
  Handler handler_ = Handler::Element;
};

}  // namespace

std::string write_trigger(const std::string& name, const Timeline& timeline, Random& random) {
  TriggerWriter writer(timeline, random);
  std::string text = fmt::format(R"(trigger {}(n: int, text: string, limit: int) {{
  state seen: int = 0 merge sum
  state links: int = 0 merge max
  state peak: int merge max
  state due: time merge min
  state label: string merge max
)",
                                 name);
  text += writer.handler(Handler::Element, "element", 95);
  text += writer.handler(Handler::EventTime, "event_time", 85);
  text += writer.handler(Handler::ProcessingTime, "processing_time", writer.uses_clock() ? 90 : 0);
  text += writer.handler(Handler::Merge, "merge", 50);
  text += writer.handler(Handler::Clear, "clear", 30);
  return text + "}\n";
}

}  // namespace flowjit::properties
