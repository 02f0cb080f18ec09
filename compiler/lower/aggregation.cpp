#include "compiler/lower/aggregation.h"

#include <utility>

#include "compiler/plan/traverse.h"
#include "runtime/snapshot/loader.h"

namespace flowjit::lower {
namespace {

using plan::AggregateKind;
using state::Field;
using Kind = AccumulatorKind;
using Restored = Accumulator::Restored;

void add_labels(std::vector<std::string>& labels, const plan::Aggregate& aggregate) {
  for (const plan::Label& label : aggregate.labels) {
    if (std::ranges::count(labels, label.operands) == 0) labels.push_back(label.operands);
  }
}

bool has_field(const snapshot::Shape& shape, const Field& field) {
  const auto has_id = [&](const std::string& id) { return snapshot::find(shape, id) != nullptr; };
  return has_id(field.name) || std::ranges::any_of(field.aliases, has_id);
}

// Of an aggregate written in Flow. Partial totals with lists would each repeat the others'
// elements.
bool merges_cheaply(const plan::Aggregate& aggregate) {
  return aggregate.user->can_merge && !plan::has_containers(aggregate);
}

const plan::Aggregate& any_flushed() {
  static const plan::Aggregate kAny{
      .kind = AggregateKind::Any,
      .type = kBool,
      .arguments = {std::make_shared<const plan::Expr>(plan::Expr{plan::ExprKind::Flushed, kBool})},
      .labels = {{"any(flushed())", "flushed()"}}};
  return kAny;
}

class Planner {
 public:
  explicit Planner(const AggregationOptions& options) : options_(options) {
    result_.min_rows = options.min_rows;
  }

  void add(const plan::Aggregate& aggregate) {
    const size_t operands = find_operands(aggregate);
    Reading reading{&aggregate, find_accumulator(kind_of(aggregate), operands, aggregate)};
    const bool is_count = aggregate.is_count();
    const bool is_extreme = kind_of(aggregate) == Kind::Min || kind_of(aggregate) == Kind::Max;
    if (aggregate.kind == AggregateKind::Sum || aggregate.kind == AggregateKind::Avg ||
        (options_.min_rows > 1 && !is_count) || (options_.is_refolded && is_extreme)) {
      reading.count = find_accumulator(Kind::Count, operands, aggregate);
    }
    if (aggregate.filter && options_.min_rows > 1 && !is_count) {
      const Kind others = options_.slides ? Kind::CountNull : Kind::CountSkipped;
      reading.others = find_accumulator(others, operands, aggregate);
    }
    result_.readings.push_back(reading);
  }

  Aggregation finish() && {
    if (options_.tracks_flushed) {
      result_.flushed = find_accumulator(Kind::Max, find_operands(any_flushed()), any_flushed());
    }
    for (const auto& each : result_.accumulators) {
      state::Layout& layout = result_.groups[static_cast<size_t>(each->group)];
      for (Field* field : each->fields) *field = layout.add(labelled(*field, each->labels));
      if (options_.saved != nullptr && each.get() != result_.flushed) settle_restoring(*each);
    }
    if (result_.has(Restored::Partial)) result_.unknown_until = options_.unknown_until;
    return std::move(result_);
  }

 private:
  Kind kind_of(const plan::Aggregate& aggregate) const {
    switch (aggregate.kind) {
      case AggregateKind::Count:
        return Kind::Count;
      case AggregateKind::Sum:
      case AggregateKind::Avg:
        if (aggregate.arguments[0]->type != kFloat) return Kind::ExactSum;
        return options_.slides && options_.read_often ? Kind::FloatSum : Kind::CompensatedSum;
      case AggregateKind::Min:
      case AggregateKind::All:
        return Kind::Min;
      case AggregateKind::Max:
      case AggregateKind::Any:
        return Kind::Max;
      case AggregateKind::First:
        return Kind::First;
      case AggregateKind::Last:
        return Kind::Last;
      case AggregateKind::ArgMin:
        return Kind::ArgMin;
      case AggregateKind::ArgMax:
        return Kind::ArgMax;
      case AggregateKind::Var:
      case AggregateKind::Stddev:
      case AggregateKind::VarPop:
      case AggregateKind::StddevPop:
        return Kind::Moments;
      case AggregateKind::Cov:
      case AggregateKind::Corr:
      case AggregateKind::Slope:
        return Kind::Comoments;
      case AggregateKind::User:
        return Kind::User;
      default:
        return Kind::Collection;
    }
  }

