#include <fmt/format.h>

#include <algorithm>

#include "tests/properties/query_writer.h"
#include "tests/properties/triggers.h"

namespace flowjit::properties {

using Kind = WindowChoice::Kind;

struct QueryWriter::WindowHead {
  std::string text;
  bool has_bounds = true;
  bool takes_trigger = true;
  bool takes_mode = true;
  bool has_timers = true;
};

WindowChoice QueryWriter::any_window(const Stream& stream) {
  const Kind kind =
      random_.pick({Kind::Tumble, Kind::Tumble, Kind::Hop, Kind::Cumulate, Kind::Session,
                    Kind::Session, Kind::Global, Kind::Count, Kind::Count});
  return {.kind = kind == Kind::Count && !stream.ordered ? Kind::Tumble : kind,
          .then_top = random_.percent(10)};
}

std::string QueryWriter::period(int64_t ticks) {
  const bool counts_weeks = timeline_.tick_count == 7;
  return counts_weeks && months_ ? fmt::format("{}mo", ticks) : timeline_.duration(ticks);
}

QueryWriter::WindowHead QueryWriter::count_head() {
  const int64_t rows = random_.pick({1, 2, 3, 5, 9});
  WindowHead head{fmt::format("count {}", rows), false, false};
  switch (random_.between(0, 4)) {
    case 0:
      head.has_timers = false;
      break;
    case 1:
      head.text = fmt::format("count {} slide {}", rows, random_.between(1, rows));
      head.takes_mode = head.has_timers = false;
      break;
    case 2:
      head.text += " timeout " + ticks(1, 9);
      head.text += random_.pick({" after first", " after last"});
      break;
    default:
      head.text += " timeout " + period(random_.between(2, 12));
      if (random_.percent(20)) head.text += " offset " + ticks(1, 1);
      head.has_bounds = true;
  }
  return head;
}

QueryWriter::WindowHead QueryWriter::window_head(const Stream& stream, Kind kind) {
  months_ = random_.percent(50);
  const int64_t step = random_.pick({1, 2, 3, 4, 4, 7});
  const int64_t size = step * random_.pick({1, 2, 3, 4, 6});
  const std::string offset = step > 1 && random_.percent(25) ? " offset " + ticks(1, step - 1) : "";
  switch (kind) {
    case Kind::Tumble:
      if (random_.percent(20)) {
        return {fmt::format("tumble {}{} fill {}", period(step), offset, ticks(1, 20)), true,
                false};
      }
      return {"tumble " + period(size) + offset};
    case Kind::Hop:
      return {fmt::format("hop {} slide {}{}", period(size + random_.pick({0, 0, 1})), period(step),
                          offset)};
    case Kind::Cumulate:
      return {fmt::format("cumulate {} step {}", period(size), period(step))};
    case Kind::Session:
      if (random_.percent(60)) return {"session " + ticks(1, 6)};
      if (stream.has_origin && std::ranges::count(stream.columns, "g", &Column::name) != 0) {
        return {"session (g)"};
      }
      return {fmt::format("session ({} * (({} ?? 0) % 4 + 1))", timeline_.duration(step),
                          over(stream).tame(kInt))};
    case Kind::Global:
      return {"global", false};
    default:
      return count_head();
  }
}

std::string QueryWriter::trigger(const Stream& stream) {
  Expressions expressions = over(stream);
  switch (random_.between(0, stream.ordered ? 11 : 1)) {
    case 0:
      return "on_time()";
    case 1:
      return "every(" + ticks(1, 6) + ")";
    case 2:
      return "every_clock(" + ticks(1, 6) + ")";
    case 3:
      return fmt::format("every_rows({})", random_.between(1, 5));
    case 4:
      return "when(" + expressions.scalar(kBool, 1, may_fail(stream)).text + ")";
    case 5:
      return "on_change(" + expressions.tame(random_.pick({kInt, kFloat})) + ", 8)";
    case 6:
      return "on_total(" + expressions.tame(kInt) + ", 25)";
    default:
      const std::string name = fresh("own");
      declarations_ += write_trigger(name, timeline_, random_);
      const std::string number = expressions.tame(kInt);
      const std::string text = expressions.tame(kString);
      return fmt::format("{}({}, {}, {})", name, number, text, random_.between(1, 5));
  }
}

void QueryWriter::window(Stream& stream, const WindowChoice& choice) {
  WindowHead head = window_head(stream, choice.kind);
  const size_t before_keys = stream.text.size();
  const std::vector<Column> keys = key_by(stream, head.has_bounds ? 0 : 35);
  const bool expires = stream.text.find(" expire ", before_keys) != std::string::npos;

  std::string text = "window " + head.text;
  // Which timers a session keeps depends on the order in which its parts merged.
  const bool triggered = head.takes_trigger && (stream.ordered || choice.kind != Kind::Session) &&
                         random_.percent(choice.kind == Kind::Global ? 90 : choice.trigger_chance);
  if (triggered) {
    text += " trigger " + trigger(stream);
    for (int parts = 1; parts < 4 && random_.percent(30); ++parts) text += " or " + trigger(stream);
  }
  if (head.has_bounds && random_.percent(35)) text += " lateness " + ticks(0, 8);
  if (head.has_bounds) text += late_into(stream);
  if (head.takes_mode && random_.percent(30)) text += random_.pick({" fire", " fire_and_purge"});

  const bool each = head.text.find("fill") == std::string::npos && random_.percent(12);
  std::vector<Column> columns = each ? stream.columns : keys;
  if (head.has_bounds) {
    std::erase_if(columns, [](const Column& column) { return column.name.starts_with("window_"); });
    columns.insert(columns.end(), {{"window_start", kTime}, {"window_end", kTime}});
  }
  text += each ? " each " : " ";
  text += aggregates(stream, {!stream.ordered, choice.kind == Kind::Session}, columns);
  if (random_.percent(50)) {
    text += ", " + define({"pane()", kInt}, columns);
    text += ", " + define({"fired_by()", kString}, columns);
    if (stream.ordered) text += ", " + define({"fired_at()", kTime, Column::Nature::Wild}, columns);
  }

  stream.text += text + "\n";
  stream.columns = columns;
  stream.has_origin = false;
  const bool one_at_a_time =
      keys.empty() && (!head.has_bounds || (choice.kind == Kind::Tumble && !triggered));
  stream.ordered = stream.ordered && (one_at_a_time || (!head.has_timers && !expires));
  if (choice.then_top && head.has_bounds) rank_firings(stream, keys, each);
}

// Firings come in no fixed order, so either ties are kept or the keys break them.
void QueryWriter::rank_firings(Stream& stream, const std::vector<Column>& keys, bool each) {
  if (std::ranges::count(stream.columns, "rank", &Column::name) != 0) return;
  if (!keys.empty() && random_.percent(25)) stream.text += "key by " + keys[0].name + "\n";
  stream.text += fmt::format("top {} by ", random_.between(1, 3));
  const std::string order = order_by(stream);
  stream.text += order;
  if (each || random_.percent(40)) {
    stream.text += " with ties";
  } else {
    for (const Column& key : keys) stream.text += ", " + key.name;
  }
  stream.text += "\n";
  stream.columns.push_back({"rank", kInt});
}

}  // namespace flowjit::properties
