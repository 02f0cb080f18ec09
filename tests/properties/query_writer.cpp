#include "tests/properties/query_writer.h"

#include <fmt/format.h>

#include <algorithm>

namespace flowjit::properties {
namespace {

using Nature = Column::Nature;

std::string names_of(const std::vector<Column>& columns) {
  std::string text;
  for (const Column& column : columns) text += (text.empty() ? "" : ", ") + column.name;
  return text;
}

std::string declare(const char* keyword, const std::string& name) {
  std::string text;
  for (const Column& column : input_columns()) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", column.name, type_name(column.type));
  }
  return fmt::format("{} {}({})\n", keyword, name, text);
}

}  // namespace

Stream QueryWriter::source(const std::string& input, bool with_time) {
  if (std::ranges::count(scenario_.inputs, input) == 0) {
    scenario_.inputs.push_back(input);
    declarations_ += declare(input == "lookup" ? "table" : "input", input);
  }
  Stream stream{"from " + input + "\n", {input_columns().begin(), input_columns().end()}};
  if (!with_time) return stream;
  if (random_.percent(10)) stream.text += "where " + over(stream).tame(kBool) + " or b\n";
  // With no lag written, a late row stops the run.
  const bool counts_seconds = timeline_.origin > 1'000'000'000'000'000 && random_.percent(15);
  stream.text += counts_seconds ? "time to_epoch(ts, 1s)" : "time ts";
  if (random_.percent(lag_chance))
    stream.text += " lag " + timeline_.duration(random_.pick({0, 0, 1, 3, 8}));
  if (random_.percent(4)) stream.text += " idle " + ticks(1, 4);
  if (random_.percent(2)) stream.text += " ahead " + ticks(20, 60);
  stream.text += "\n";
  stream.has_event_time = true;
  return stream;
}

std::string QueryWriter::publish(const Stream& stream) {
  std::string name = fresh("stream");
  pipelines_ += fmt::format("{}into {}\n\n", stream.text, name);
  return name;
}

Stream QueryWriter::fork(const Stream& stream) {
  Stream branch = stream;
  branch.text = "from " + publish(stream) + "\n";
  return branch;
}

void QueryWriter::output(Stream stream) {
  stream.text += "let at = row_time(), cut = flushed()\n";
  scenario_.outputs.push_back({publish(stream), stream.ordered});
}

Scenario QueryWriter::finish(Stream main) {
  if (random_.percent(30)) {
    const std::string kept = main.columns.back().name;
    std::erase_if(main.columns,
                  [&](const Column& column) { return column.name != kept && random_.percent(50); });
    main.text += "key by ()\nselect " + names_of(main.columns) + "\n";
  }
  if (random_.percent(60)) main.text += "let at = row_time(), cut = flushed()\n";
  scenario_.outputs.push_back({"", main.ordered});
  const char* precision = random_.percent(25) ? "precision ns\n" : "";
  scenario_.query = fmt::format("{}zone \"{}\"\n{}{}\n{}{}", precision, timeline_.zone,
                                Expressions::declarations(), declarations_, pipelines_, main.text);
  return scenario_;
}

std::string QueryWriter::define(const Term& term, std::vector<Column>& columns) {
  columns.push_back({fresh("c"), term.type, term.nature});
  return columns.back().name + " = " + term.text;
}

// Distinct ones, and at least one.
std::vector<Column> QueryWriter::exact_columns(const Stream& stream, int64_t count) {
  std::vector<Column> chosen;
  while (chosen.empty() || count-- > 1) {
    Column column = random_.pick(stream.columns);
    const char* usual = random_.pick({"k", "s", ""});
    const auto found = std::ranges::find(stream.columns, usual, &Column::name);
    if (found != stream.columns.end()) column = *found;
    if (column.nature == Nature::Inexact) continue;
    if (std::ranges::count(chosen, column.name, &Column::name) == 0) chosen.push_back(column);
  }
  return chosen;
}

std::vector<Column> QueryWriter::key_by(Stream& stream, int expire_chance) {
  if (random_.percent(25)) {
    stream.text += "key by ()\n";
    return {};
  }
  std::vector<Column> keys = exact_columns(stream, random_.pick({1, 1, 1, 2, 4}));
  // A window names its own bounds so.
  std::erase_if(keys, [](const Column& key) { return key.name.starts_with("window_"); });
  stream.text += "key by " + names_of(keys);
  if (keys.empty() || random_.percent(15)) {
    stream.text += keys.empty() ? "" : ", ";
    Expressions expressions = over(stream);
    stream.text += define(expressions.scalar(expressions.any_type(), 1, may_fail(stream)), keys);
    stream.columns.push_back(keys.back());
  }
  stream.text += random_.percent(expire_chance) ? " expire " + ticks(1, 12) + "\n" : "\n";
  return keys;
}

