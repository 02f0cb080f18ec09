#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/state/collection.h"
#include "runtime/state/ranked_floats.h"

namespace flowjit::state {

// Where a quantile falls among `count` sorted values: `weight` of the way from `index` to the next.
struct QuantileRank {
  QuantileRank(size_t count, double fraction);
  Datum between(double low, double high, int scale) const;

  size_t index;
  double weight;
};

// Floats of which only the order matters, so that all kinds are saved alike.
class Numbers : public ValueCollection {
 public:
  using ValueCollection::ValueCollection;

  void absorb(Collection& other) final;
  void adopt(std::byte* item) final { add(spec_.value.read(item), 0); }

 protected:
  size_t nans_ = 0;
};

// Most are read once, so their values lie as they came. They are put in order once one leaves, or
// once they have been read again and again.
class Sample final : public Numbers {
 public:
  using Numbers::Numbers;

  void add(const Datum& value, int64_t arrival) override;
  void remove(const Datum& value) override;
  Datum result(double fraction, Scratch& scratch) override;
  size_t size() const override;
  void for_each(const Visit& visit) const override;

 private:
  void put_in_order();
  void settle() const;
  std::pair<double, double> select(size_t rank, bool needs_next);

  std::vector<double> values_;
  size_t reads_ = 0;
  size_t selected_ = 0;  // No value before this place is above one after it.
  std::unique_ptr<RankedFloats> ranked_;
  mutable std::optional<double> leaving_;  // The next to come takes its place in one step.
};

// Two heaps that meet at the quantile.
class SplitSample final : public Numbers {
 public:
  using Numbers::Numbers;

  void add(const Datum& value, int64_t arrival) override;
  void remove(const Datum& /*value*/) override { assert(!"it only grows"); }
  Datum result(double fraction, Scratch& scratch) override;
  size_t size() const override { return nans_ + low_.size() + high_.size(); }
  void for_each(const Visit& visit) const override;

 private:
  std::vector<double> low_;
  std::vector<double> high_;  // Negated, so that both heaps have their greatest on top.
};

// Gives the rank of the value that came last. That one is saved last too.
class Ranks final : public Numbers {
 public:
  using Numbers::Numbers;

  void add(const Datum& value, int64_t arrival) override;
  void remove(const Datum& value) override;
  Datum result(double parameter, Scratch& scratch) override;
  size_t size() const override { return nans_ + ranked_.size(); }
  void for_each(const Visit& visit) const override;

 private:
  RankedFloats ranked_{std::span<const double>()};
  double last_ = 0;
};

}  // namespace flowjit::state
