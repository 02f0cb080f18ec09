#include "compiler/lower/aggregation.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "compiler/lower/row_format.h"
#include "compiler/plan/print.h"
#include "compiler/plan/traverse.h"
#include "runtime/state/collection.h"
#include "runtime/state/distinct_values.h"

namespace flowjit::lower {
namespace {

using plan::AggregateKind;
using state::CollectionKind;
using state::Field;
using Kind = AccumulatorKind;

class Planner {
 public:
  Planner(const plan::Plan& plan, const AggregationOptions& options)
      : plan_(plan), options_(options) {
    result_.min_rows = options.min_rows;
  }

  void add(const plan::Aggregate& aggregate) {
    const size_t intake = find_intake(aggregate.filter, aggregate.arguments);
    Reading reading{&aggregate, find_accumulator(kind_of(aggregate), intake, &aggregate), {}, {}};
    const bool is_count =
        aggregate.kind == AggregateKind::Count || aggregate.kind == AggregateKind::CountDistinct;
    if (aggregate.kind == AggregateKind::Sum || aggregate.kind == AggregateKind::Avg ||
        ((options_.min_rows > 1 || options_.counts_all) && !is_count)) {
      reading.count = find_accumulator(Kind::Count, intake, &aggregate);
    }
    if (aggregate.filter && options_.min_rows > 1 && !is_count) {
      const Kind others = options_.slides ? Kind::CountNull : Kind::CountSkipped;
      reading.others = find_accumulator(others, intake, &aggregate);
    }
    result_.readings.push_back(reading);
  }

  Aggregation finish() && {
    if (options_.tracks_flushed) {
      const auto flushed =
          std::make_shared<const plan::Expr>(plan::Expr{plan::ExprKind::Flushed, kBool});
      result_.flushed = find_accumulator(Kind::Max, find_intake(nullptr, {flushed}), nullptr);
    }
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
        return Kind::Moments;
      case AggregateKind::Cov:
      case AggregateKind::Corr:
        return Kind::Comoments;
      case AggregateKind::User:
        return Kind::User;
      default:
        return Kind::Collection;
    }
  }

  size_t find_intake(const plan::ExprPtr& filter, const std::vector<plan::ExprPtr>& arguments) {
    const auto same = [](const plan::ExprPtr& a, const plan::ExprPtr& b) {
      return plan::equal(a, b) && (!a || !plan::calls_host(*a));
    };
    std::vector<Intake>& intakes = result_.intakes;
    const auto found = std::ranges::find_if(intakes, [&](const Intake& intake) {
      return same(intake.filter, filter) && std::ranges::equal(intake.arguments, arguments, same);
    });
    if (options_.share && found != intakes.end()) return found - intakes.begin();
    std::string name;
    for (const plan::ExprPtr& argument : arguments) {
      name += (name.empty() ? "" : ", ") + plan::print(*argument, plan_);
    }
    if (filter) name += (name.empty() ? "where " : " where ") + plan::print(*filter, plan_);
    intakes.push_back({std::move(name), filter, arguments});
    return intakes.size() - 1;
  }

  bool can_share(const Accumulator& accumulator, const plan::Aggregate* aggregate) const {
    if (accumulator.kind != Kind::User && accumulator.kind != Kind::Collection) return true;
    const bool both_quantiles = aggregate->kind == AggregateKind::Quantile &&
                                accumulator.aggregate->kind == AggregateKind::Quantile;
    return (both_quantiles && !keeps_ranked()) || plan::equal(*accumulator.aggregate, *aggregate);
  }

  bool keeps_ranked() const { return options_.read_often || options_.slides; }

  size_t find_accumulator(Kind kind, size_t intake, const plan::Aggregate* aggregate) {
    std::vector<Accumulator>& all = result_.accumulators;
    const auto found = std::ranges::find_if(all, [&](const Accumulator& each) {
      return each.kind == kind && each.intake == intake && can_share(each, aggregate);
    });
    if (found != all.end()) return found - all.begin();
    if (kind == Kind::Moments || kind == Kind::Comoments) {
      result_.intakes[intake].rounding_errors = aggregate->rounding_errors;
    }
    Accumulator accumulator{kind, Group::Mergeable, intake, aggregate};
    if (options_.slides && kind == Kind::Collection) accumulator.group = Group::Undoable;
    if (options_.slides && kind == Kind::User && !aggregate->user->can_merge) {
      accumulator.group = Group::Recomputed;
    }
    state::Layout& layout = result_.groups[static_cast<size_t>(accumulator.group)];
    for (Field& field : fields_of(accumulator)) {
      field.name += "(" + result_.intakes[intake].name + ")";
      accumulator.fields.push_back(layout.add(std::move(field)));
    }
    all.push_back(std::move(accumulator));
    return all.size() - 1;
  }

