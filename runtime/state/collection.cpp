#include "runtime/state/collection.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <functional>
#include <iterator>
#include <limits>
#include <stdexcept>

#include "base/downcast.h"
#include "runtime/scalars/decimal.h"
#include "runtime/state/distinct_values.h"
#include "runtime/state/erasable_heap.h"

namespace flowjit::state {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// Where a quantile falls among `count` sorted values: `weight` of the way from `index` to the next.
struct Rank {
  Rank(size_t count, double fraction) {
    const double position = fraction * static_cast<double>(count - 1);
    index = static_cast<size_t>(position);
    weight = position - static_cast<double>(index);
  }

  double between(double low, double high, int scale) const {
    if (low == high) return low;
    if (const auto exact = between_decimals(low, high, weight, scale)) return *exact;
    if (std::isfinite(high - low)) return low + (high - low) * weight;
    return low * (1 - weight) + high * weight;
  }

  size_t index;
  double weight;
};

// Floats of which only the order matters, so that both kinds are saved alike.
class Numbers : public ValueCollection {
 public:
  using ValueCollection::ValueCollection;

  void absorb(Collection& other) override {
    other.for_each([&](const std::byte* item) { add(spec_.value.read(item), 0); });
  }
  void adopt(std::byte* item) override { add(spec_.value.read(item), 0); }

 protected:
  static void visit_each(std::span<const double> values, const Visit& visit) {
    for (const double& value : values) visit(reinterpret_cast<const std::byte*>(&value));
  }
  // Adding zero turns -0.0 into 0.0, so that the order of equal values cannot show.
  static double plain(const Datum& value) { return value.real + 0.0; }
};

class Sample final : public Numbers {
 public:
  using Numbers::Numbers;

  void add(const Datum& value, int64_t /*arrival*/) override {
    values_.push_back(plain(value));
    weigh(sizeof *this + values_.capacity() * sizeof(double));
  }
  void remove(const Datum& value) override {
    values_.erase(std::ranges::find_if(
        values_, [&](double held) { return compare(kFloat, Datum::of_float(held), value) == 0; }));
  }
  Datum result(double fraction, Scratch& /*scratch*/) override {
    if (values_.empty()) return {};
    if (std::ranges::any_of(values_, [](double value) { return std::isnan(value); })) {
      return Datum::of_float(kNaN);
    }
    const Rank rank(values_.size(), fraction);
    const auto low = values_.begin() + static_cast<ptrdiff_t>(rank.index);
    std::nth_element(values_.begin(), low, values_.end());
    if (rank.weight == 0) return Datum::of_float(*low);
    return Datum::of_float(
        rank.between(*low, *std::min_element(low + 1, values_.end()), spec_.scale));
  }

  size_t size() const override { return values_.size(); }
  void for_each(const Visit& visit) const override { visit_each(values_, visit); }

 private:
  std::vector<double> values_;
};

class RankedSample final : public Numbers {
 public:
  using Numbers::Numbers;

  void add(const Datum& value, int64_t /*arrival*/) override {
    if (std::isnan(value.real)) {
      ++nans_;
    } else if (is_low(value.real)) {
      low_.push(plain(value));
    } else {
      high_.push(plain(value));
    }
    reweigh();
  }
  void remove(const Datum& value) override {
    if (std::isnan(value.real)) {
      --nans_;
    } else if (is_low(value.real)) {
      low_.erase(value.real);
    } else {
      high_.erase(value.real);
    }
    reweigh();
  }
  Datum result(double /*fraction*/, Scratch& /*scratch*/) override {
    if (nans_ != 0) return Datum::of_float(kNaN);
    const size_t count = low_.size() + high_.size();
    if (count == 0) return {};
    const Rank rank(count, spec_.fraction);
    while (low_.size() > rank.index + 1) high_.push(low_.pop());
    while (low_.size() < rank.index + 1) low_.push(high_.pop());
    reweigh();
    return Datum::of_float(rank.weight == 0 ? low_.top()
                                            : rank.between(low_.top(), high_.top(), spec_.scale));
  }

  size_t size() const override { return nans_ + low_.size() + high_.size(); }
  void for_each(const Visit& visit) const override {
    visit_each(std::vector(nans_, kNaN), visit);
    visit_each(low_.sorted(), visit);
    visit_each(high_.sorted(), visit);
  }

