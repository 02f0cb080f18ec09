// One class for each accumulator. Snapshots know its fields by their names, which must not change.

#include "base/arithmetic.h"
#include "compiler/codegen/codegen.h"
#include "compiler/codegen/state/aggregation.h"
#include "compiler/codegen/state/container_view.h"
#include "compiler/codegen/values/handler.h"
#include "compiler/lower/never_null.h"
#include "runtime/state/collection.h"

namespace flowjit::codegen {
namespace {

using lower::Accumulator;
using lower::AccumulatorKind;
using plan::AggregateKind;
using state::Field;

Field float_field(std::string name) { return lower::word_field(std::move(name), kFloat); }

// Zero if the row is not taken.
ir::Value addend(const Addition& row) {
  const ir::Value value = row.operands.values[0].value;
  return row.operands.taken.select(value, value.like(0));
}

// For an accumulator whose first field is its count, and that can merge only if both have rows.
void merge_counted(const Accumulator& self, const Merging& totals,
                   const ir::Function::Body& merge_both) {
  const auto take_theirs = [&] {
    for (const Field* field : self.fields) {
      if (state::is_container(*field)) {
        ContainerView(totals.site, totals.totals, *field)
            .assign(ContainerView(totals.site, totals.source.totals, *field)
                        .packed(self.aggregate->span));
      } else {
        store(totals.site, totals.totals, *field, load(totals.source.totals, *field));
      }
    }
  };
  const Field& count = *self.fields[0];
  totals.code().when(differ(totals.source[count], 0),
                     [&] { totals.code().when(totals[count].is_zero(), take_theirs, merge_both); });
}

class Count final : public Accumulator {
 public:
  explicit Count(AccumulatorKind kind)
      : count_{kind == AccumulatorKind::Count       ? "count"
               : kind == AccumulatorKind::CountNull ? "nulls"
                                                    : "skipped"} {
    fields = {&count_};
    can_take_zero = true;
    takes_every_row = kind != AccumulatorKind::Count;
    // The optimizer may have found that a filter passes every row.
    if (takes_every_row) vital_fields = 0;
  }

  void add(const Addition& row) const override {
    const auto& [taken, passes, values, errors] = row.operands;
    row.increase(count_, kind == AccumulatorKind::Count       ? taken
                         : kind == AccumulatorKind::CountNull ? passes & !taken
                                                              : !passes);
  }
  void merge(const Merging& totals) const override {
    totals.increase(count_, totals.source[count_]);
  }
  Scalar result(const Readout& totals) const override { return present(kInt, totals[count_]); }

 private:
  Field count_;
};

// A word wider than its values.
class ExactSum final : public Accumulator {
 public:
  explicit ExactSum(Type type)
      : sum_{"sum",
             type.kind == TypeKind::Decimal ? state::Storage::ThreeWords : state::Storage::TwoWords,
             type} {
    fields = {&sum_};
    can_take_zero = true;
  }

  void add(const Addition& row) const override { row.increase(sum_, addend(row)); }
  void merge(const Merging& totals) const override { totals.increase(sum_, totals.source[sum_]); }
  Scalar result(const Readout& totals) const override {
    if (totals.aggregate.kind == AggregateKind::Avg) return average(totals);
    const ir::Value sum = totals[sum_];
    const ir::Value narrow = sum.to(kind_of(sum_.type));
    const bool is_decimal = sum_.type.kind == TypeKind::Decimal;
    const ir::Value fits = is_decimal ? fits_decimal(sum) : equal(narrow.to(sum.kind()), sum);
    reject_if({totals.site}, !(fits | totals.is_null), totals.aggregate.span,
              is_decimal ? "overflow: the sum has more than 38 digits; sum floats instead"
                         : kIntSumOverflow);
    return present(sum_.type, narrow);
  }

