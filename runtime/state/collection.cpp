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
#include "runtime/state/containers.h"
#include "runtime/state/distinct_values.h"
#include "runtime/state/frequencies.h"
#include "runtime/state/listed_values.h"
#include "runtime/state/samples.h"
#include "runtime/state/sketches.h"

namespace flowjit::state {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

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
    case CollectionKind::SplitSample:
      return new SplitSample(spec, meter);
    case CollectionKind::Histogram:
      return new Histogram(spec, meter);
    case CollectionKind::Ranks:
      return new Ranks(spec, meter);
    case CollectionKind::Sketch:
      return new DistinctSketch(spec, meter);
    case CollectionKind::Frequencies:
      return new Frequencies(spec, meter);
    case CollectionKind::Distinct:
      return new DistinctValues(spec, meter);
    case CollectionKind::Map:
      return new OrderedMap(spec, meter);
    case CollectionKind::List:
      return new ListedValues(spec, meter);
    case CollectionKind::Texts:
      return new Texts(spec, meter);
    default:
      return new RowCollection(spec, meter);
  }
}

}  // namespace

CollectionSpec::CollectionSpec(CollectionKind kind, Field of, Layout row)
    : kind(kind), item(std::move(row)) {
  if (kind == CollectionKind::Sketch) {
    // Numbers that become texts would hash otherwise, so that must be refused.
    of.nullable = true;
    of.meaning = Field::Meaning::Extreme;
    bytes = item.add({.name = "sketch", .storage = Storage::Text, .type = kBytes});
  }
  if (kind == CollectionKind::Distinct || kind == CollectionKind::Frequencies) {
    of.nullable = true;
    item.add_keys({std::move(of)});
    value = item.keys().front();
    number = item.add({.name = "times"});
    return;
  }
  if (kind != CollectionKind::Rows) value = item.add(std::move(of));
  if (kind == CollectionKind::Histogram) number = item.add({.name = "times"});
  if (kind == CollectionKind::Map) number = item.add({.name = "arrival", .saved = false});
  if (kind >= CollectionKind::List) number = item.add({.name = "arrival"});
  if (kind == CollectionKind::List) time = item.add({.name = "time", .type = kTime});
}

Collection& Collection::ensure(Collection*& slot, const CollectionSpec& spec, Meter& meter) {
  if (slot == nullptr) slot = create(spec, meter);
  return *slot;
}

void ValueCollection::add_all(const ValueCollection& other) {
  other.for_each([&](const std::byte* item) { add(spec_.value.read(item), 0); });
}

void ValueCollection::remove_all(const ValueCollection& other) {
  other.for_each([&](const std::byte* item) { remove(spec_.value.read(item)); });
}

void append_identity(std::string& bytes, Type type, const Datum& value) {
  bytes += value.null ? '\1' : '\0';
  if (value.null) return;
  Datum plain = value;
  if (type == kFloat) plain.real = std::isnan(value.real) ? kNaN : value.real + 0.0;
  if (type.is_blob()) plain.decimal = value.text.size;
  bytes.append(reinterpret_cast<const char*>(&plain.decimal), size_of(storage_of(type)));
  if (type.is_blob()) bytes += value.text.view();
}

}  // namespace flowjit::state
