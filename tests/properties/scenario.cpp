#include "tests/properties/scenario.h"

#include <fmt/format.h>

namespace flowjit::properties {
namespace {

std::string time_text(int64_t time) { return to_text(kTime, Datum::of_int(time), Zone()); }

std::string cell_text(const Value& value) {
  std::string text = to_text(value.type(), value.datum(), Zone());
  if (value.type() != kString || value.is_null()) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string header() {
  std::string text;
  for (const Column& column : input_columns()) text += (text.empty() ? "" : ", ") + column.name;
  return text;
}

}  // namespace

std::span<const Column> input_columns() {
  constexpr auto wild = Column::Nature::Wild;
  static const std::vector<Column> columns{
      {"ts", kTime},          {"id", kInt},         {"k", kInt},
      {"s", kString},         {"v", kInt},          {"x", kFloat},
      {"d", decimal_type(2)}, {"b", kBool},         {"g", kDuration},
      {"wi", kInt, wild},     {"wf", kFloat, wild}, {"wd", decimal_type(4), wild},
      {"ws", kString, wild},  {"wt", kTime, wild},  {"wg", kDuration, wild}};
  return columns;
}

std::string describe(const Cells& cells) {
  std::string text;
  for (const Value& cell : cells) text += (&cell == cells.data() ? "" : ", ") + cell_text(cell);
  return text;
}

std::string describe(const Scenario& scenario) {
  std::string text = fmt::format("{}\ntest \"replay\" {{\n  clock \"{}\"\n", scenario.query,
                                 time_text(scenario.first_clock));
  const Event* open_table = nullptr;
  for (const Event& event : scenario.events) {
    const bool is_row = event.kind == Event::Kind::Row;
    if (open_table != nullptr && (!is_row || event.input != open_table->input)) {
      text += "  ]\n";
      open_table = nullptr;
    }
    if (is_row && open_table == nullptr) {
      text += fmt::format("  given {} [\n    {}\n", scenario.inputs[event.input], header());
      open_table = &event;
    }
    if (is_row) {
      text += fmt::format("    {}\n", describe(event.cells));
    } else if (event.kind != Event::Kind::Pause) {
      text += fmt::format("  {} \"{}\"\n", event.kind == Event::Kind::Clock ? "clock" : "watermark",
                          time_text(event.time));
    }
  }
  return text + (open_table != nullptr ? "  ]\n" : "") + "  end\n}\n";
}

}  // namespace flowjit::properties
