#include "runtime/state/sketches.h"

#include <cmath>
#include <limits>

#include "base/downcast.h"
#include "runtime/engine.h"
#include "runtime/state/samples.h"

namespace flowjit::state {

void DistinctSketch::add(const Datum& value, int64_t /*arrival*/) {
  sketch_.add(sketch_hash(spec_.value.type, value, spec_.nanos_per_tick));
  reweigh();
}

void DistinctSketch::add_all(const ValueCollection& other) {
  sketch_.merge(downcast<const DistinctSketch>(other).sketch_);
  reweigh();
}

void DistinctSketch::absorb(Collection& other) { add_all(downcast<ValueCollection>(other)); }

void DistinctSketch::for_each(const Visit& visit) const {
  std::vector<std::byte> item(spec_.item.size());
  spec_.bytes.lend(item.data(), Datum::of_text(sketch_.saved()));
  visit(item.data());
}

void DistinctSketch::adopt(std::byte* item) {
  if (!sketch_.merge_saved(spec_.bytes.read(item).text.view()))
    throw SnapshotError("a sketch in it is damaged");
  reweigh();
}

void Histogram::count(double value, int64_t times) {
  if (std::isnan(value)) {
    nans_ += times;
    return;
  }
  // No branch could foresee which half it is in.
  size_t index = 0;
  for (size_t left = buckets_.size() + 1; left > 1; left -= left / 2) {
    index += left / 2 & -size_t{buckets_[index + left / 2 - 1].value < value};
  }
  total_ += times;
  const bool is_before_read = index < read_;
  before_read_ += is_before_read ? times : 0;
  const auto place = buckets_.begin() + static_cast<ptrdiff_t>(index);
  if (place == buckets_.end() || place->value != value) {
    buckets_.insert(place, {value, times});
    read_ += is_before_read ? 1 : 0;
    weigh(sizeof *this + buckets_.capacity() * sizeof(Bucket));
  } else if (place->times != -times) {
    place->times += times;
  } else {
    buckets_.erase(place);
    read_ -= is_before_read ? 1 : 0;
  }
}

void Histogram::count_all(const ValueCollection& other, int64_t sign) {
  const auto& theirs = downcast<const Histogram>(other);
  nans_ += sign * theirs.nans_;
  for (const auto [value, times] : theirs.buckets_) count(value, sign * times);
}

void Histogram::absorb(Collection& other) { add_all(downcast<ValueCollection>(other)); }

Datum Histogram::result(double fraction, Scratch& /*scratch*/) {
  if (nans_ != 0) return Datum::of_float(std::numeric_limits<double>::quiet_NaN());
  if (total_ == 0) return {};
  const QuantileRank rank(total_, fraction);
  const auto index = static_cast<int64_t>(rank.index);
  while (index < before_read_) before_read_ -= buckets_[--read_].times;
  while (index >= before_read_ + buckets_[read_].times) before_read_ += buckets_[read_++].times;
  const bool is_last_there =
      index + 1 == before_read_ + buckets_[read_].times && index + 1 < total_;
  return rank.between(buckets_[read_].value, buckets_[read_ + (is_last_there ? 1 : 0)].value, 0);
}

void Histogram::for_each(const Visit& visit) const {
  std::vector<std::byte> item(spec_.item.size());
  const auto give = [&](Bucket bucket) {
    spec_.value.in<double>(item.data()) = bucket.value;
    spec_.number.in(item.data()) = bucket.times;
    visit(item.data());
  };
  if (nans_ != 0) give({std::numeric_limits<double>::quiet_NaN(), nans_});
  for (const Bucket bucket : buckets_) give(bucket);
}

// It is not rounded again: durations that have become nanoseconds would lose twice.
void Histogram::adopt(std::byte* item) {
  if (spec_.number.in(item) > 0) count(spec_.value.in<double>(item), spec_.number.in(item));
}

}  // namespace flowjit::state
