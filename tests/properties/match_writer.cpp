#include <fmt/format.h>

#include "tests/properties/query_writer.h"

namespace flowjit::properties {
namespace {

std::vector<Column> of_step(const std::string& step, std::vector<Column> columns) {
  for (Column& column : columns) column.name = step + "." + column.name;
  return columns;
}

// `taken` are the steps up to this one that take rows.
std::string condition(Random& random, Expressions row, const std::vector<std::string>& taken,
                      int test_chance) {
  std::string text = random.percent(70) ? fmt::format("(v + id) % {} == {}", random.pick({2, 2, 3}),
                                                      random.between(0, 1))
                                        : row.tame(kBool);
  if (random.percent(12)) text = random.pick({"v > previous(v)", "s != previous(s, 2)"});
  if (random.percent(3)) text += " or wi + v > 0";
  if (!random.percent(test_chance)) return text;
  const std::string test = fmt::format(
      fmt::runtime(
          random.pick({"v >= ({0}.v ?? 0)", "s != {0}.s or b", "count({0}) < 3",
                       "(sum({0}.v) ?? 0) % 2 == 0", "count() % 3 != 2", "(max(v) ?? 0) < v + 5",
                       "id - {0}.id < 9 or count_distinct(v) > 2", "ts > {0}.ts"})),
      random.pick(taken));
  return random.percent(30)   ? test
         : random.percent(50) ? fmt::format("({}) and ({})", test, text)
                              : fmt::format("({}) and ({})", text, test);
}

}  // namespace

void QueryWriter::match(Stream& stream, bool is_long) {
  // Most keys that are chosen freely have too few rows for a match.
  std::vector<Column> columns{{"k", kInt}};
  if (random_.percent(is_long ? 10 : 40)) {
    columns = key_by(stream, 15);
  } else {
    stream.text += random_.percent(15) ? "key by k expire " + ticks(2, 12) + "\n" : "key by k\n";
  }
  const bool is_strict = random_.percent(30);
  const int test_chance = random_.pick({0, 0, is_long ? 0 : 25, is_long ? 15 : 50});
  const int64_t steps = std::max(random_.pick({1, 2, 2, 2, 3, 3, 3, 4, 5}), is_long ? 2 : 1);
  const int64_t long_step = is_long ? random_.between(0, steps - 2) : steps;
  std::string text = is_strict ? "match strict " : "match ";
  std::vector<std::string> taken;
  bool ends_with_no = false;
  for (int64_t step = 0; step < steps; ++step) {
    const std::string name = fresh("step");
    ends_with_no = step != 0 && step != long_step && !is_strict && random_.percent(25);
    if (!ends_with_no) taken.push_back(name);
    std::string test =
        condition(random_, over(stream), taken, step < long_step || !is_long ? test_chance : 0);
    if (is_long && step >= long_step)
      test = step == long_step
                 ? "id % 37 != 0"
                 : fmt::format("id % {} == 0",
                               step == long_step + 1 ? random_.pick({19, 23, 31}) : step);
    text +=
        fmt::format("{}{}{}({})", step == 0 ? "" : " then ", ends_with_no ? "no " : "", name, test);
    if (step == long_step) {
      text += random_.pick({"+", "{3,}", step == 0 ? "+" : "*"});
    } else if (!ends_with_no && random_.percent(55)) {
      text += step + 1 == steps ? "{2}"
              : step == 0       ? random_.pick({"+", "{2}", "{1,3}", "{2,}"})
                                : random_.pick({"?", "*", "+", "{2}", "{0,2}", "{2,4}", "{3,}"});
    }
  }
  if (ends_with_no || random_.percent(65))
    text += " within " + (is_long ? ticks(10, 50) : ticks(0, 12));
  if (random_.percent(30)) text += " overlapping";
  if (random_.percent(35)) {
    const std::string expired = fresh("expired");
    text += " expired into " + expired;
    output({"from " + expired + "\n"});
  }
  text += late_into(stream);

  text += " with " + aggregates(stream, {}, columns);
  for (const std::string& step : taken) {
    Expressions rows(random_, of_step(step, stream.columns));
    text +=
        ", " + define({random_.percent(50) ? "count(" + step + ")" : step + ".id", kInt}, columns);
    if (random_.percent(50)) text += ", " + define(rows.scalar(rows.any_type(), 0, false), columns);
    if (random_.percent(60))
      text += ", " + define(rows.aggregate({.wild = may_fail(stream)}), columns);
  }
  stream.text += text + "\n";
  stream.columns = columns;
  stream.has_origin = false;
}

}  // namespace flowjit::properties