 private:
  bool is_low(double value) const { return low_.size() != 0 && value <= low_.top(); }
  void reweigh() { weigh(sizeof *this + low_.bytes() + high_.bytes()); }
  // No low value is above a high one. Reading the result moves the cut to the quantile.
  ErasableHeap<std::less<>> low_;
  ErasableHeap<std::greater<>> high_;
  size_t nans_ = 0;
};

class Texts final : public ValueCollection {
 public:
  using ValueCollection::ValueCollection;

  void add(const Datum& value, int64_t arrival) override {
    texts_.emplace_back(arrival, value.text.view());
    text_bytes_ += value.text.size;
    reweigh();
  }
  void remove(const Datum& value) override {
    texts_.pop_front();
    text_bytes_ -= value.text.size;
    reweigh();
  }
  Datum result(double /*fraction*/, Scratch& scratch) override {
    if (texts_.empty()) return {};
    const size_t size = text_bytes_ + (texts_.size() - 1) * spec_.separator.size();
    if (size > kMaxText) {
      throw std::length_error(
          "string_agg would give more than 64 MiB of text; use smaller windows");
    }
    char* const joined = scratch.allocate(size);
    char* end = joined;
    for (const Arrival& text : texts_) {
      if (&text != &texts_.front()) end = std::ranges::copy(spec_.separator, end).out;
      end = std::ranges::copy(text.second, end).out;
    }
    return Datum::of_text({joined, size});
  }
  void absorb(Collection& other) override {
    auto& rest = downcast<Texts>(other);
    const auto own = static_cast<ptrdiff_t>(texts_.size());
    std::ranges::move(rest.texts_, std::back_inserter(texts_));
    std::inplace_merge(texts_.begin(), texts_.begin() + own, texts_.end());
    text_bytes_ += rest.text_bytes_;
    reweigh();
  }
  size_t size() const override { return texts_.size(); }
  void for_each(const Visit& visit) const override {
    std::vector<std::byte> item(spec_.item.size());
    for (const auto& [arrival, text] : texts_) {
      spec_.number.in(item.data()) = arrival;
      spec_.value.lend(item.data(), Datum::of_text(text));
      visit(item.data());
    }
  }
  void adopt(std::byte* item) override { add(spec_.value.read(item), spec_.number.in(item)); }

 private:
  using Arrival = std::pair<int64_t, std::string>;

  void reweigh() { weigh(sizeof *this + texts_.size() * sizeof(Arrival) + text_bytes_); }

  std::deque<Arrival> texts_;
  size_t text_bytes_ = 0;
};

Collection* create(const CollectionSpec& spec, Meter& meter) {
  switch (spec.kind) {
    case CollectionKind::Sample:
      return new Sample(spec, meter);
    case CollectionKind::RankedSample:
      return new RankedSample(spec, meter);
    case CollectionKind::Distinct:
      return new DistinctValues(spec, meter);
    case CollectionKind::Texts:
      return new Texts(spec, meter);
    default:
      return new RowCollection(spec, meter);
  }
}

}  // namespace

CollectionSpec::CollectionSpec(CollectionKind kind, Field of, Layout row)
    : kind(kind), item(std::move(row)) {
  if (kind == CollectionKind::Distinct) {
    of.nullable = true;
    item.add_keys({std::move(of)});
    value = item.keys().front();
    number = item.add({.name = "times"});
    return;
  }
  if (kind != CollectionKind::Rows) value = item.add(std::move(of));
  if (kind >= CollectionKind::Texts) number = item.add({.name = "arrival"});
}

Collection& Collection::ensure(Collection*& slot, const CollectionSpec& spec, Meter& meter) {
  if (slot == nullptr) slot = create(spec, meter);
  return *slot;
}

void append_identity(std::string& bytes, Type type, const Datum& value) {
  bytes += value.null ? '\1' : '\0';
  if (value.null) return;
  Datum plain = value;
  if (type == kFloat) plain.real = std::isnan(value.real) ? kNaN : value.real + 0.0;
  if (type == kString) plain.decimal = value.text.size;
  bytes.append(reinterpret_cast<const char*>(&plain.decimal), size_of(storage_of(type)));
  if (type == kString) bytes += value.text.view();
}

}  // namespace flowjit::state