 private:
  Scalar average(const Readout& totals) const {
    using ir::Kind;
    ir::Function& code = totals.code();
    const ir::Value sum = totals[sum_];
    const ir::Value count = max(totals.count, code.word(1));
    if (sum_.type == kDuration) {
      return present(kDuration, floor_divide(sum, count.to(sum.kind())).to(Kind::Word));
    }
    const Int128 one = kPowersOfTen.at(sum_.type.scale);
    const ir::Value quotient = sum.to(Kind::Word).to(Kind::Float) /
                               (count.to(Kind::Float) * code.real(static_cast<double>(one)));
    // One division of exact floats rounds once.
    constexpr Int128 kExact = Int128{1} << 53;
    const ir::Value is_inexact =
        (sum > sum.like(kExact)) | (sum < sum.like(-kExact)) | (count > count.like(kExact / one));
    return present(kFloat, unless_rare(totals.site, is_inexact, quotient, [&] {
                     return exact_mean(totals.site, sum, count, sum_.type.scale);
                   }));
  }

  Field sum_;
};

class FloatSum final : public Accumulator {
 public:
  explicit FloatSum(bool is_compensated) {
    fields = {&sum_};
    if (is_compensated) fields.push_back(&error_);
    can_take_zero = true;
  }

  void add(const Addition& row) const override { add_to(row, addend(row)); }
  void merge(const Merging& totals) const override {
    add_to(totals, totals.source[sum_]);
    if (error_.exists()) totals.increase(error_, totals.source[error_]);
  }
  Scalar result(const Readout& totals) const override {
    ir::Value sum = totals[sum_];
    // Once the sum is infinite its error is NaN.
    if (error_.exists()) sum = totals[error_].is_nan().select(sum, sum + totals[error_]);
    const bool is_mean = totals.aggregate.kind == AggregateKind::Avg;
    return present(kFloat, is_mean ? sum / totals.count.to(ir::Kind::Float) : sum);
  }

 private:
  // Knuth's two-sum: the rounding error of each addition, exactly and without a branch.
  void add_to(const Record& totals, ir::Value value) const {
    const ir::Value old = totals[sum_];
    const ir::Value sum = old + value;
    totals.set(sum_, sum);
    if (!error_.exists()) return;
    const ir::Value added = sum - old;
    totals.increase(error_, (old - (sum - added)) + (value - added));
  }

  Field sum_ = float_field("sum");
  Field error_ = float_field("sum.error");
};

// Min and max.
class Extreme final : public Accumulator {
 public:
  Extreme(bool is_max, Type type)
      : is_max_(is_max), value_(Field::of(is_max ? "max" : "min", type)) {
    value_.meaning = Field::Meaning::Extreme;
    fields = {&value_};
  }

  void add(const Addition& row) const override { offer(row, row.operands.values[0]); }
  void merge(const Merging& totals) const override {
    const Scalar theirs = load(totals.source.totals, value_);
    totals.code().when(!theirs.null, [&] { offer(totals, theirs); });
  }
  Scalar result(const Readout& totals) const override {
    return detach(totals.site, load(totals.totals, value_));
  }

 private:
  void offer(const Record& totals, Scalar offered) const {
    offered.null = totals.code().bit(false);
    const Scalar held = load(totals.totals, value_);
    const Scalar& low = is_max_ ? held : offered;
    const Scalar& high = is_max_ ? offered : held;
    const ir::Value wins =
        held.null | (held.type == kFloat ? (low.value < high.value) | offered.value.is_nan()
                                         : is_less(low, high));
    // In a short window new extremes are too common for a branch to predict.
    if (!held.is_text()) offered.value = wins.select(offered.value, held.value);
    totals.code().when(held.is_text() ? wins : totals.code().bit(true),
                       [&] { store(totals.site, totals.totals, value_, offered); });
  }

  bool is_max_;
  Field value_;
};

// First and last pick a value by its row's time; arg_min and arg_max by another, then by arrival.
class Pick final : public Accumulator {
 public:
  Pick(const std::string& name, const std::vector<plan::ExprPtr>& arguments)
      : value_(Field::of(name, arguments[0]->type)),
        by_(lower::word_field(name + ".time", kTime)),
        arrival_{name + ".arrival"} {
    fields = {&value_, &by_};
    needs_time = arguments.size() == 1;
    needs_arrival = !needs_time;
    if (needs_time) return;
    by_ = Field::of(name + ".by", arguments[1]->type);
    by_.meaning = Field::Meaning::Extreme;
    fields.push_back(&arrival_);
  }

