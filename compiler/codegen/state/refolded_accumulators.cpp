// The forms that accumulators take in frames whose totals are never saved. They have no branch and
// no null, and they divide only to give a result, so they are quick to merge and serve for lanes.

#include <limits>

#include "compiler/codegen/state/aggregation.h"
#include "compiler/lower/row_format.h"

namespace flowjit::codegen {
namespace {

using lower::Accumulator;
using plan::AggregateKind;
using state::Field;

// It starts from the value that loses to all. A count tells whether it has taken any.
class BoundedExtreme final : public Accumulator {
 public:
  BoundedExtreme(bool is_max, Type type)
      : is_max_(is_max), value_(lower::operand_field(is_max ? "max" : "min", type, false)) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const int bits = type == kBool ? 0 : type.kind == TypeKind::Decimal ? 127 : 63;
    const auto most = static_cast<Int128>((__uint128_t{1} << bits) - 1);
    value_.initial = Value(type, type == kFloat  ? Datum::of_float(is_max ? -kInfinity : kInfinity)
                                 : type == kBool ? Datum::of_bool(!is_max)
                                                 : Datum::of_decimal(is_max ? -most - 1 : most));
    fields = {&value_};
    can_take_zero = true;
  }

  void add(const Addition& row) const override {
    const ir::Value loser = literal(row.code(), value_.initial).value;
    offer(row,
          row.operands.taken.select(row.operands.values[0].value, loser).to(stored_kind(value_)));
  }
  void merge(const Merging& totals) const override { offer(totals, totals.source[value_]); }
  Scalar result(const Readout& totals) const override {
    return present(value_.type, totals[value_].to(kind_of(value_.type)));
  }

 private:
  void offer(const Record& totals, ir::Value offered) const {
    const ir::Value held = totals[value_];
    ir::Value winner = (is_max_ ? offered > held : offered < held).pick(offered, held);
    if (value_.type == kFloat) winner = offered.is_nan().pick(offered, winner);
    totals.set(value_, winner);
  }

  bool is_max_;
  Field value_;
};

// A sum of ints or durations, as the sums of their upper and of their lower 32 bits. Neither can
// overflow with the rows that fit in memory, and unlike 128 bits they fit in lanes.
class HalvedSum final : public Accumulator {
 public:
  explicit HalvedSum(Type type) : type_(type) {
    fields = {&high_, &low_};
    can_take_zero = true;
  }

  void add(const Addition& row) const override {
    const ir::Value value =
        row.operands.taken.select(row.operands.values[0].value, row.code().word(0));
    row.increase(high_, value >> 32);
    row.increase(low_, value & UINT32_MAX);
  }
  void merge(const Merging& totals) const override {
    totals.increase(high_, totals.source[high_]);
    totals.increase(low_, totals.source[low_]);
  }
  Scalar result(const Readout& totals) const override {
    using ir::Kind;
    const ir::Value high = totals[high_] + totals[low_].unsigned_shift_right(totals[low_].like(32));
    const ir::Value sum = high << 32 | (totals[low_] & UINT32_MAX);
    const auto exceeds = [&](int bits) { return differ(high >> (bits - 32), high >> 63); };
    if (totals.aggregate.kind == AggregateKind::Sum) {
      reject_if({totals.site}, exceeds(63) & !totals.is_null, totals.aggregate.span,
                kIntSumOverflow);
      return present(type_, sum);
    }
    const ir::Value count = max(totals.count, totals.code().word(1));
    const auto whole = [&] {
      return high.to(Kind::TwoWords) << 32 | (totals[low_] & UINT32_MAX).to(Kind::TwoWords);
    };
    if (type_ == kDuration) {
      return present(kDuration,
                     unless_rare(totals.site, exceeds(63), floor_divide(sum, count), [&] {
                       return floor_divide(whole(), count.to(Kind::TwoWords)).to(Kind::Word);
                     }));
    }
    // One division of exact floats rounds once.
    return present(
        kFloat, unless_rare(totals.site, exceeds(53), sum.to(Kind::Float) / count.to(Kind::Float),
                            [&] { return exact_mean(totals.site, whole(), count, 0); }));
  }

 private:
  Type type_;
  Field high_ = lower::word_field("upper sum");
  Field low_ = lower::word_field("lower sum");
};

// One written in Flow whose handlers are plain arithmetic on floats. They run whatever the
// counts are, and then the right state is picked.
class PlainUser final : public Accumulator {
 public:
  explicit PlainUser(const plan::UserAggregate& user) : user_(user) {
    for (const plan::StateVariable& variable : user.state)
      state_.emplace_back(lower::word_field(user.name + "." + variable.name, kFloat)).initial =
          variable.initial;
    fields = {&count_};
    for (Field& field : state_) fields.push_back(&field);
    can_take_zero = true;
  }

