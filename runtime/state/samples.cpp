#include "runtime/state/samples.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "base/downcast.h"
#include "runtime/scalars/decimal.h"

namespace flowjit::state {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

// Adding zero turns -0.0 into 0.0, so that the order of equal values cannot show.
double plain(double value) { return value + 0.0; }

void visit_floats(std::span<const double> values, const Collection::Visit& visit) {
  for (const double& value : values) visit(reinterpret_cast<const std::byte*>(&value));
}

// Moves those that pass to the front, and gives their end. No branch could foresee which do.
template <typename Test>
double* partition_without_branches(double* first, double* last, Test passes) {
  for (double* next = first; next != last; ++next) {
    const double value = std::exchange(*next, *first);
    *first = value;
    first += passes(value) ? 1 : 0;
  }
  return first;
}

// As std::nth_element, which it leaves short or hostile ranges to.
void quickselect(double* first, double* nth, double* last) {
  constexpr ptrdiff_t kShort = 8;
  for (int tries = 2 * std::bit_width(static_cast<size_t>(last - first));
       last - first > kShort && tries > 0; --tries) {
    const double middle = first[(last - first) / 2];
    const double pivot =
        std::max(std::min(*first, middle), std::min(std::max(*first, middle), last[-1]));
    double* const cut =
        partition_without_branches(first, last, [pivot](double value) { return value < pivot; });
    if (nth < cut) {
      last = cut;
    } else if (cut != first) {
      first = cut;
    } else {
      first =
          partition_without_branches(first, last, [pivot](double value) { return value <= pivot; });
      if (nth < first) return;
    }
  }
  std::nth_element(first, nth, last);
}

void push_to_heap(std::vector<double>& heap, double value) {
  heap.push_back(value);
  std::ranges::push_heap(heap);
}

void move_top(std::vector<double>& from, std::vector<double>& to) {
  std::ranges::pop_heap(from);
  push_to_heap(to, -from.back());
  from.pop_back();
}

}  // namespace

QuantileRank::QuantileRank(size_t count, double fraction) {
  const double position = fraction * static_cast<double>(static_cast<int64_t>(count - 1));
  index = static_cast<int64_t>(position);
  weight = position - static_cast<double>(static_cast<int64_t>(index));
}

Datum QuantileRank::between(double low, double high, int scale) const {
  if (weight == 0 || low == high) return Datum::of_float(low);
  if (const auto exact = scale != 0 ? between_decimals(low, high, weight, scale) : std::nullopt)
    return Datum::of_float(*exact);
  return Datum::of_float(std::isfinite(high - low) ? low + (high - low) * weight
                                                   : low * (1 - weight) + high * weight);
}

void Numbers::absorb(Collection& other) { add_all(downcast<ValueCollection>(other)); }

void Sample::add(const Datum& value, int64_t /*arrival*/) {
  if (std::isnan(value.real)) {
    ++nans_;
  } else if (!ranked_) {
    if (values_.size() == values_.capacity()) {
      const size_t room = std::max<size_t>(values_.size() * 3 / 2, 8);
      weigh(sizeof *this + 2 * values_.size() * sizeof(double));  // While they are copied.
      values_.reserve(room);
      weigh(sizeof *this + room * sizeof(double));
    }
    values_.push_back(plain(value.real));
    selected_ = 0;
  } else {
    leaving_ ? ranked_->replace(*std::exchange(leaving_, {}), plain(value.real))
             : ranked_->insert(plain(value.real));
    weigh(sizeof *this + sizeof *ranked_ + ranked_->bytes());
  }
}

void Sample::remove(const Datum& value) {
  if (std::isnan(value.real)) {
    --nans_;
    return;
  }
  if (!ranked_) put_in_order();
  settle();
  leaving_ = value.real;
}

void Sample::put_in_order() {
  std::ranges::sort(values_);
  ranked_ = std::make_unique<RankedFloats>(values_);
  values_ = std::vector<double>();
  weigh(sizeof *this + sizeof *ranked_ + ranked_->bytes());
}

