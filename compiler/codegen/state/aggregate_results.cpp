#include "base/arithmetic.h"
#include "compiler/codegen/state/accumulators.h"
#include "compiler/codegen/state/records.h"
#include "compiler/codegen/values/handler.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;
using lower::AccumulatorKind;
using plan::AggregateKind;

class ResultWriter {
 public:
  ResultWriter(const Site& site, const Totals& totals, const lower::Reading& reading,
               ir::Value rows)
      : site_(site),
        code_(site.code()),
        aggregate_(*reading.aggregate),
        accumulator_(site.stage().aggregation.accumulators[reading.accumulator]),
        record_(totals[static_cast<size_t>(accumulator_.group)]),
        too_few_(code_.bit(false)) {
    if (!reading.count) return;
    const lower::Aggregation& aggregation = site.stage().aggregation;
    count_ = load_raw(totals[0], aggregation.accumulators[*reading.count].fields[0]);
    if (!reading.others) {
      too_few_ = count_ < std::max<int64_t>(aggregation.min_rows, 1);
      return;
    }
    const lower::Accumulator& tally = aggregation.accumulators[*reading.others];
    const ir::Value others = load_raw(totals[0], tally.fields[0]);
    const ir::Value counted =
        tally.kind == AccumulatorKind::CountNull ? rows - others : count_ + others;
    too_few_ = count_.is_zero() | (counted < aggregation.min_rows);
  }

  Scalar write() const {
    Scalar result = value();
    result.null = result.null | too_few_;
    return result;
  }

 private:
  ir::Value get(size_t field) const { return load_raw(record_, accumulator_.fields[field]); }

  Scalar value() const {
    switch (accumulator_.kind) {
      case AccumulatorKind::Count:
        return present(kInt, get(0));
      case AccumulatorKind::ExactSum:
        return aggregate_.kind == AggregateKind::Sum ? exact_sum() : exact_average();
      case AccumulatorKind::FloatSum:
      case AccumulatorKind::CompensatedSum:
        return present(kFloat, aggregate_.kind == AggregateKind::Sum
                                   ? float_sum()
                                   : float_sum() / count_.to(Kind::Float));
      case AccumulatorKind::Moments:
      case AccumulatorKind::Comoments:
        return moment();
      case AccumulatorKind::User:
        return user_result();
      case AccumulatorKind::Collection:
        return summary();
      default:
        return detach(site_, load(record_, accumulator_.fields[0]));
    }
  }

  ir::Value float_sum() const {
    if (accumulator_.kind == AccumulatorKind::FloatSum) return get(0);
    // Once the sum is infinite its error is NaN.
    return get(1).is_nan().select(get(0), get(0) + get(1));
  }

  Scalar exact_sum() const {
    const ir::Value sum = get(0);
    const ir::Value narrow = sum.to(kind_of(aggregate_.type));
    const bool is_decimal = aggregate_.type.kind == TypeKind::Decimal;
    const ir::Value fits = is_decimal ? fits_decimal(sum) : equal(narrow.to(sum.kind()), sum);
    reject_if({site_}, !(fits | too_few_), aggregate_.span,
              is_decimal
                  ? "overflow: the sum has more than 38 digits; sum floats instead"
                  : "overflow: the sum does not fit in 64 bits; sum decimals or floats instead");
    return present(aggregate_.type, narrow);
  }

  Scalar exact_average() const {
    const ir::Value sum = get(0);
    const ir::Value count = max(count_, code_.word(1));
    if (aggregate_.type == kDuration) {
      return present(kDuration, floor_divide(sum, count.to(sum.kind())).to(Kind::Word));
    }
    const int scale = accumulator_.fields[0].type.scale;
    const Int128 one = kPowersOfTen.at(scale);
    const ir::Variable mean =
        code_.variable(sum.to(Kind::Word).to(Kind::Float) /
                       (count.to(Kind::Float) * code_.real(static_cast<double>(one))));
    // One division of exact floats rounds once.
    constexpr Int128 kExact = Int128{1} << 53;
    code_.when(
        (sum > sum.like(kExact)) | (sum < sum.like(-kExact)) | (count > count.like(kExact / one)),
        [&] {
          const ir::Value words = code_.memory(3 * sizeof(int64_t));
          words.store(sum.to(Kind::ThreeWords));
          mean.set(site_.call(primitives::exact_mean, words, count, code_.word(scale)));
        },
        ir::Odds::Rare);
    return present(kFloat, mean.get());
  }

  Scalar moment() const {
    const ir::Value freedom = (get(0) - 1).to(Kind::Float);
    const ir::Value is_null = get(0) < 2;
    const auto root = [](ir::Value square) { return apply(ir::Math::Sqrt, square); };
    if (aggregate_.kind == AggregateKind::Var) return {kFloat, is_null, get(2) / freedom};
    if (aggregate_.kind == AggregateKind::Stddev) return {kFloat, is_null, root(get(2) / freedom)};
    // An infinity always makes its squares NaN, but the products only in some orders of rows.
    const ir::Value squares = get(2) + get(4);
    if (aggregate_.kind == AggregateKind::Cov) {
      return {kFloat, is_null, squares.is_nan().select(squares, get(5) / freedom)};
    }
    const ir::Value correlation = get(5) / (root(get(2)) * root(get(4)));
    const ir::Value is_constant = (equal(get(2), 0) | equal(get(4), 0)) & !squares.is_nan();
    return {kFloat, is_null | is_constant, min(max(correlation, code_.real(-1)), code_.real(1))};
  }

  Scalar user_result() const {
    const ScalarVariable result(code_, aggregate_.type);
    const HandlerScope scope{site_, record_, std::span(accumulator_.fields).subspan(1)};
    code_.when(differ(get(0), 0) & !too_few_,
               [&] { result.set(evaluate(scope, *aggregate_.user->result)); });
    return result.get();
  }

  Scalar summary() const {
    const ir::Value datum = code_.memory(sizeof(Datum));
    site_.call(primitives::summarize, site_.address(&aggregate_.span), get(0),
               code_.real(aggregate_.fraction), datum);
    const Scalar result = load_datum(datum, aggregate_.type);
    if (aggregate_.kind != AggregateKind::CountDistinct) return result;
    return present(kInt, result.null.select(code_.word(0), result.value));
  }

  const Site& site_;
  ir::Function& code_;
  const plan::Aggregate& aggregate_;
  const lower::Accumulator& accumulator_;
  ir::Value record_;
  ir::Value count_;
  ir::Value too_few_;
};

}  // namespace

std::vector<Scalar> read_aggregates(const Site& site, const Totals& totals, ir::Value rows) {
  std::vector<Scalar> values;
  for (const lower::Reading& reading : site.stage().aggregation.readings) {
    values.push_back(ResultWriter(site, totals, reading, rows).write());
  }
  return values;
}

ir::Value holds_flushed_row(const Site& site, ir::Value totals) {
  const lower::Aggregation& aggregation = site.stage().aggregation;
  if (!aggregation.flushed) return site.code().bit(false);
  return load(totals, aggregation.accumulators[*aggregation.flushed].fields[0]).holds();
}

}  // namespace flowjit::codegen
