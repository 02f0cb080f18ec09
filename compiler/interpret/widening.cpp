#include "compiler/interpret/widening.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "compiler/plan/event_times.h"
#include "compiler/plan/traverse.h"
#include "runtime/nested/widening.h"
#include "runtime/scalars/decimal.h"

namespace flowjit::interpret {
namespace {

// A column by what the query's text says of it: where its stage begins, where its expression does,
// its name, and how many before it are alike.
using ColumnName = std::tuple<uint32_t, uint32_t, uint32_t, std::string, size_t>;

std::map<ColumnName, plan::Definition> columns_by_name(const plan::Plan& plan) {
  std::map<ColumnName, plan::Definition> columns;
  for (const plan::Stage& stage : plan.stages) {
    const auto* compute = std::get_if<plan::Compute>(&stage.operation);
    const auto* source = std::get_if<plan::Source>(&stage.operation);
    const std::vector<plan::ColumnId> ids = plan::columns_defined(stage.operation, plan);
    for (size_t index = 0; index < ids.size(); ++index) {
      const plan::ExprPtr value = compute != nullptr ? compute->definitions[index].value : nullptr;
      const size_t place = value ? value->span.begin : source != nullptr ? source->input : 0;
      ColumnName name{stage.span.file, stage.span.begin, place, plan.columns[ids[index]].name, 0};
      while (!columns.try_emplace(name, plan::Definition{ids[index], value}).second) {
        ++std::get<4>(name);
      }
    }
  }
  return columns;
}

void require_in_range(bool is_in_range) {
  if (!is_in_range) throw SnapshotError("a time or a duration does not fit in nanoseconds");
}

}  // namespace

Widening::Widening(const plan::Plan& narrow, const plan::Plan& wide, GuessedReadings& guessed)
    : wide_(wide),
      guessed_(guessed),
      factor_(wide.zone.precision().second() / narrow.zone.precision().second()),
      event_times_(plan::event_time_range(wide)) {
  if (factor_ == 0) throw SnapshotError("nanoseconds cannot become microseconds");
  const auto before = columns_by_name(narrow);
  for (const auto& [name, column] : columns_by_name(wide)) {
    if (const auto old = before.find(name); old != before.end()) {
      kept_columns_.push_back({old->second.column, column.column});
    } else if (column.value) {
      added_columns_.push_back(column);
    }
  }
  std::ranges::sort(added_columns_, {}, &plan::Definition::column);

  for (const plan::Stage& stage : wide.stages) {
    if (stage.inputs.empty() || std::holds_alternative<plan::Time>(stage.operation)) continue;
    const auto* window = std::get_if<plan::Window>(&stage.operation);
    const bool has_bounds = window != nullptr && window->kind != plan::WindowKind::Global &&
                            window->kind != plan::WindowKind::SlidingCount;
    const auto note = [&](plan::Port port, bool has) {
      if (has) edges_with_last_ticks_.emplace(stage.id, port);
    };
    note(plan::Port::Main, has_bounds || has_last_ticks(stage.inputs.front()));
    note(plan::Port::Late, has_last_ticks(stage.inputs.front()));
    note(plan::Port::LateRight, has_last_ticks(stage.inputs.back()));
  }
}

void Widening::require_match(bool matches) {
  if (!matches) throw SnapshotError("the wider types give the query other stages");
}

void Widening::require_new_key(bool is_new) {
  if (!is_new) throw SnapshotError("two keys would be the same as floats");
}

bool Widening::has_last_ticks(plan::Edge edge) const {
  return edges_with_last_ticks_.contains({edge.stage, edge.port});
}

int64_t Widening::scaled(int64_t time, int64_t extra) const {
  if (time == kBeforeAll || time == kAfterAll) return time;
  const Int128 wide = Int128{time} * factor_ + extra;
  require_in_range(kBeforeAll < wide && wide < kAfterAll);
  return static_cast<int64_t>(wide);
}

int64_t Widening::row_time(int64_t time, plan::Edge edge) const {
  const int64_t wide = has_last_ticks(edge) ? last_tick(time) : instant(time);
  require_in_range(factor_ == 1 || wide == kBeforeAll || event_times_.holds(wide));
  return wide;
}

Value Widening::value(const Value& value, Type type) const {
  const Type old = value.type();
  if (value.is_null()) return Value(type);
  if (old == type && factor_ != 1 && (type == kTime || type == kDuration)) {
    const Int128 ticks = Int128{integer(value)} * factor_;
    require_in_range(type == kTime ? wide_.zone.precision().times().holds(ticks)
                                   : ticks == static_cast<int64_t>(ticks));
    return make_integer(type, static_cast<int64_t>(ticks));
  }
  if (old == type && (factor_ == 1 || !old.is_nested())) return value;
  if (old.is_nested()) {
    const auto wider = widen_nested(old, value.datum().text.view(), wide_.zone, factor_, type);
    if (wider) return Value(type, Datum::of_text(*wider));
  }
  if (old == kInt && type == kFloat) return make_float(static_cast<double>(integer(value)));
  if (old.kind == TypeKind::Decimal && type == kFloat) {
    return make_float(decimal_to_float(value.datum().decimal, old.scale));
  }
  if ((old == kInt || old == kFloat) && type == kString) {
    return Value(type, Datum::of_text(to_text(old, value.datum(), wide_.zone)));
  }
  throw SnapshotError(
      fmt::format("a value of the type {} cannot become {}", type_name(old), type_name(type)));
}

std::vector<Value> Widening::values(std::span<const Value> values,
                                    std::span<const plan::ExprPtr> exprs) const {
  require_match(values.size() == exprs.size());
  std::vector<Value> wide;
  for (size_t at = 0; at < values.size(); ++at) wide.push_back(value(values[at], exprs[at]->type));
  return wide;
}

Key Widening::key(const Key& key, std::span<const plan::ColumnId> columns) const {
  require_match(key.size() == columns.size());
  Key wide;
  for (const plan::ColumnId id : columns) {
    wide.push_back(value(key[wide.size()], wide_.columns[id].type));
  }
  return wide;
}

Row Widening::row(const Row& row, plan::Edge edge) const {
  Row wide{{}, row_time(row.time, edge), row.flushed, row.origin};
  if (row.values.empty()) return wide;
  for (const plan::Column& column : wide_.columns) wide.values.emplace_back(column.type);
  for (const auto [from, to] : kept_columns_) {
    wide.values[to] = value(row.values[from], wide_.columns[to].type);
  }
  try {
    define(added_columns_, wide);
  } catch (const Failure& failure) {
    throw SnapshotError(failure.what());
  }
  if (row.guessed != nullptr) wide.guessed = &guessed_;
  return wide;
}

Contribution Widening::contribution(const Contribution& contribution,
                                    std::span<const plan::Aggregate> aggregates,
                                    plan::Edge edge) const {
  require_match(contribution.parts.size() == aggregates.size());
  Contribution wide{row_time(contribution.time, edge), contribution.parts};
  for (size_t index = 0; index < aggregates.size(); ++index) {
    const plan::Aggregate& aggregate = aggregates[index];
    auto& [is_filtered, arguments, rounding_errors] = wide.parts[index];
    if (!arguments) continue;
    arguments = values(*arguments, aggregate.arguments);
    rounding_errors.resize(aggregate.rounding_errors.size(), make_float(0));
    if (arguments->empty() || !aggregate.counts_ticks) continue;
    const auto factor = static_cast<double>(factor_);
    arguments->front() = make_float(real(arguments->front()) * factor);
    for (Value& error : rounding_errors) error = make_float(real(error) * factor);
  }
  return wide;
}

}  // namespace flowjit::interpret