  void add(const Addition& row) const override {
    const std::vector<ir::Value> after = run(user_.on_element, row, row.operands.values, {});
    for (size_t index = 0; index < state_.size(); ++index)
      row.set(state_[index], row.operands.taken.pick(after[index], row[state_[index]]));
    row.increase(count_, row.operands.taken.to(ir::Kind::Word));
  }
  void merge(const Merging& totals) const override {
    const Record& theirs = totals.source;
    const std::vector<ir::Value> after = run(user_.on_merge, totals, {}, values_of(theirs));
    for (size_t index = 0; index < state_.size(); ++index) {
      const Field& field = state_[index];
      const ir::Value with_theirs = equal(totals[count_], 0).pick(theirs[field], after[index]);
      totals.set(field, equal(theirs[count_], 0).pick(totals[field], with_theirs));
    }
    totals.increase(count_, theirs[count_]);
  }
  Scalar result(const Readout& totals) const override {
    const auto leaf = [&](const plan::Expr& node) {
      return present(kFloat, totals[state_[node.index]]);
    };
    Scalar result = evaluate({totals.site, nullptr, leaf}, *user_.result);
    result.null = result.null | equal(totals[count_], 0);
    return result;
  }

 private:
  std::vector<ir::Value> values_of(const Record& totals) const {
    std::vector<ir::Value> values;
    values.reserve(state_.size());
    for (const Field& field : state_) values.push_back(totals[field]);
    return values;
  }

  // Gives the state as the handler leaves it.
  std::vector<ir::Value> run(const plan::Handler& handler, const Record& totals,
                             std::span<const Scalar> arguments,
                             std::span<const ir::Value> other) const {
    using enum plan::ExprKind;
    std::vector<ir::Value> state = values_of(totals);
    std::vector<ir::Value> locals(handler.locals.size());
    const auto leaf = [&](const plan::Expr& node) {
      return present(kFloat, node.kind == Argument ? arguments[node.index].value
                             : node.kind == Local  ? locals[node.index]
                             : node.kind == State  ? state[node.index]
                                                   : other[node.index]);
    };
    for (const plan::Statement& statement : handler.body) {
      (statement.kind == plan::StatementKind::SetLocal ? locals : state)[statement.index] =
          evaluate({totals.site, nullptr, leaf}, *statement.value).value;
    }
    return state;
  }

  const plan::UserAggregate& user_;
  Field count_ = lower::word_field("count");
  std::vector<Field> state_;
};

// Sums of the values' distances from a pivot, and of their squares. The pivot is the first of the
// values, so however far they are from zero, the squares are at most n times what is left of them.
// To merge 5, 7 with 10, 11, the sum 1 of the latter moves by 2 * (10 - 5) to 11, and the total
// is 13.
class PivotedMoments final : public Accumulator {
 public:
  PivotedMoments(size_t series, bool has_errors) : series_(series) {
    fields = {&count_};
    for (Series& each : series_) {
      fields.insert(fields.end(), {&each.pivot, &each.sum, &each.squares});
      if (has_errors) fields.push_back(&each.pivot_error);
    }
    if (series == 2) fields.push_back(&products_);
    can_take_zero = true;
  }

  void add(const Addition& row) const override {
    const Operands& operands = row.operands;
    const ir::Value zero = row.code().real(0);
    const ir::Value is_first = equal(row[count_], 0);
    std::vector<ir::Value> distances;
    for (const Series& each : series_) {
      const size_t index = distances.size();
      const ir::Value error = each.pivot_error.exists()
                                  ? operands.taken.pick(operands.errors[index], zero)
                                  : ir::Value();
      const ir::Value distance = distances.emplace_back(operands.taken.pick(
          from_pivot(row, each, is_first, operands.taken.pick(operands.values[index].value, zero),
                     error),
          zero));
      row.increase(each.sum, distance);
      row.increase(each.squares, distance * distance);
    }
    if (series_.size() == 2) row.increase(products_, distances[0] * distances[1]);
    row.increase(count_, operands.taken.pick(row.code().real(1), zero));
  }

  void merge(const Merging& totals) const override {
    const Record& theirs = totals.source;
    const ir::Value is_first = equal(totals[count_], 0);
    std::vector<ir::Value> gaps;
    std::vector<ir::Value> moved;
    for (const Series& each : series_) {
      const ir::Value error = each.pivot_error.exists() ? theirs[each.pivot_error] : ir::Value();
      const ir::Value gap =
          gaps.emplace_back(from_pivot(totals, each, is_first, theirs[each.pivot], error));
      const ir::Value sum = moved.emplace_back(theirs[each.sum] + theirs[count_] * gap);
      totals.increase(each.sum, sum);
      totals.increase(each.squares, theirs[each.squares] + gap * (theirs[each.sum] + sum));
    }
    if (series_.size() == 2) {
      totals.increase(products_,
                      theirs[products_] + (gaps[0] * moved[1] + gaps[1] * theirs[series_[0].sum]));
    }
    totals.increase(count_, theirs[count_]);
  }