  size_t find_operands(const plan::Aggregate& aggregate) {
    const auto same = [](const plan::ExprPtr& a, const plan::ExprPtr& b) {
      return plan::equal(a, b) && (!a || !plan::calls_host(*a));
    };
    std::vector<Operands>& all = result_.operands;
    auto found = std::ranges::find_if(all, [&](const Operands& each) {
      return options_.share && each.step == aggregate.step && same(each.filter, aggregate.filter) &&
             std::ranges::equal(each.arguments, aggregate.arguments, same);
    });
    if (found == all.end()) found = all.insert(found, {{}, aggregate.filter, aggregate.arguments});
    if (!aggregate.rounding_errors.empty()) found->rounding_errors = aggregate.rounding_errors;
    found->counts_ticks |= aggregate.counts_ticks;
    found->step = aggregate.step;
    add_labels(found->labels, aggregate);
    return found - all.begin();
  }

  bool can_share(const Accumulator& accumulator, const plan::Aggregate& aggregate) const {
    if (accumulator.kind != Kind::User && accumulator.kind != Kind::Collection) return true;
    const auto are_both = [&](auto... kinds) {
      return ((aggregate.kind == kinds) || ...) && ((accumulator.aggregate->kind == kinds) || ...);
    };
    using enum AggregateKind;
    return ((are_both(Quantile) || are_both(ApproxQuantile)) && !is_running()) ||
           are_both(Mode, MostCommon) || plan::equal(*accumulator.aggregate, aggregate);
  }

  bool is_running() const { return options_.read_often && !options_.slides; }

  const Accumulator* find_accumulator(Kind kind, size_t operands,
                                      const plan::Aggregate& aggregate) {
    auto& all = result_.accumulators;
    auto found = std::ranges::find_if(all, [&](const auto& each) {
      return each->kind == kind && each->operands == operands && can_share(*each, aggregate);
    });
    if (found == all.end()) {
      found =
          all.insert(found, options_.make({kind, aggregate, is_running(), options_.is_refolded}));
      Accumulator& made = **found;
      made.kind = kind;
      made.aggregate = &aggregate;
      made.operands = operands;
      if (options_.slides && kind == Kind::Collection) made.group = Group::Undoable;
      if (options_.slides && kind == Kind::User && !merges_cheaply(aggregate)) {
        made.group = Group::Recomputed;
      }
    }
    add_labels((*found)->labels, aggregate);
    return found->get();
  }

  void settle_restoring(Accumulator& accumulator) {
    const snapshot::Part& saved = *options_.saved;
    const snapshot::Section* const entries = saved.section("entries");
    if (entries == nullptr || (!saved.has_records() && options_.unknown_until == kBeforeAll))
      return;
    const snapshot::FieldShape* const ring = snapshot::find(entries->shape, options_.ring);
    const snapshot::Shape& shape = ring != nullptr ? ring->items : entries->shape;
    result_.operands[accumulator.operands].is_fresh =
        ring == nullptr && !has_operands(accumulator, shape);
    const bool has_gaps = saved.number("has gaps") != 0 || options_.unknown_until != kBeforeAll;
    Field gap = labelled({.name = "gap in " + accumulator.fields[0]->name.substr(
                                                  0, accumulator.fields[0]->name.find('(')),
                          .storage = state::Storage::Byte,
                          .meaning = Field::Meaning::Gap},
                         accumulator.labels);
    if (is_saved(accumulator, shape)) {
      if (!has_gaps || !has_field(shape, gap)) return;
    } else if (saved.number("has gaps") == 0 && plan_rebuilding(accumulator, shape)) {
      accumulator.restored = Restored::Rebuilt;
      return;
    }
    accumulator.restored = Restored::Partial;
    accumulator.gap = result_.groups[0].add(std::move(gap));
  }