std::string QueryWriter::late_into(const Stream& stream) {
  if (!stream.has_event_time || !random_.percent(25)) return "";
  scenario_.outputs.push_back({fresh("late"), stream.ordered});
  return " late into " + scenario_.outputs.back().name;
}

std::string QueryWriter::aggregates(const Stream& stream, AggregateLimits limits,
                                    std::vector<Column>& columns) {
  Expressions expressions = over(stream);
  std::string text = define({random_.pick({"count()", "count(where true)"}), kInt}, columns);
  if (random_.percent(50)) {
    text = columns.back().name + " = sum(" + expressions.tame(kInt, 0) + ")";
  }
  if (is_for_one_engine && std::ranges::count(stream.columns, "x", &Column::name) != 0) {
    text += ", " + define({random_.pick({"sum(x)", "avg(x)", "stddev(x)"}), kFloat}, columns);
  }
  for (int64_t count = random_.pick({0, 1, 1, 2, 3, 6}); count > 0; --count) {
    limits.wild = may_fail(stream);
    Term term = expressions.aggregate(limits);
    if (term.type == kInt && random_.percent(20)) term.text += " // 2 + count()";
    text += ", " + define(term, columns);
  }
  return text;
}

void QueryWriter::scalars(Stream& stream, int count, int depth) {
  for (; count > 0; --count) {
    Expressions expressions = over(stream);
    Term term = expressions.scalar(expressions.any_type(), depth, true);
    // Products of products would soon have too many decimals.
    if (term.type.kind == TypeKind::Decimal) term.nature = Nature::Inexact;
    stream.text += "let " + define(term, stream.columns) + "\n";
  }
}

void QueryWriter::stateless(Stream& stream) {
  while (random_.percent(35)) {
    Expressions expressions = over(stream);
    const bool wild = may_fail(stream);
    if (random_.percent(40)) {
      stream.text += "where " + expressions.scalar(kBool, 2, wild).text;
      stream.text += " or " + expressions.tame(kBool) + "\n";
    } else {
      const Term term = expressions.scalar(expressions.any_type(), wild ? 1 : 2, wild);
      stream.text += "let " + define(term, stream.columns) + "\n";
    }
  }
}

void QueryWriter::retime(Stream& stream) {
  if (!stream.ordered) return;
  stream.text += "time row_time() - " + ticks(1, 2);
  stream.text += fmt::format(" * (({} ?? 0) % 3)", over(stream).tame(kInt, 0));
  stream.text += " lag " + ticks(0, 3) + "\n";
  stream.has_event_time = true;
}

std::string QueryWriter::closed(int chance) {
  return random_.percent(chance)
             ? fmt::format(" closed {}", random_.pick({"right", "left", "both", "neither"}))
             : "";
}

std::string QueryWriter::neighbours(const Stream& stream, bool looks_ahead,
                                    std::vector<Column>& columns) {
  Expressions expressions = over(stream);
  std::string text;
  while (random_.percent(looks_ahead ? 55 : 30)) {
    Term term = expressions.scalar(expressions.any_type(), 1, may_fail(stream));
    term.text = fmt::format("{}({}{})", looks_ahead && random_.percent(70) ? "next" : "previous",
                            term.text, random_.pick({"", ", 2", ", 9"}));
    if (looks_ahead && random_.percent(35)) {
      term = {fmt::format("interpolate(if {} then {} else null)", expressions.tame(kBool),
                          expressions.tame(kFloat)),
              kFloat, Nature::Inexact};
    }
    text += ", " + define(term, columns);
  }
  return text;
}

