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
    const ir::Value is_null = count < 2;
    const auto root = [](ir::Value square) { return apply(ir::Math::Sqrt, square); };
    // An infinity or a NaN leaves its mark in a sum, and makes the result NaN.
    ir::Value sums = totals[series_[0].sum];
    if (series_.size() == 2) sums = sums + totals[series_[1].sum];
    const ir::Value poison = sums - sums;
    const auto covariance = [&](const Field& products, const Series& a, const Series& b) {
      const ir::Value spread = count * totals[products] - totals[a.sum] * totals[b.sum];
      const ir::Value overflows = (spread - spread).is_nan() & !poison.is_nan() & !is_null;
      return poison + unless_rare(totals.site, overflows, spread / (count * (count - 1)), [&] {
               const ir::Value sum = totals[products];
               const ir::Value rest = (sum - totals[a.sum] * (totals[b.sum] / count)) / (count - 1);
               const ir::Value endless =
                   &a == &b ? totals.code().real(std::numeric_limits<double>::infinity()) : sum;
               return (sum - sum).is_nan().select(endless, rest);
             });
    };
    const auto variance = [&](const Series& of) {
      const ir::Value value = covariance(of.squares, of, of);
      return (value < 0).pick(value.like(0), value);
    };
    if (wanted == AggregateKind::Var) return {kFloat, is_null, variance(series_[0])};
    if (wanted == AggregateKind::Stddev) return {kFloat, is_null, root(variance(series_[0]))};
    const ir::Value both = covariance(products_, series_[0], series_[1]);
    if (wanted == AggregateKind::Cov) return {kFloat, is_null, both};
    const ir::Value x = variance(series_[0]);
    const ir::Value y = variance(series_[1]);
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
  if (request.kind != Moments && request.kind != Comoments) return nullptr;
  return std::make_unique<PivotedMoments>(aggregate.arguments.size(),
                                          !aggregate.rounding_errors.empty());
}

}  // namespace flowjit::codegen
