#pragma once

#include <optional>
#include <set>

#include "runtime/state/distinct_values.h"

namespace flowjit::state {

// How often each value is held. Most are read once, and then searched. One that is read again and
// again also keeps its values in order, so that a read does not cost more as they grow.
class Frequencies final : public ValueCollection {
 public:
  Frequencies(const CollectionSpec& spec, Meter& meter)
      : ValueCollection(spec, meter), counts_(spec, meter) {}

  void add(const Datum& value, int64_t arrival) override;
  void remove(const Datum& value) override;
  void add_all(const ValueCollection& other) override;
  void remove_all(const ValueCollection& other) override;
  // A list of so many of the commonest, or for 0 the first by itself.
  Datum result(double count, Scratch& scratch) override;
  void absorb(Collection& other) override;
  size_t size() const override { return counts_.size(); }
  void for_each(const Visit& visit) const override { counts_.for_each(visit); }
  void adopt(std::byte* item) override { counts_.adopt(item); }

 private:
  using Ranked = std::pair<int64_t, Value>;  // By its count, negated.
  struct Order {
    bool operator()(const Ranked& a, const Ranked& b) const;
  };

  void move_in_order(const Datum& value, int64_t change);
  void forget_order();
  void reweigh();
  std::vector<Datum> commonest(size_t count);

  DistinctValues counts_;
  size_t reads_ = 0;
  std::optional<std::set<Ranked, Order>> order_;
  size_t text_bytes_ = 0;  // Of the values in order.
};

}  // namespace flowjit::state