  void add(const Addition& row) const override {
    const std::vector<Scalar>& values = row.operands.values;
    offer(row, values[0], needs_time ? present(kTime, row.row.time) : values[1], row.row.arrival,
          /*may_be_older=*/false);
  }
  void merge(const Merging& totals) const override {
    const ir::Value source = totals.source.totals;
    const Scalar theirs = load(source, value_);
    totals.code().when(!theirs.null, [&] {
      offer(totals, theirs, load(source, by_),
            needs_arrival ? totals.source[arrival_] : ir::Value(), needs_arrival);
    });
  }
  Scalar result(const Readout& totals) const override {
    return detach(totals.site, load(totals.totals, value_));
  }

 private:
  void offer(const Record& totals, Scalar value, Scalar by, ir::Value arrival,
             bool may_be_older) const {
    value.null = by.null = totals.code().bit(false);
    const Scalar held = load(totals.totals, by_);
    ir::Value wins = kind == AccumulatorKind::Last     ? by.value >= held.value
                     : kind == AccumulatorKind::ArgMax ? is_less(held, by)
                                                       : is_less(by, held);
    if (may_be_older) wins = wins | (is_equal(by, held) & (arrival < totals[arrival_]));
    totals.code().when(load(totals.totals, value_).null | wins, [&] {
      store(totals.site, totals.totals, value_, value);
      store(totals.site, totals.totals, by_, by);
      if (needs_arrival) totals.set(arrival_, arrival);
    });
  }

  Field value_;
  Field by_;
  Field arrival_;
};

// Of one series for var and stddev, and of two for cov and corr.
class Moments final : public Accumulator {
 public:
  Moments(size_t series, bool counts_ticks)
      : count_{series == 1 ? "var.count" : "cov.count"}, series_(series) {
    fields = {&count_};
    for (size_t index = 0; index < series; ++index) {
      const auto field = [&](const std::string& name) {
        return float_field(series == 1 ? "var." + name
                                       : "cov." + name + (index == 0 ? "_x" : "_y"));
      };
      Series& each = series_[index] = {field("origin"), field("mean"), field("squares")};
      if (counts_ticks) {
        each.origin.meaning = each.mean.meaning = Field::Meaning::Ticks;
        each.squares.meaning = Field::Meaning::SquaredTicks;
      }
      fields.insert(fields.end(), {&each.origin, &each.mean, &each.squares});
    }
    if (series == 2) fields.push_back(&products_);
  }

  // Welford's update.
  void add(const Addition& row) const override {
    const ir::Value is_first = row[count_].is_zero();
    row.increase(count_, row.code().word(1));
    const ir::Value count = row[count_].to(ir::Kind::Float);
    std::vector<ir::Value> before;
    ir::Value after;
    for (const auto& [origin, mean, squares] : series_) {
      const size_t index = before.size();
      ir::Value value = row.operands.values[index].value;
      // Exact numbers are measured from the first, so that the mean has room for their last digits.
      const bool is_exact = !row.operands.errors.empty();
      if (is_exact) row.set(origin, is_first.select(value, row[origin]));
      value = value - row[origin];
      if (is_exact) value = value + row.operands.errors[index];
      before.push_back(value - row[mean]);
      row.increase(mean, before.back() / count);
      after = value - row[mean];
      row.increase(squares, before.back() * after);
    }
    if (series_.size() == 2) row.increase(products_, before[0] * after);
  }

  // Chan's formula.
  void merge(const Merging& totals) const override {
    merge_counted(*this, totals, [&] {
      const Record& theirs = totals.source;
      const ir::Value mine = totals[count_].to(ir::Kind::Float);
      totals.increase(count_, theirs[count_]);
      const ir::Value share =
          theirs[count_].to(ir::Kind::Float) / totals[count_].to(ir::Kind::Float);
      std::vector<ir::Value> gaps;
      for (const auto& [origin, mean, squares] : series_) {
        const ir::Value gap =
            gaps.emplace_back((theirs[mean] - totals[mean]) + (theirs[origin] - totals[origin]));
        totals.increase(mean, gap * share);
        totals.increase(squares, theirs[squares] + gap * gap * (mine * share));
      }
      if (gaps.size() == 2)
        totals.increase(products_, theirs[products_] + gaps[0] * gaps[1] * (mine * share));
    });
  }