void QueryWriter::rolling(Stream& stream) {
  if (!stream.ordered) return;
  key_by(stream, 20);
  const int64_t rows = random_.pick({1, 2, 3, 5, 8, 17, 40});
  const int64_t frame = random_.between(0, 4);
  std::string text = "rolling ";
  text += frame < 2 ? std::to_string(rows) : frame < 4 ? ticks(1, 12) : "all";
  if (random_.percent(40))
    text += fmt::format(" min_rows {}", random_.between(1, std::min<int64_t>(rows, 4)));
  const bool looks_ahead = random_.percent(look_ahead_chance);
  const bool trails = !looks_ahead || frame == 4 || random_.percent(30);
  if (!trails) text += random_.pick({" centered", " ahead"});
  if (frame < 4) text += closed(40);
  text += late_into(stream);
  std::vector<Column> columns = stream.columns;
  text += " " + aggregates(stream, {}, columns);
  Expressions expressions = over(stream);
  text += neighbours(stream, looks_ahead, columns);
  if (trails && random_.percent(15))
    text += ", " + define({"rank(" + expressions.tame(kFloat) + ")", kFloat}, columns);
  if (random_.percent(20)) {
    const Term own = expressions.scalar(kInt, 0, may_fail(stream));
    text += ", " + define({own.text + " + count()", kInt, own.nature}, columns);
  }
  stream.text += text + "\n";
  if (random_.percent(50)) stream.text += "key by ()\n";
  stream.columns = columns;
}

std::string QueryWriter::order_by(const Stream& stream) {
  std::string text;
  for (const Column& column : exact_columns(stream, random_.between(1, 3))) {
    text += (text.empty() ? "" : ", ") + column.name + (random_.percent(50) ? " desc" : "");
  }
  return text;
}

void QueryWriter::sort(Stream& stream) {
  const bool by_time = stream.has_origin && stream.has_event_time && random_.percent(40);
  stream.text += "sort by " + (by_time ? "ts" : order_by(stream)) + "\n";
}

void QueryWriter::distinct(Stream& stream) {
  if (!stream.ordered) return;
  stream.text += "distinct " + names_of(exact_columns(stream, random_.between(1, 3)));
  if (random_.percent(60)) {
    stream.text += " within " + ticks(1, 10);
    stream.text += late_into(stream);
  }
  stream.text += "\n";
}

void QueryWriter::top(Stream& stream) {
  if (!stream.ordered || !stream.has_origin) return;
  if (std::ranges::count(stream.columns, "rank", &Column::name) != 0) return;
  key_by(stream, 0);
  stream.text += fmt::format("top {} by ", random_.pick({1, 2, 5, 50}));
  stream.text += order_by(stream);
  stream.text += random_.percent(40) ? " with ties\n" : "\n";
  stream.columns.push_back({"rank", kInt});
}

void QueryWriter::limit(Stream& stream) {
  if (stream.ordered) stream.text += fmt::format("limit {}\n", random_.pick({1, 4, 25, 100}));
}

// Writes the start of a join, up to the end of its condition. Right columns have fresh names.
void QueryWriter::start_join(Stream& left, const Stream& right, const std::string& name,
                             bool compares_sides) {
  left.text += fmt::format("{}join {} on ", random_.percent(50) ? "left " : "", name);
  for (int64_t key = 0, keys = random_.pick({1, 1, 2}); key < keys; ++key) {
    const Column& column = right.columns[key];
    left.text += fmt::format("{}{} == {}.{}", key == 0 ? "" : " and ",
                             over(left).tame(column.type, 0), name, column.name);
  }
  if (compares_sides) {
    left.text += fmt::format(" and {} < {}.{}", over(left).tame(kInt), name, right.columns[2].name);
  }
  left.columns.insert(left.columns.end(), right.columns.begin(), right.columns.end());
  left.ordered = left.ordered && right.ordered;
}

// Gives the stream columns of these types, under these names.
void QueryWriter::reshape(Stream& stream, const std::vector<Column>& columns) {
  std::string text;
  for (const Column& column : columns) {
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", column.name,
                        over(stream).tame(column.type, 0));
  }
  stream.text += "key by ()\nselect " + text + "\n";
  stream.columns = columns;
}

std::vector<Column> QueryWriter::fresh_columns() {
  const Type any = Expressions(random_, {}).any_type();
  const Type key = random_.pick({kInt, kString, any});
  return {{fresh("c"), key},
          {fresh("c"), kBool},
          {fresh("c"), kInt},
          {fresh("c"), kString},
          {fresh("c"), any}};
}

void QueryWriter::join(Stream& left, Stream right) {
  reshape(right, fresh_columns());
  const bool compares_sides = random_.percent(35);
  start_join(left, right, publish(right), compares_sides);
  const int64_t kind = random_.between(0, 9);
  const bool asof = kind < 3 && right.ordered;
  if (asof) {
    left.text += compares_sides ? " asof within " + ticks(0, 12) : " asof";
  } else if (kind < 9) {
    const int64_t low = random_.between(-6, 3);
    left.text += fmt::format(" within {} .. {}", timeline_.duration(low), ticks(low, low + 7));
  }
  end_join(left, right, kind < 9);
}