  Scalar result(const Readout& totals) const override {
    const AggregateKind wanted = totals.aggregate.kind;
    const ir::Value count = totals[count_];
    const bool is_of_all = wanted == AggregateKind::VarPop || wanted == AggregateKind::StddevPop;
    const ir::Value freedom = is_of_all ? count : count - 1;
    const ir::Value is_null = freedom < 1;
    const auto root = [](ir::Value square) { return apply(ir::Math::Sqrt, square); };
    // An infinity or a NaN leaves its mark in a sum, and makes the result NaN.
    ir::Value sums = totals[series_[0].sum];
    if (series_.size() == 2) sums = sums + totals[series_[1].sum];
    const ir::Value poison = sums - sums;
    // A correlation needs three covariances, and divisions are what it costs.
    const ir::Value pairs = count * freedom;
    const auto by_pairs = [&](ir::Value spread) {
      return wanted == AggregateKind::Corr ? spread * (pairs.like(1) / pairs) : spread / pairs;
    };
    const auto covariance = [&](const Field& products, const Series& a, const Series& b) {
      const ir::Value spread = count * totals[products] - totals[a.sum] * totals[b.sum];
      const ir::Value overflows = (spread - spread).is_nan() & !poison.is_nan() & !is_null;
      const ir::Value value = unless_rare(totals.site, overflows, by_pairs(spread), [&] {
        const ir::Value sum = totals[products];
        const ir::Value rest = (sum - totals[a.sum] * (totals[b.sum] / count)) / freedom;
        const ir::Value endless =
            &a == &b ? totals.code().real(std::numeric_limits<double>::infinity()) : sum;
        return (sum - sum).is_nan().select(endless, rest);
      });
      // A variance is NaN by itself, as its squares are endless too.
      return &a == &b ? value : value + poison;
    };
    const auto variance = [&](const Series& of) {
      const ir::Value value = covariance(of.squares, of, of);
      return (value < 0).pick(value.like(0), value);
    };
    if (wanted == AggregateKind::Var || wanted == AggregateKind::VarPop)
      return {kFloat, is_null, variance(series_[0])};
    if (series_.size() == 1) return {kFloat, is_null, root(variance(series_[0]))};
    const ir::Value both = covariance(products_, series_[0], series_[1]);
    if (wanted == AggregateKind::Cov) return {kFloat, is_null, both};
    const ir::Value y = variance(series_[1]);
    if (wanted == AggregateKind::Slope)
      return {kFloat, is_null | (equal(y, 0) & !poison.is_nan()), both / y};
    const ir::Value x = variance(series_[0]);
    return {kFloat, is_null | equal(x, 0) | equal(y, 0),
            min(max(both / (root(x) * root(y)), totals.code().real(-1)), totals.code().real(1))};
  }

 private:
  struct Series {
    Field pivot = lower::word_field("pivot", kFloat);
    Field pivot_error = lower::word_field("pivot error", kFloat);  // What an exact number lost.
    Field sum = lower::word_field("sum", kFloat);
    Field squares = lower::word_field("squares", kFloat);
  };

  // The value becomes the pivot if there is none.
  static ir::Value from_pivot(const Record& totals, const Series& series, ir::Value is_first,
                              ir::Value value, ir::Value error) {
    const auto part = [&](const Field& pivot, ir::Value own) {
      totals.set(pivot, is_first.pick(own, totals[pivot]));
      return own - totals[pivot];
    };
    const ir::Value distance = part(series.pivot, value);
    return error.exists() ? distance + part(series.pivot_error, error) : distance;
  }

  Field count_ = lower::word_field("count", kFloat);
  std::vector<Series> series_;
  Field products_ = lower::word_field("products", kFloat);
};

}  // namespace

std::unique_ptr<Accumulator> make_refolded_accumulator(const Accumulator::Request& request) {
  using enum lower::AccumulatorKind;
  const plan::Aggregate& aggregate = request.aggregate;
  if (request.kind == Min || request.kind == Max) {
    return std::make_unique<BoundedExtreme>(request.kind == Max, aggregate.arguments[0]->type);
  }
  if (request.kind == User) return std::make_unique<PlainUser>(*aggregate.user);
  if (request.kind == ExactSum && aggregate.arguments[0]->type.kind != TypeKind::Decimal) {
    return std::make_unique<HalvedSum>(aggregate.arguments[0]->type);
  }
  if (request.kind != Moments && request.kind != Comoments) return nullptr;
  return std::make_unique<PivotedMoments>(aggregate.arguments.size(),
                                          !aggregate.rounding_errors.empty());
}

}  // namespace flowjit::codegen
