#include <fmt/format.h>

#include "tests/properties/query_writer.h"

namespace flowjit::properties {
namespace {

class ProcessWriter {
 public:
  ProcessWriter(Random& random, const Timeline& timeline, Expressions row, bool passes_rows)
      : random_(random),
        timeline_(timeline),
        row_(std::move(row)),
        passes_rows_(passes_rows),
        uses_clock_(random.percent(25)) {}

  std::string write() {
    // With few kinds of state, keys often come back to their first values.
    kinds_ = random_.pick({0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b1101, 0b1111});
    std::string text = R"( {
  state n: int = 0; state label: string = "a first value that is long"; state peak: float
  state xs: list(int); state words: list(string); state m: map(string, int); state by: map(int, list(float))
  state soon: timer; state later: timer; state wall: clock_timer; state links: int = 0
)";
    text += "  on element { " + block(3) + "; if " + condition() + " { " + emit() + " } }\n";
    in_row_ = false;
    for (const char* timer : {"soon", "later", "wall"}) {
      if (random_.percent(85)) text += fmt::format("  on {} {{ {} }}\n", timer, block(2));
    }
    return text + "}\n";
  }

 private:
  std::string ticks(int64_t low, int64_t high) {
    return timeline_.duration(random_.between(low, high));
  }
  std::string number() {
    return in_row_ && random_.percent(70)
               ? row_.tame(kInt, 0)
               : random_.pick({"n", "3", "xs[1]", "xs[-2]", "length(m)"});
  }
  std::string word() {
    return in_row_ && random_.percent(70)
               ? row_.tame(kString, 0)
               : random_.pick({"label", "words[1]", "words[-1]", R"("w")"});
  }

  std::string block(int depth) {
    std::string text = statement(depth);
    for (int64_t count = random_.between(0, 3); count > 0; --count) text += "; " + statement(depth);
    return text;
  }

  std::string statement(int depth) {
    const int64_t roll = random_.between(0, 99);
    if (roll < 25 && depth > 0) {
      const std::string text = "if " + condition() + " { " + block(depth - 1) +
                               (random_.percent(15) ? "; return }" : " }");
      return random_.percent(40) ? text + " else { " + block(depth - 1) + " }" : text;
    }
    if (roll < 32) return in_row_ ? "if " + condition() + " { clear }" : "clear";
    if (roll < 45 && (in_row_ || !passes_rows_)) return emit();
    for (;;) {
      const int64_t kind = random_.between(0, 3);
      if ((kinds_ >> kind & 1) == 0) continue;
      return kind == 0 ? timer() : kind == 1 ? scalar() : kind == 2 ? list() : map();
    }
  }

  std::string condition() {
    if (in_row_ && random_.percent(50)) return row_.tame(kBool);
    return random_.pick({"n % 2 == 0", "soon is null", "later > soon", "length(xs) > 2",
                         "contains(xs, n)", R"(label > "b")", "contains(m, label)",
                         "now > watermark", "flushed()", "peak > 1", "wall is not null"});
  }

  std::string scalar() {
    switch (random_.between(0, 4)) {
      case 0:
        return fmt::format("n = (n + ({} ?? 1)) % 5", number());
      case 1:
        return "label = " + word();
      case 2:
        return fmt::format("let old = label; label = {}; append(words, old); remove(words, -4)",
                           word());
      case 3:
        return in_row_ ? "peak = " + row_.tame(kFloat, 0) : "peak = null";
      default:
        return random_.pick({"n = 0", R"(label = "a first value that is long")", "peak = null"});
    }
  }

  std::string list() {
    switch (random_.between(0, 6)) {
      case 0:
      case 1:
        return fmt::format("if length(xs) < 40 {{ append(xs, {}) }}", number());
      case 2:
        return fmt::format("remove({}, {})", random_.pick({"xs", "words"}),
                           random_.pick({"1", "1", "-1", "2", "-3", "n"}));
      case 3:
        return fmt::format(
            "if length(words) < 9 {{ append(words, {}) }} else {{ words[n + 1] = words[-1] }}",
            word());
      case 4:
        return random_.pick(
            {"for each in xs { n = (n * 3 + (each ?? 0)) % 5 }",
             "for each in xs { remove(xs, 1); if each > 2 { append(xs, each - 1) } }",
             "let last = label; for each in words { last = each }; words = []; label = last"});
      default:
        return random_.pick({"xs = list_reverse(xs)", "xs = null", "xs = [n, null]",
                             "words = keys(m)", "if length(xs) > 0 { xs[-1] = n }"});
    }
  }

  std::string map() {
    switch (random_.between(0, 4)) {
      case 0:
      case 1:
        return fmt::format(R"(let key = {} ?? ""; m[key] = ((m[key] ?? 0) + 1) % 4)", word());
      case 2:
        return random_.percent(70) ? "remove(m, " + word() + ")" : "remove(by, " + number() + ")";
      case 3:
        return fmt::format("let at = ({} ?? 0) % 3; append(by[at], peak); remove(by[at], -4)",
                           number());
      default:
        return random_.pick({"for key, value in m { if value > 1 { remove(m, key) }; label = key }",
                             "for key in by { by[key] = [] }", R"(m = map(["p", "q"], [n, null]))",
                             "by = null"});
    }
  }

  std::string timer() {
    const bool is_clock = uses_clock_ && random_.percent(40);
    const char* name = is_clock ? "wall" : random_.pick({"soon", "later"});
    if (random_.percent(15)) return fmt::format("{} = null", name);
    // The count ends the chain. A handler that clears it may go on to the end of input.
    if (!in_row_) {
      return fmt::format("if links < 3 and {1} {{ links += 1; {0} = {2} + {3} }}", name,
                         is_clock ? "now >= clock" : "abs(row_time() - now) < 1ms",
                         is_clock ? "now" : "row_time()", ticks(random_.percent(1) ? 0 : 1, 5));
    }
    const std::string time = fmt::format("{} {} {}", is_clock ? "clock" : "now",
                                         random_.pick({"+", "+", "+", "-"}), ticks(0, 6));
    return random_.percent(30) ? fmt::format("{0} = {0} ?? {1}", name, time)
                               : fmt::format("{} = {}", name, time);
  }

  std::string emit() {
    const std::string items =
        random_.pick({"o_n = n, o_label = label", "o_soon = soon, o_n = length(xs)",
                      R"(o_label = f"{xs}{words}")", R"(o_label = f"{m}{by}", o_soon = later)",
                      "o_soon = now, o_peak = peak"});
    return in_row_ && (passes_rows_ || random_.percent(10)) ? "emit *, " + items : "emit " + items;
  }

  Random& random_;
  const Timeline& timeline_;
  Expressions row_;
  bool passes_rows_;
  bool uses_clock_;
  bool in_row_ = true;
  int kinds_ = 0;  // A bit each for timers, scalars, lists and maps.
};

}  // namespace

void QueryWriter::process(Stream& stream) {
  const std::vector<Column> keys = key_by(stream, 25);
  const bool passes_rows = random_.percent(30);
  stream.text += "process" + late_into(stream);
  stream.text += ProcessWriter(random_, timeline_, over(stream), passes_rows).write();
  stream.text += "let made = row_time()\n";
  if (!passes_rows) stream.columns = keys;
  stream.columns.push_back({"made", kTime});
  stream.has_origin &= passes_rows;
}

}  // namespace flowjit::properties
