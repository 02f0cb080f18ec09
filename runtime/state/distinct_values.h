#pragma once

#include <cstdint>

#include "runtime/state/collection.h"
#include "runtime/state/key_table.h"

namespace flowjit::state {

// How often each value is held, for count_distinct.
class DistinctValues final : public ValueCollection {
 public:
  // What its spec must have as `row`.
  static Layout row_for(Type type);

  DistinctValues(const CollectionSpec& spec, Meter& meter);

  void add(const Datum& value, int64_t arrival) override;
  void remove(const Datum& value) override;
  Datum result(double fraction, Scratch& scratch) override;
  void absorb(Collection& other) override;
  void save(SnapshotWriter& writer) const override;
  void load(SnapshotReader& reader) override;

 private:
  Ref find_or_insert(const Datum& value);
  int64_t& times(Ref ref) const;

  KeyTable table_;
};

}  // namespace flowjit::state