  Scalar result(const Readout& totals) const override {
    const AggregateKind wanted = totals.aggregate.kind;
    const bool is_of_all = wanted == AggregateKind::VarPop || wanted == AggregateKind::StddevPop;
    const ir::Value freedom = (totals[count_] - (is_of_all ? 0 : 1)).to(ir::Kind::Float);
    const ir::Value is_null = freedom < 1;
    const auto root = [](ir::Value square) { return apply(ir::Math::Sqrt, square); };
    const ir::Value x = totals[series_[0].squares];
    if (wanted == AggregateKind::Var || wanted == AggregateKind::VarPop)
      return {kFloat, is_null, x / freedom};
    if (series_.size() == 1) return {kFloat, is_null, root(x / freedom)};
    // An infinity always makes its squares NaN, but the products only in some orders of rows.
    const ir::Value y = totals[series_[1].squares];
    const ir::Value both = x + y;
    if (wanted == AggregateKind::Cov)
      return {kFloat, is_null, both.is_nan().select(both, totals[products_] / freedom)};
    if (wanted == AggregateKind::Slope)
      return {kFloat, is_null | (equal(y, 0) & !both.is_nan()),
              both.is_nan().select(both, totals[products_] / y)};
    const ir::Value correlation = totals[products_] / (root(x) * root(y));
    const ir::Value is_constant = (equal(x, 0) | equal(y, 0)) & !both.is_nan();
    return {kFloat, is_null | is_constant,
            min(max(correlation, totals.code().real(-1)), totals.code().real(1))};
  }

 private:
  struct Series {
    Field origin;  // What the mean is measured from.
    Field mean;
    Field squares;
  };

  Field count_;
  std::vector<Series> series_;
  Field products_ = float_field("cov.products");
};

// An aggregate written in Flow.
class User final : public Accumulator {
 public:
  explicit User(const plan::UserAggregate& user) : user_(user), count_{user.name + ":count"} {
    const std::vector<bool> is_never_null = lower::never_null_state(user);
    for (size_t index = 0; index < user.state.size(); ++index) {
      Field& field = state_.emplace_back(lower::state_field(user.name, user.state[index]));
      if (is_never_null[index]) field.nullable = false;
    }
    fields = {&count_};
    for (Field& field : state_) fields.push_back(&field);
  }

  void add(const Addition& row) const override {
    row.increase(count_, row.code().word(1));
    run_handler({row.site, row.totals, state_, row.operands.values}, user_.on_element);
  }
  void merge(const Merging& totals) const override {
    merge_counted(*this, totals, [&] {
      totals.increase(count_, totals.source[count_]);
      run_handler({totals.site, totals.totals, state_, {}, totals.source.totals}, user_.on_merge);
    });
  }
  Scalar result(const Readout& totals) const override {
    const ir::Value has_rows = differ(totals[count_], 0) & !totals.is_null;
    const auto value = [&] {
      return evaluate(HandlerScope{totals.site, totals.totals, state_}, *user_.result);
    };
    if (const std::optional<ir::Label> redo = totals.site.unit().loop.redo) {
      totals.code().jump_if(!has_rows, *redo, ir::Odds::Rare);
      return value();
    }
    const ScalarVariable result(totals.code(), totals.aggregate.type);
    totals.code().when(has_rows, [&] { result.set(value()); }, ir::Odds::Usual);
    return result.get();
  }

