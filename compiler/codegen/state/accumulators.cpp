#include "compiler/codegen/state/accumulators.h"

#include <algorithm>
#include <optional>

#include "compiler/codegen/state/records.h"
#include "compiler/codegen/values/handler.h"

namespace flowjit::codegen {
namespace {

using lower::Accumulator;
using lower::AccumulatorKind;

bool counts_rows_not_taken(AccumulatorKind kind) {
  return kind == AccumulatorKind::CountSkipped || kind == AccumulatorKind::CountNull;
}

bool adds_up(AccumulatorKind kind) {
  return kind == AccumulatorKind::Count || kind == AccumulatorKind::ExactSum ||
         kind == AccumulatorKind::FloatSum || kind == AccumulatorKind::CompensatedSum;
}

// A value that min, max, first, last, arg_min or arg_max may keep.
struct Candidate {
  Scalar value;
  Scalar by;
  ir::Value arrival;
};

// One accumulator in one record.
class Updater {
 public:
  Updater(const Site& site, const Accumulator& accumulator, ir::Value totals)
      : site_(site),
        code_(site.code()),
        accumulator_(accumulator),
        fields_(accumulator.fields),
        totals_(totals) {}

  void add(const Operands& operands, const Contribution& row) const {
    const std::vector<Scalar>& values = operands.values;
    const auto addend = [&] {
      return operands.taken.select(values[0].value, values[0].value.like(0));
    };
    switch (accumulator_.kind) {
      case AccumulatorKind::Count:
        return increase(0, operands.taken);
      case AccumulatorKind::CountSkipped:
        return increase(0, !operands.passes);
      case AccumulatorKind::CountNull:
        return increase(0, operands.passes & !operands.taken);
      case AccumulatorKind::ExactSum:
      case AccumulatorKind::FloatSum:
        return increase(0, addend());
      case AccumulatorKind::CompensatedSum:
        return add_compensated(addend());
      case AccumulatorKind::Min:
      case AccumulatorKind::Max:
        return offer({values[0], values[0]}, false);
      case AccumulatorKind::First:
      case AccumulatorKind::Last:
        return offer({values[0], present(kTime, row.time)}, false);
      case AccumulatorKind::ArgMin:
      case AccumulatorKind::ArgMax:
        return offer({values[0], values[1], row.arrival}, false);
      case AccumulatorKind::Moments:
      case AccumulatorKind::Comoments:
        return add_moments(operands);
      case AccumulatorKind::User:
        increase(0, code_.word(1));
        run_handler({site_, totals_, user_state(), values}, user().on_element);
        return;
      case AccumulatorKind::Collection:
        site_.call(primitives::collect, site_.address(fields_[0].collection.get()),
                   address_of(totals_, fields_[0]), spill_datum(values[0]), row.arrival);
    }
  }

  void merge(ir::Value source) const {
    switch (accumulator_.kind) {
      case AccumulatorKind::Count:
      case AccumulatorKind::CountSkipped:
      case AccumulatorKind::CountNull:
      case AccumulatorKind::ExactSum:
      case AccumulatorKind::FloatSum:
        return increase(0, load_raw(source, fields_[0]));
      case AccumulatorKind::CompensatedSum:
        add_compensated(load_raw(source, fields_[0]));
        return increase(1, load_raw(source, fields_[1]));
      case AccumulatorKind::Moments:
      case AccumulatorKind::Comoments:
        return merge_counted(source, [&] { merge_moments(source); });
      case AccumulatorKind::User:
        return merge_counted(source, [&] {
          increase(0, load_raw(source, fields_[0]));
          run_handler({site_, totals_, user_state(), {}, source}, user().on_merge);
        });
      case AccumulatorKind::Collection:
        site_.call(primitives::absorb, address_of(totals_, fields_[0]),
                   address_of(source, fields_[0]));
        return;
      default:
        const Candidate theirs = held_in(source);
        code_.when(!theirs.value.null, [&] { offer(theirs, true); });
    }
  }

 private:
  ir::Value get(size_t field) const { return load_raw(totals_, fields_[field]); }
  void set(size_t field, ir::Value value) const { store_raw(totals_, fields_[field], value); }
  void increase(size_t field, ir::Value by) const {
    const ir::Value old = get(field);
    set(field, old + by.to(old.kind()));
  }
  const plan::UserAggregate& user() const { return *accumulator_.aggregate->user; }
  std::span<const state::Field> user_state() const { return std::span(fields_).subspan(1); }

