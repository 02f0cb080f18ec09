#include "compiler/interpret/aggregate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "base/arithmetic.h"
#include "runtime/nested/parts.h"
#include "runtime/scalars/decimal.h"
#include "runtime/scalars/quotient.h"
#include "runtime/scalars/sketches.h"

namespace flowjit::interpret {
namespace {

using plan::AggregateKind;
using Wide = long double;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// A row that an aggregate takes.
struct Sample {
  int64_t time;
  std::span<const Value> arguments;
  std::span<const Value> rounding_errors;

  const Value& value() const { return arguments[0]; }
};
using Samples = std::span<const Sample>;

bool has_nan(Samples samples) {
  return std::ranges::any_of(samples, [](const Sample& sample) {
    return sample.value().type() == kFloat && std::isnan(real(sample.value()));
  });
}

// Neumaier's compensated sum.
double float_sum(Samples samples) {
  Wide sum = 0;
  Wide lost = 0;
  for (const Sample& sample : samples) {
    const Wide value = real(sample.value());
    const Wide next = sum + value;
    lost += std::abs(sum) >= std::abs(value) ? (sum - next) + value : (value - next) + sum;
    sum = next;
  }
  return static_cast<double>(std::isfinite(sum) ? sum + lost : sum);
}

WideSum exact_sum(Samples samples) {
  WideSum sum;
  for (const Sample& sample : samples) {
    const Value& value = sample.value();
    const Int128 term =
        value.type().kind == TypeKind::Decimal ? value.datum().decimal : integer(value);
    if (__builtin_add_overflow(sum.low, term, &sum.low)) sum.wraps += term < 0 ? -1 : 1;
  }
  return sum;
}

Value sum(Samples samples, Span span) {
  const Type type = samples[0].value().type();
  if (type == kFloat) return make_float(float_sum(samples));
  const auto [total, wraps] = exact_sum(samples);
  if (type.kind == TypeKind::Decimal) {
    if (wraps == 0 && fits_decimal(total)) return Value(type, Datum::of_decimal(total));
  } else if (total == static_cast<int64_t>(total)) {
    return make_integer(type, static_cast<int64_t>(total));
  }
  throw Failure(fmt::format("overflow: the sum does not fit the type {}", type_name(type)), span);
}

Value average(Samples samples) {
  const Type type = samples[0].value().type();
  const auto count = static_cast<int64_t>(samples.size());
  if (type == kFloat) return make_float(float_sum(samples) / static_cast<double>(count));
  const auto [low, wraps] = exact_sum(samples);
  if (type == kDuration) {
    return make_integer(type, static_cast<int64_t>(floor_div<Int128>(low, count)));
  }
  return make_float(nearest_quotient({low, wraps}, count, -type.scale));
}

// The first sample whose argument `by` is least (`sign` -1) or greatest (1).
const Value& extreme(Samples samples, size_t by, int sign) {
  const Sample* best = samples.data();
  for (const Sample& sample : samples) {
    const int order = compare(sample.arguments[by], best->arguments[by]);
    if (sign < 0 ? order < 0 : order > 0) best = &sample;
  }
  return best->value();
}

Value min_or_max(Samples samples, int sign) {
  return has_nan(samples) ? make_float(kNan) : extreme(samples, 0, sign);
}

const Value& last(Samples samples) {
  const Sample* latest = samples.data();
  for (const Sample& sample : samples) {
    if (sample.time >= latest->time) latest = &sample;
  }
  return latest->value();
}

// Measured from the first value, so that constant values give exact zeros.
std::vector<Wide> deviations(Samples samples, size_t argument) {
  std::vector<Wide> values;
  Wide total = 0;
  for (const Sample& sample : samples) {
    values.push_back(Wide(real(sample.arguments[argument])) - real(samples[0].arguments[argument]));
    if (!sample.rounding_errors.empty()) {
      values.back() +=
          Wide(real(sample.rounding_errors[argument])) - real(samples[0].rounding_errors[argument]);
    }
    total += values.back();
  }
  for (Wide& value : values) value -= total / Wide(values.size());
  return values;
}

Wide covariance(Samples samples, size_t first, size_t second, size_t lost = 1) {
  const std::vector<Wide> a = deviations(samples, first);
  const std::vector<Wide> b = deviations(samples, second);
  Wide total = 0;
  for (size_t index = 0; index < a.size(); ++index) total += a[index] * b[index];
  return total / Wide(a.size() - lost);
}

Value spread(AggregateKind kind, Samples samples) {
  const size_t lost = kind == AggregateKind::VarPop || kind == AggregateKind::StddevPop ? 0 : 1;
  if (samples.size() <= lost) return Value(kFloat);
  Wide result = covariance(samples, 0, samples[0].arguments.size() - 1, lost);
  if (kind == AggregateKind::Stddev || kind == AggregateKind::StddevPop) result = std::sqrt(result);
  if (kind == AggregateKind::Slope && !std::isnan(result)) {
    const Wide variance = covariance(samples, 1, 1);
    if (variance == 0) return Value(kFloat);
    result /= variance;
  }
  if (kind == AggregateKind::Corr && !std::isnan(result)) {
    const Wide scale = std::sqrt(covariance(samples, 0, 0) * covariance(samples, 1, 1));
    if (scale == 0) return Value(kFloat);
    result /= scale;
  }
  return make_float(static_cast<double>(result));
}

double quantile(Samples samples, const plan::Aggregate& aggregate) {
  if (has_nan(samples)) return kNan;
  std::vector<double> values;
  for (const Sample& sample : samples) values.push_back(real(sample.value()));
  if (aggregate.kind == AggregateKind::ApproxQuantile)
    std::ranges::transform(values, values.begin(), sketch_bucket);
  std::ranges::sort(values);
  const double position = aggregate.parameter * static_cast<double>(values.size() - 1);
  const Wide below = values[static_cast<size_t>(std::floor(position))];
  const Wide above = values[static_cast<size_t>(std::ceil(position))];
  const Wide weight = position - std::floor(position);
  const auto exact = between_decimals(static_cast<double>(below), static_cast<double>(above),
                                      static_cast<double>(weight), aggregate.scale);
  if (exact) return *exact;
  return static_cast<double>(below == above ? below : below * (1 - weight) + above * weight);
}

int64_t count_distinct(Samples samples) {
  std::set<Key, KeyOrder> seen;
  for (const Sample& sample : samples)
    seen.emplace(sample.arguments.begin(), sample.arguments.end());
  return static_cast<int64_t>(seen.size());
}

int64_t approx_count_distinct(Samples samples, const plan::Aggregate& aggregate) {
  HyperLogLog sketch;
  for (const Sample& sample : samples)
    sketch.add(
        sketch_hash(sample.value().type(), sample.value().datum(), aggregate.nanos_per_tick));
  return sketch.estimate();
}

double rank_of_last(Samples samples) {
  if (has_nan(samples)) return kNan;
  double rank = 0.5;
  for (const Sample& sample : samples) {
    const int order = compare(sample.value(), samples.back().value());
    rank += order < 0 ? 1 : order == 0 ? 0.5 : 0;
  }
  return rank;
}

std::vector<Value> by_frequency(Samples samples) {
  std::map<Key, size_t, KeyOrder> times;
  for (const Sample& sample : samples) ++times[key_of({{sample.value()}}, std::array{0U})];
  std::vector<std::pair<Key, size_t>> counted(times.begin(), times.end());
  std::ranges::stable_sort(counted, std::greater(), &std::pair<Key, size_t>::second);
  std::vector<Value> values;
  values.reserve(counted.size());
  for (const auto& [key, count] : counted) values.push_back(key[0]);
  return values;
}

Value joined(Samples samples, const plan::Aggregate& aggregate) {
  std::string text(samples[0].value().datum().text.view());
  for (const Sample& sample : samples.subspan(1)) {
    text.append(aggregate.separator).append(sample.value().datum().text.view());
    if (text.size() > kMaxText) {
      throw Failure(fmt::format("string_agg gives more than {} MiB of text", kMaxText >> 20),
                    aggregate.span);
    }
  }
  return Value(kString, Datum::of_text(text));
}

Value list_of(std::span<const Value> values, const plan::Aggregate& aggregate) {
  PartsWriter out;
  const PartsWriter::Open list = out.open();
  for (const Value& value : values) {
    out.add(value.type(), value.datum());
    if (out.size() > kMaxValueBytes) {
      throw Failure(fmt::format("this gives a list of more than {} MiB", kMaxValueBytes >> 20),
                    aggregate.span);
    }
  }
  return Value(aggregate.type, Datum::of_text(out.close(list).view()));
}

Value collected(Samples samples, const plan::Aggregate& aggregate) {
  std::vector<Sample> in_order(samples.begin(), samples.end());
  std::ranges::stable_sort(in_order, {}, &Sample::time);
  std::vector<Value> values;
  values.reserve(in_order.size());
  for (const Sample& sample : in_order) values.push_back(sample.value());
  return list_of(values, aggregate);
}

Value most_common(Samples samples, const plan::Aggregate& aggregate) {
  std::vector<Value> values = by_frequency(samples);
  values.resize(std::min(values.size(), static_cast<size_t>(aggregate.parameter)));
  return list_of(values, aggregate);
}

Value user_aggregate(const plan::UserAggregate& user, Samples samples) {
  std::vector<Value> state = initial_state(user.state);
  for (const Sample& sample : samples) {
    run_handler(user.on_element, {.arguments = sample.arguments, .state = state});
  }
  return evaluate(*user.result, Scope{.state = state});
}

Value aggregate(const plan::Aggregate& aggregate, Samples samples) {
  switch (aggregate.kind) {
    case AggregateKind::Count:
      return make_integer(kInt, static_cast<int64_t>(samples.size()));
    case AggregateKind::CountDistinct:
      return make_integer(kInt, count_distinct(samples));
    case AggregateKind::Sum:
      return sum(samples, aggregate.span);
    case AggregateKind::Avg:
      return average(samples);
    case AggregateKind::Min:
    case AggregateKind::All:
      return min_or_max(samples, -1);
    case AggregateKind::Max:
    case AggregateKind::Any:
      return min_or_max(samples, 1);
    case AggregateKind::First:
      return std::ranges::min_element(samples, {}, &Sample::time)->value();
    case AggregateKind::Last:
      return last(samples);
    case AggregateKind::ArgMin:
      return extreme(samples, 1, -1);
    case AggregateKind::ArgMax:
      return extreme(samples, 1, 1);
    case AggregateKind::Var:
    case AggregateKind::Stddev:
    case AggregateKind::Cov:
    case AggregateKind::Corr:
    case AggregateKind::VarPop:
    case AggregateKind::StddevPop:
    case AggregateKind::Slope:
      return spread(aggregate.kind, samples);
    case AggregateKind::Quantile:
    case AggregateKind::ApproxQuantile:
      return make_float(quantile(samples, aggregate));
    case AggregateKind::ApproxCountDistinct:
      return make_integer(kInt, approx_count_distinct(samples, aggregate));
    case AggregateKind::Mode:
      return by_frequency(samples)[0];
    case AggregateKind::MostCommon:
      return most_common(samples, aggregate);
    case AggregateKind::Rank:
      return make_float(rank_of_last(samples));
    case AggregateKind::StringAgg:
      return joined(samples, aggregate);
    case AggregateKind::Collect:
      return collected(samples, aggregate);
    case AggregateKind::User:
      return user_aggregate(*aggregate.user, samples);
  }
  throw std::logic_error("the interpreter met an unknown aggregate");
}

}  // namespace

Contribution::Part part_of(const plan::Aggregate& aggregate, const Scope& scope) {
  if (aggregate.filter && !is_true(evaluate(*aggregate.filter, scope)))
    return {.is_filtered = true};
  std::vector<Value> arguments = evaluate_all(aggregate.arguments, scope);
  if (std::ranges::any_of(arguments, &Value::is_null)) return {};
  return {false, std::move(arguments), evaluate_all(aggregate.rounding_errors, scope)};
}

Contribution contribution_of(std::span<const plan::Aggregate> aggregates, const Row& row) {
  Contribution contribution{.time = row.time};
  for (const plan::Aggregate& aggregate : aggregates)
    contribution.parts.push_back(part_of(aggregate, {.row = &row}));
  return contribution;
}

std::vector<Value> aggregate_all(std::span<const plan::Aggregate> aggregates,
                                 std::span<const Contribution* const> rows, int64_t min_rows) {
  std::vector<Value> results;
  for (size_t index = 0; index < aggregates.size(); ++index) {
    std::vector<Sample> samples;
    int64_t filtered = 0;
    for (const Contribution* row : rows) {
      const Contribution::Part& part = row->parts[index];
      if (part.arguments) samples.push_back({row->time, *part.arguments, part.rounding_errors});
      filtered += part.is_filtered ? 1 : 0;
    }
    const plan::Aggregate& each = aggregates[index];

    const bool enough = !samples.empty() && std::ssize(samples) + filtered >= min_rows;
    results.push_back(each.is_count() || enough ? aggregate(each, samples) : Value(each.type));
  }
  return results;
}

Value merge_state(const plan::StateVariable& variable, std::span<const Value> values, Span span) {
  std::vector<Sample> samples;
  for (const Value& value : values) {
    if (!value.is_null()) samples.push_back({0, {&value, 1}});
  }
  if (samples.empty()) return Value(variable.type);
  if (variable.merge == plan::MergeRule::Sum) return sum(samples, span);
  return min_or_max(samples, variable.merge == plan::MergeRule::Min ? -1 : 1);
}

}  // namespace flowjit::interpret