 private:
  const plan::UserAggregate& user_;
  Field count_;
  std::vector<Field> state_;
};

// The values themselves, or a sketch of them, which the runtime keeps.
class Collected final : public Accumulator {
 public:
  Collected(const plan::Aggregate& aggregate, bool is_running) {
    const auto [kind, name] = form_of(aggregate.kind, is_running);
    auto spec = std::make_shared<state::CollectionSpec>(
        kind, lower::operand_field("value", aggregate.arguments[0]->type, aggregate.counts_ticks));
    spec->fraction = aggregate.parameter;
    spec->scale = aggregate.scale;
    spec->separator = aggregate.separator;
    spec->nanos_per_tick = aggregate.nanos_per_tick;
    values_ = {.name = name, .storage = state::Storage::Collection, .collection = std::move(spec)};
    fields = {&values_};
    needs_arrival = true;
    needs_time = kind == state::CollectionKind::List;
  }

  void add(const Addition& row) const override {
    const ir::Value spec = row.site.address(values_.collection.get());
    const ir::Value slot = address_of(row.totals, values_);
    const ir::Value value = spill_datum(row.operands.values[0]);
    needs_time
        ? row.site.call(primitives::collect_at, spec, slot, value, row.row.arrival, row.row.time)
        : row.site.call(primitives::collect, spec, slot, value, row.row.arrival);
  }
  void merge(const Merging& totals) const override {
    totals.site.call(primitives::absorb, address_of(totals.totals, values_),
                     address_of(totals.source.totals, values_));
  }
  Scalar result(const Readout& totals) const override {
    const plan::Aggregate& wanted = totals.aggregate;
    const ir::Value datum = totals.code().memory(sizeof(Datum));
    totals.site.call(primitives::summarize, totals.site.address(&wanted.span), totals[values_],
                     totals.code().real(wanted.parameter), datum);
    const Scalar result = load_datum(datum, wanted.type);
    if (!wanted.is_count()) return result;
    return present(kInt, result.null.select(totals.code().word(0), result.value));
  }

 private:
  static std::pair<state::CollectionKind, const char*> form_of(AggregateKind kind,
                                                               bool is_running) {
    using enum state::CollectionKind;
    switch (kind) {
      case AggregateKind::CountDistinct:
        return {Distinct, "distinct"};
      case AggregateKind::ApproxCountDistinct:
        return {Sketch, "sketch"};
      case AggregateKind::ApproxQuantile:
        return {Histogram, "histogram"};
      case AggregateKind::Mode:
      case AggregateKind::MostCommon:
        return {Frequencies, "distinct"};
      case AggregateKind::Rank:
        return {Ranks, "ranks"};
      case AggregateKind::StringAgg:
        return {Texts, "texts"};
      case AggregateKind::Collect:
        return {List, "list"};
      default:
        return {is_running ? SplitSample : Sample, "sample"};
    }
  }

  Field values_;
};

}  // namespace

std::unique_ptr<Accumulator> make_accumulator(const Accumulator::Request& request) {
  using Kind = AccumulatorKind;
  if (request.is_refolded) {
    if (std::unique_ptr<Accumulator> made = make_refolded_accumulator(request)) return made;
  }
  const auto& [kind, aggregate, is_running, is_refolded] = request;
  const std::vector<plan::ExprPtr>& arguments = aggregate.arguments;
  switch (kind) {
    case Kind::Count:
    case Kind::CountSkipped:
    case Kind::CountNull:
      return std::make_unique<Count>(kind);
    case Kind::ExactSum:
      return std::make_unique<ExactSum>(arguments[0]->type);
    case Kind::FloatSum:
    case Kind::CompensatedSum:
      return std::make_unique<FloatSum>(kind == Kind::CompensatedSum);
    case Kind::Min:
    case Kind::Max:
      return std::make_unique<Extreme>(kind == Kind::Max, arguments[0]->type);
    case Kind::First:
    case Kind::Last:
      return std::make_unique<Pick>(kind == Kind::First ? "first" : "last", arguments);
    case Kind::ArgMin:
    case Kind::ArgMax:
      return std::make_unique<Pick>(kind == Kind::ArgMin ? "arg_min" : "arg_max", arguments);
    case Kind::Moments:
    case Kind::Comoments:
      return std::make_unique<Moments>(arguments.size(), aggregate.counts_ticks);
    case Kind::User:
      return std::make_unique<User>(*aggregate.user);
    case Kind::Collection:
      break;
  }
  return std::make_unique<Collected>(aggregate, is_running);
}

}  // namespace flowjit::codegen