void QueryWriter::end_join(Stream& left, const Stream& right, bool is_timed) {
  if (const std::string late = is_timed ? late_into(left) : ""; !late.empty()) {
    left.text += late;
    scenario_.outputs.push_back({scenario_.outputs.back().name + "_right", right.ordered});
  }
  left.text += "\n";
  left.has_origin = false;
}

// One that needs no `within`. The right side's last column is its time.
std::string QueryWriter::asof_condition(const Stream& left, const std::string& side,
                                        const std::vector<Column>& right, bool looks_back) {
  const int64_t kind = random_.between(0, 9);
  if (kind < 1) return over(left).tame(kBool);
  if (kind < 3) return fmt::format("{}.{}", side, right[1].name);
  if (kind < 4) return fmt::format("{}.{} % 3 != 0", side, right[2].name);
  const char* pattern = random_.pick(
      {"{0} < row_time()", "row_time() != {0}", "{0} <= row_time() - {1}", "row_time() - {0} > {1}",
       "not ({0} + {1} > row_time())", "{0} - row_time() == -{1}", "row_time() - {0} < {1}",
       "abs({0} - row_time()) <= {1}", "{0} >= floor(row_time(), {1})",
       "(row_time() - {0}) / {1} < 1.5"});
  if (!looks_back)
    pattern = random_.pick(
        {pattern, "{0} > row_time()", "{0} >= row_time() + {1}", "{0} - row_time() < {1}"});
  return fmt::format(fmt::runtime(pattern), side + "." + right.back().name, ticks(1, 6));
}

void QueryWriter::join_asof(Stream& left, Stream right) {
  std::vector<Column> columns = fresh_columns();
  columns[0].type = random_.pick({kInt, kBool});
  reshape(right, columns);
  right.columns.push_back({fresh("c"), kTime});
  right.text += "let " + right.columns.back().name + " = row_time()\n";
  const std::string name = publish(right);
  const Stream alone = left;
  const bool compares_sides = random_.percent(25);
  start_join(left, right, name, compares_sides);
  const std::string direction = random_.pick({"", "", " forward", " nearest"});
  while (random_.percent(60))
    left.text += " and " + asof_condition(alone, name, right.columns, direction != " forward");
  left.text += " asof" + direction + (random_.percent(25) ? " strict" : "");
  if (compares_sides || random_.percent(30)) left.text += " within " + ticks(0, 20);
  end_join(left, right, true);
}

void QueryWriter::join_window(Stream& left, Stream right) {
  const Stream operands = right;
  const Type type = random_.pick({kInt, kString, kBool});
  std::vector<Column> keys;
  right.text += "key by ()\nlet " + define({over(right).tame(type, 0), type}, keys);
  right.text += ", " + define({over(right).tame(kBool), kBool}, keys) + "\n";
  const std::string name = publish(right);
  left.text += "join " + name;
  if (random_.percent(85)) {
    left.text += fmt::format(" on {} == {}.{}", over(left).tame(type, 0), name, keys[0].name);
    if (random_.percent(25)) left.text += fmt::format(" and {}.{}", name, keys[1].name);
  }
  const int64_t low = random_.between(-12, 3);
  const int64_t width = random_.pick({0, 2, 4, 9, 30});
  left.text += fmt::format(" within {} .. {}{}", timeline_.duration(low),
                           timeline_.duration(low + width), closed(width == 0 ? 0 : 40));
  end_join(left, right, true);
  left.text += "with " + aggregates(operands, {!right.ordered}, left.columns) + "\n";
}

void QueryWriter::look_up(Stream& stream) {
  Stream table = source("lookup", false);
  reshape(table, fresh_columns());
  start_join(stream, table, publish(table), random_.percent(35));
  stream.text += "\n";
}

void QueryWriter::unite(Stream& left, Stream right) {
  const std::vector<Column> columns = fresh_columns();
  reshape(left, columns);
  reshape(right, {columns.rbegin(), columns.rend()});
  left.text += "union " + publish(right) + "\n";
  left.ordered = left.ordered && right.ordered;
  left.has_origin = left.has_origin && right.has_origin;
}

}  // namespace flowjit::properties