  // Knuth's two-sum: the rounding error of each addition, exactly and without a branch.
  void add_compensated(ir::Value value) const {
    const ir::Value old = get(0);
    const ir::Value sum = old + value;
    const ir::Value added = sum - old;
    set(0, sum);
    increase(1, (old - (sum - added)) + (value - added));
  }

  Candidate held_in(ir::Value record) const {
    const Scalar value = load(record, fields_[0]);
    return {value, fields_.size() > 1 ? load(record, fields_[1]) : value,
            fields_.size() > 2 ? load_raw(record, fields_[2]) : ir::Value()};
  }

  ir::Value beats(const Candidate& offered, const Candidate& held, bool may_be_older) const {
    const AccumulatorKind kind = accumulator_.kind;
    if (kind == AccumulatorKind::Last) return offered.by.value >= held.by.value;
    const bool wants_greater = kind == AccumulatorKind::Max || kind == AccumulatorKind::ArgMax;
    const Scalar& low = wants_greater ? held.by : offered.by;
    const Scalar& high = wants_greater ? offered.by : held.by;
    if (fields_.size() == 1 && low.type == kFloat) {
      return (low.value < high.value) | offered.by.value.is_nan();
    }
    if (!offered.arrival.exists() || !may_be_older) return is_less(low, high);
    return is_less(low, high) | (is_equal(low, high) & (offered.arrival < held.arrival));
  }

  void offer(Candidate offered, bool may_be_older) const {
    offered.value.null = offered.by.null = code_.bit(false);
    const Candidate held = held_in(totals_);
    const ir::Value wins = held.value.null | beats(offered, held, may_be_older);
    if (fields_.size() == 1 && !offered.value.is_text()) {
      // In a short window new extremes are too common for a branch to predict.
      offered.value.value = wins.select(offered.value.value, held.value.value);
      store(site_, totals_, fields_[0], offered.value);
      return;
    }
    code_.when(wins, [&] {
      store(site_, totals_, fields_[0], offered.value);
      if (fields_.size() > 1) store(site_, totals_, fields_[1], offered.by);
      if (fields_.size() > 2) set(2, offered.arrival);
    });
  }

  size_t series_count() const { return accumulator_.kind == AccumulatorKind::Moments ? 1 : 2; }
  // Exact numbers are measured from the first one, so that the mean has room for their last digits.
  std::optional<size_t> origin_field(size_t series) const {
    const size_t field = 3 * series_count() + series;
    return field < fields_.size() ? std::optional(field) : std::nullopt;
  }

  // Welford's update. A series' mean is field 1 + 2 * series, and its squares are the next.
  void add_moments(const Operands& operands) const {
    const ir::Value is_first = get(0).is_zero();
    increase(0, code_.word(1));
    const ir::Value count = get(0).to(ir::Kind::Float);
    std::vector<ir::Value> before;
    ir::Value after;
    for (size_t series = 0; series < series_count(); ++series) {
      ir::Value value = operands.values[series].value;
      if (const auto origin = origin_field(series)) {
        set(*origin, is_first.select(value, get(*origin)));
        value = (value - get(*origin)) + operands.errors[series];
      }
      const size_t mean = 1 + 2 * series;
      before.push_back(value - get(mean));
      increase(mean, before.back() / count);
      after = value - get(mean);
      increase(mean + 1, before.back() * after);
    }
    if (series_count() == 2) increase(5, before[0] * after);
  }

  // Chan's formula.
  void merge_moments(ir::Value source) const {
    const auto theirs = [&](size_t field) { return load_raw(source, fields_[field]); };
    const ir::Value mine = get(0).to(ir::Kind::Float);
    increase(0, theirs(0));
    const ir::Value share = theirs(0).to(ir::Kind::Float) / get(0).to(ir::Kind::Float);
    std::vector<ir::Value> gaps;
    for (size_t series = 0; series < series_count(); ++series) {
      const size_t mean = 1 + 2 * series;
      gaps.push_back(theirs(mean) - get(mean));
      if (const auto origin = origin_field(series)) {
        gaps.back() = gaps.back() + (theirs(*origin) - get(*origin));
      }
      increase(mean, gaps.back() * share);
      increase(mean + 1, theirs(mean + 1) + gaps.back() * gaps.back() * (mine * share));
    }
    if (gaps.size() == 2) increase(5, theirs(5) + gaps[0] * gaps[1] * (mine * share));
  }

