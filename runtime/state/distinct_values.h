#pragma once

#include <cstdint>

#include "runtime/state/collection.h"
#include "runtime/state/key_table.h"

namespace flowjit::state {

// How often each value is held, for count_distinct.
class DistinctValues final : public ValueCollection {
 public:
  DistinctValues(const CollectionSpec& spec, Meter& meter);

  void add(const Datum& value, int64_t arrival) override;
  void remove(const Datum& value) override;
  Datum result(double fraction, Scratch& scratch) override;
  void absorb(Collection& other) override;

  size_t size() const override { return table_.size(); }
  void for_each(const Visit& visit) const override {
    table_.for_each([&](Ref ref) { visit(table_.at(ref)); });
  }
  void adopt(std::byte* item) override {
    times(table_.find_or_insert(item)) += spec_.number.in(item);
  }

 private:
  Ref find_or_insert(const Datum& value);
  int64_t& times(Ref ref) const { return spec_.number.in(table_.at(ref)); }

  KeyTable table_;
};

}  // namespace flowjit::state