void Sample::settle() const {
  if (leaving_) ranked_->erase(*std::exchange(leaving_, {}));
}

std::pair<double, double> Sample::select(size_t rank, bool needs_next) {
  double* const first = values_.data();
  double* const last = first + values_.size();
  quickselect(rank >= selected_ ? first + selected_ : first, first + rank,
              rank >= selected_ ? last : first + selected_);
  selected_ = rank;
  return {first[rank], needs_next ? *std::min_element(first + rank + 1, last) : first[rank]};
}

Datum Sample::result(double fraction, Scratch& /*scratch*/) {
  constexpr size_t kReadsBeforeSorting = 8;
  if (nans_ != 0) return Datum::of_float(kNotANumber);
  if (!ranked_ && ++reads_ > kReadsBeforeSorting) put_in_order();
  const size_t count = size();
  if (count == 0) return {};
  const QuantileRank rank(count, fraction);
  const auto [low, high] = ranked_ ? ranked_->at(rank.index) : select(rank.index, rank.weight != 0);
  return rank.between(low, high, spec_.scale);
}

size_t Sample::size() const {
  settle();
  return nans_ + (ranked_ ? ranked_->size() : values_.size());
}

void Sample::for_each(const Visit& visit) const {
  settle();
  visit_floats(std::vector(nans_, kNotANumber), visit);
  visit_floats(values_, visit);
  if (ranked_)
    ranked_->for_each([&](std::span<const double> values) { visit_floats(values, visit); });
}

void SplitSample::add(const Datum& value, int64_t /*arrival*/) {
  if (std::isnan(value.real)) {
    ++nans_;
  } else if (!low_.empty() && value.real <= low_.front()) {
    push_to_heap(low_, value.real);
  } else {
    push_to_heap(high_, -value.real);
  }
  weigh(sizeof *this + (low_.capacity() + high_.capacity()) * sizeof(double));
}

Datum SplitSample::result(double /*fraction*/, Scratch& /*scratch*/) {
  if (nans_ != 0) return Datum::of_float(kNotANumber);
  if (size() == 0) return {};
  const QuantileRank rank(size(), spec_.fraction);
  while (low_.size() > rank.index + 1) move_top(low_, high_);
  while (low_.size() < rank.index + 1) move_top(high_, low_);
  return rank.between(plain(low_.front()), high_.empty() ? 0 : plain(-high_.front()), spec_.scale);
}

void SplitSample::for_each(const Visit& visit) const {
  visit_floats(std::vector(nans_, kNotANumber), visit);
  std::vector<double> values = low_;
  for (const double negated : high_) values.push_back(-negated);
  std::ranges::sort(values);
  visit_floats(values, visit);
}

void Ranks::add(const Datum& value, int64_t /*arrival*/) {
  if (std::isnan(value.real)) {
    ++nans_;
    return;
  }
  ranked_.insert(last_ = plain(value.real));
  weigh(sizeof *this + ranked_.bytes());
}

void Ranks::remove(const Datum& value) {
  std::isnan(value.real) ? void(--nans_) : ranked_.erase(value.real);
}

Datum Ranks::result(double /*parameter*/, Scratch& /*scratch*/) {
  if (nans_ != 0) return Datum::of_float(kNotANumber);
  if (ranked_.size() == 0) return {};
  const auto [below, equal] = ranked_.count_around(last_);
  return Datum::of_float(static_cast<double>(2 * below + equal + 1) / 2);
}

void Ranks::for_each(const Visit& visit) const {
  std::vector<double> values(nans_, kNotANumber);
  ranked_.for_each(
      [&](std::span<const double> leaf) { values.insert(values.end(), leaf.begin(), leaf.end()); });
  if (ranked_.size() != 0) std::iter_swap(std::ranges::find(values, last_), values.end() - 1);
  visit_floats(values, visit);
}

}  // namespace flowjit::state