  std::vector<Field> fields_of(const Accumulator& accumulator) const {
    const std::vector<plan::ExprPtr>& arguments = result_.intakes[accumulator.intake].arguments;
    const Type type = arguments.empty() ? kInt : arguments[0]->type;
    const auto real = [](const char* name) { return word_field(name, kFloat); };
    const auto picked_by = [&](const std::string& name) -> std::vector<Field> {
      return {Field::of(name, type), Field::of(name + ".by", arguments[1]->type),
              word_field(name + ".arrival")};
    };
    const auto added = [](Field field) {
      field.is_added = true;
      return field;
    };
    const auto with_origins = [&](std::vector<Field> fields) {
      fields.insert(fields.end(), result_.intakes[accumulator.intake].rounding_errors.size(),
                    added(real("origin")));
      return fields;
    };
    switch (accumulator.kind) {
      case Kind::Count:
        return {word_field("count")};
      case Kind::CountSkipped:
        return {added(word_field("skipped"))};
      case Kind::CountNull:
        return {added(word_field("nulls"))};
      case Kind::ExactSum:
        return {{.name = "sum",
                 .storage = type.kind == TypeKind::Decimal ? state::Storage::ThreeWords
                                                           : state::Storage::TwoWords,
                 .type = type}};
      case Kind::FloatSum:
        return {real("sum")};
      case Kind::CompensatedSum:
        return {real("sum"), real("sum.error")};
      case Kind::Min:
        return {Field::of("min", type)};
      case Kind::Max:
        return {Field::of("max", type)};
      case Kind::First:
        return {Field::of("first", type), word_field("first.time", kTime)};
      case Kind::Last:
        return {Field::of("last", type), word_field("last.time", kTime)};
      case Kind::ArgMin:
        return picked_by("arg_min");
      case Kind::ArgMax:
        return picked_by("arg_max");
      case Kind::Moments:
        return with_origins({word_field("var.count"), real("var.mean"), real("var.squares")});
      case Kind::Comoments:
        return with_origins({word_field("cov.count"), real("cov.mean_x"), real("cov.squares_x"),
                             real("cov.mean_y"), real("cov.squares_y"), real("cov.products")});
      case Kind::User:
        return user_fields(*accumulator.aggregate->user);
      default:
        return {collection_field(*accumulator.aggregate, type)};
    }
  }

  static std::vector<Field> user_fields(const plan::UserAggregate& user) {
    std::vector<Field> fields{word_field(user.name + ":count")};
    for (const plan::StateVariable& variable : user.state) {
      fields.push_back(state_field(user.name, variable));
    }
    return fields;
  }

  Field collection_field(const plan::Aggregate& aggregate, Type type) const {
    state::CollectionSpec spec{
        keeps_ranked() ? CollectionKind::RankedSample : CollectionKind::Sample, type,
        aggregate.fraction, aggregate.separator};
    spec.scale = aggregate.scale;
    const char* name = "sample";
    if (aggregate.kind == AggregateKind::CountDistinct) {
      spec.kind = CollectionKind::Distinct;
      spec.row = state::DistinctValues::row_for(type);
      name = "distinct";
    } else if (aggregate.kind == AggregateKind::StringAgg) {
      spec.kind = CollectionKind::Texts;
      name = "texts";
    }
    return {.name = name,
            .storage = state::Storage::Collection,
            .type = type,
            .collection = std::make_shared<const state::CollectionSpec>(std::move(spec))};
  }

  const plan::Plan& plan_;
  const AggregationOptions& options_;
  Aggregation result_;
};

}  // namespace

bool Aggregation::uses(AccumulatorKind kind) const {
  return std::ranges::count(accumulators, kind, &Accumulator::kind) != 0;
}

bool Aggregation::is_mergeable() const {
  return !rows.exists() && std::ranges::none_of(accumulators, [](const Accumulator& each) {
    return each.kind == Kind::Collection ||
           (each.kind == Kind::User && !each.aggregate->user->can_merge);
  });
}

bool Aggregation::needs_arrival() const {
  return rows.exists() || uses(Kind::ArgMin) || uses(Kind::ArgMax) || uses(Kind::Collection);
}

Aggregation plan_aggregation(std::span<const plan::Aggregate> aggregates, const plan::Plan& plan,
                             const AggregationOptions& options) {
  Planner planner(plan, options);
  for (const plan::Aggregate& aggregate : aggregates) planner.add(aggregate);
  return std::move(planner).finish();
}

}  // namespace flowjit::lower