  // For an accumulator that starts with its count, and can merge only if both sides have rows.
  void merge_counted(ir::Value source, const ir::Function::Body& merge_both) const {
    const auto take_theirs = [&] {
      for (const state::Field& field : fields_) store(site_, totals_, field, load(source, field));
    };
    code_.when(differ(load_raw(source, fields_[0]), 0),
               [&] { code_.when(get(0).is_zero(), take_theirs, merge_both); });
  }

  const Site& site_;
  ir::Function& code_;
  const Accumulator& accumulator_;
  const std::vector<state::Field>& fields_;
  ir::Value totals_;
};

Operands evaluate_operands(const Scope& scope, const lower::Intake& intake) {
  ir::Function& code = scope.site.code();
  Operands operands{intake.filter ? evaluate(scope, *intake.filter).holds() : code.bit(true)};
  operands.passes = operands.taken;
  const auto if_it_passes = [&](const plan::Expr& expr) {
    if (!intake.filter) return evaluate(scope, expr);
    const ScalarVariable value(code, expr.type);
    code.when(operands.passes, [&] { value.set(evaluate(scope, expr)); });
    return value.get();
  };
  for (const plan::ExprPtr& argument : intake.arguments) {
    operands.values.push_back(if_it_passes(*argument));
    operands.taken = operands.taken & !operands.values.back().null;
    operands.values.back().null = code.bit(false);
  }
  for (const plan::ExprPtr& error : intake.rounding_errors) {
    operands.errors.push_back(if_it_passes(*error).value);
  }
  return operands;
}

// Calls `update` for each accumulator of the group that takes the row.
void for_each_taker(const Site& site, lower::Group group, const Contribution& row,
                    const std::function<void(const Accumulator&, const Operands&)>& update) {
  for (size_t intake = 0; intake < row.intakes.size(); ++intake) {
    std::vector<const Accumulator*> takers;
    const Operands& operands = row.intakes[intake];
    for (const Accumulator& each : site.stage().aggregation.accumulators) {
      if (each.group != group || each.intake != intake) continue;
      if (counts_rows_not_taken(each.kind)) {
        update(each, operands);
      } else {
        takers.push_back(&each);
      }
    }
    // Nulls and filters make a branch hard to predict, and a sum can as well take a zero.
    const bool all_add = std::ranges::all_of(takers, adds_up, &Accumulator::kind);
    site.code().when(all_add ? site.code().bit(true) : operands.taken, [&] {
      for (const Accumulator* each : takers) update(*each, operands);
    });
  }
}

}  // namespace

Contribution evaluate_contribution(const Site& site, const Row& row) {
  Contribution contribution{.time = row.time};
  for (const lower::Intake& intake : site.stage().aggregation.intakes) {
    contribution.intakes.push_back(evaluate_operands({site, &row}, intake));
  }
  return contribution;
}

void accumulate(const Site& site, lower::Group group, ir::Value totals, const Contribution& row) {
  for_each_taker(site, group, row, [&](const Accumulator& accumulator, const Operands& operands) {
    Updater(site, accumulator, totals).add(operands, row);
  });
}

ir::Value is_worth_holding(const Site& site, ir::Value totals, const Contribution& row) {
  const lower::Aggregation& aggregation = site.stage().aggregation;
  if (!aggregation.sought) return site.code().bit(true);
  const Accumulator& extreme = aggregation.accumulators[*aggregation.sought];
  const Operands& operands = row.intakes[extreme.intake];
  const ir::Variable is_extreme = site.code().variable(site.code().bit(false));
  site.code().when(operands.taken, [&] {
    is_extreme.set(is_equal(operands.values[0], load(totals, extreme.fields[0])));
  });
  return is_extreme.get();
}

void undo(const Site& site, ir::Value totals, const Contribution& row) {
  for_each_taker(site, lower::Group::Undoable, row,
                 [&](const Accumulator& accumulator, const Operands& operands) {
                   site.call(primitives::uncollect, load_raw(totals, accumulator.fields[0]),
                             spill_datum(operands.values[0]));
                 });
}

void merge_totals(const Site& site, ir::Value target, ir::Value source) {
  const lower::Aggregation& aggregation = site.stage().aggregation;
  for (const Accumulator& accumulator : aggregation.accumulators) {
    if (accumulator.group == lower::Group::Mergeable)
      Updater(site, accumulator, target).merge(source);
  }
  if (aggregation.rows.exists()) {
    site.call(primitives::absorb, address_of(target, aggregation.rows),
              address_of(source, aggregation.rows));
  }
}

}  // namespace flowjit::codegen