  bool is_saved(const Accumulator& accumulator, const snapshot::Shape& entry) const {
    if (accumulator.group == Group::Recomputed) {
      return has_operands(accumulator, entry) &&
             std::ranges::count(options_.saved->list("aggregates"),
                                accumulator.aggregate->labels[0].call) != 0;
    }
    return std::ranges::all_of(std::span(accumulator.fields).first(accumulator.vital_fields),
                               [&](const Field* field) { return has_field(entry, *field); });
  }

  bool has_operands(const Accumulator& accumulator, const snapshot::Shape& entry) const {
    const snapshot::FieldShape* const rows = snapshot::find(entry, "rows");
    const Operands& operands = result_.operands[accumulator.operands];
    if (rows == nullptr || !has_field(rows->items, labelled({"taken"}, operands.labels)))
      return false;
    // Another aggregate may have kept them as another type.
    std::string name = "value";
    return std::ranges::all_of(operands.arguments, [&](const plan::ExprPtr& argument) {
      const Field value = labelled({std::exchange(name, name + "'")}, operands.labels);
      return std::ranges::any_of(rows->items, [&](const snapshot::FieldShape& saved) {
        const bool is_widened =
            options_.widens_blanks || snapshot::is_wider(saved.type, argument->type);
        return (saved.type == argument->type || is_widened) && has_field({saved}, value);
      });
    });
  }

  // Whether the entries' rows have all that it takes.
  bool plan_rebuilding(const Accumulator& accumulator, const snapshot::Shape& entry) {
    const snapshot::FieldShape* const rows = snapshot::find(entry, "rows");
    if (rows == nullptr ||
        (accumulator.needs_time && snapshot::find(rows->items, "time") == nullptr)) {
      return false;
    }
    if (has_operands(accumulator, entry)) return true;
    Operands& operands = result_.operands[accumulator.operands];
    const auto is_unknown = [&](const plan::Expr& node) {
      return node.kind == plan::ExprKind::RowTime || node.kind == plan::ExprKind::Flushed ||
             (node.kind == plan::ExprKind::Column &&
              std::ranges::count(options_.restored, node.index) == 0);
    };
    const auto is_known = [&](const plan::ExprPtr& expr) {
      return !expr || (!plan::can_fail(*expr) && !plan::any_node(*expr, is_unknown));
    };
    operands.is_rebuilt = options_.saved->list("omits").empty() && is_known(operands.filter) &&
                          std::ranges::all_of(operands.arguments, is_known);
    return operands.is_rebuilt;
  }

  const AggregationOptions& options_;
  Aggregation result_;
};

}  // namespace

Field labelled(Field field, std::span<const std::string> labels) {
  for (const std::string& label : labels.subspan(1))
    field.aliases.push_back(field.name + "(" + label + ")");
  field.name += "(" + labels[0] + ")";
  return field;
}

bool Aggregation::uses(AccumulatorKind kind) const {
  return any([&](const Accumulator& each) { return each.kind == kind; });
}

bool Aggregation::has(Restored restored) const {
  return any([&](const Accumulator& each) { return each.restored == restored; });
}

bool Aggregation::can_be_sliced() const {
  return !rows.exists() && !any([](const Accumulator& each) {
    return (each.kind == Kind::Collection && (each.aggregate->kind == AggregateKind::StringAgg ||
                                              each.aggregate->kind == AggregateKind::Collect)) ||
           (each.kind == Kind::User && !merges_cheaply(*each.aggregate));
  });
}

Aggregation plan_aggregation(std::span<const plan::Aggregate> aggregates,
                             const AggregationOptions& options) {
  Planner planner(options);
  for (const plan::Aggregate& aggregate : aggregates) planner.add(aggregate);
  return std::move(planner).finish();
}

}  // namespace flowjit::lower
