#include <algorithm>

#include "base/value_text.h"
#include "compiler/check/outline.h"
#include "compiler/syntax/table.h"

namespace flowjit::check {
namespace {

// "09:30:00" becomes a time on 1970-01-01.
std::string with_date(std::string_view text) {
  std::string dated = fmt::format("1970-01-01T{}", text);
  const bool is_time_of_day =
      text.size() >= 8 && text[2] == ':' && text[5] == ':' && read_iso_time(dated, Zone());
  return is_time_of_day ? dated : std::string(text);
}

std::optional<std::string> cell_value(std::string_view cell) {
  if (cell.empty()) return std::nullopt;
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return with_date(cell);
  std::string text;
  for (size_t i = 1; i + 1 < cell.size(); i += cell[i] == '"' ? 2 : 1) text += cell[i];
  return text;
}

TestTable read_table(Context& context, Span span) {
  TestTable table;
  for (const syntax::TableLine& line : syntax::split_table(context.query.sources->text(span))) {
    if (line.cells.empty()) continue;
    std::vector<std::optional<std::string>> row;
    for (std::string_view cell : line.cells) row.push_back(cell_value(cell));
    if (table.header.empty()) {
      for (const auto& name : row) table.header.push_back(name.value_or(""));
    } else if (row.size() == table.header.size()) {
      table.rows.push_back(std::move(row));
    } else {
      const uint32_t begin = span.begin + line.offset;
      context.error(
          Kind::Test, {span.file, begin, begin + static_cast<uint32_t>(line.text.size())},
          fmt::format("this row has {} cells, and the header {}", row.size(), table.header.size()),
          "a cell that holds a comma goes in double quotes");
    }
  }
  if (table.header.empty()) context.error(Kind::Test, span, "this table has no header");
  return table;
}

// In nanoseconds, as a test's tables may yet make the query count those.
Int128 step_time(Context& context, const syntax::Expr& text) {
  const Zone zone = context.query.zone.with(Precision::DropsDigits);
  const auto written = read_iso_time(with_date(text.text), zone);
  if (auto micros = written ? instant_of(*written, zone) : std::nullopt) {
    return kMicros.to_nanos(*micros) + written->nanos;
  }
  context.error(Kind::Test, text.span, fmt::format("\"{}\" is not a time", text.text),
                R"(write it as "09:30:00" or "2024-03-01 09:30:00")");
  return 0;
}

Int128 move_clock(Context& context, const syntax::Step& step, Int128 clock) {
  const syntax::WrittenDuration wait = step.value->duration;
  const Int128 time = step.word.text == "clock"
                          ? step_time(context, *step.value)
                          : std::min(clock + wait.nanos, kMicros.to_nanos(kMicros.times().last));
  if (time < clock || wait.months != 0) {
    context.error(
        Kind::Test, step.value->span,
        time < clock ? "the clock cannot go back" : "months and years have no fixed length",
        "the clock starts at 1970-01-01 00:00 UTC");
  }
  return std::max(time, clock);
}

}  // namespace

TestBlock read_test(Context& context, const syntax::Test& test) {
  TestBlock block{test.name.text, test.name.span};
  Int128 clock = 0;
  bool expects = false;
  for (const syntax::Step& from : test.steps) {
    const std::string& word = from.word.text;
    if (!block.steps.empty() && block.steps.back().kind == TestStepKind::ExpectError) {
      context.error(Kind::Test, from.word.span, "nothing can follow `expect error`");
    }
    if (word == "param" || word == "query") {
      if (!block.steps.empty())
        context.error(Kind::Test, from.word.span,
                      fmt::format("`{}` comes before a test's steps", word));
      continue;
    }
    TestStep step{.span = from.span, .stream = from.name.text, .any_order = from.any_order};
    if (from.table) step.table = read_table(context, *from.table);
    if (word == "watermark") {
      step.kind = TestStepKind::Watermark;
      step.nanos = step_time(context, *from.value);
    } else if (word == "clock" || word == "wait") {
      step.kind = TestStepKind::Clock;
      step.nanos = clock = move_clock(context, from, clock);
    } else if (word == "end") {
      step.kind = TestStepKind::End;
    } else if (word == "expect") {
      step.kind = from.value ? TestStepKind::ExpectError : TestStepKind::Expect;
      if (from.value) step.text = from.value->text;
      expects = true;
    }
    block.steps.push_back(std::move(step));
  }
  if (!expects)
    context.error(Kind::Test, test.name.span, "this test expects nothing", "add an `expect` step");
  return block;
}

}  // namespace flowjit::check
