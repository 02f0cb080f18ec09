#pragma once

#include <array>
#include <span>

#include "base/block.h"
#include "runtime/columns/packed_text.h"
#include "runtime/state/collection.h"

namespace flowjit::state {

// How often each value is held, for count_distinct. Values lie in the table's own slots, so a new
// one costs one miss of the cache. Once the table is large, they wait to be looked up some at a
// time, and those misses overlap.
class DistinctValues final : public ValueCollection {
 public:
  DistinctValues(const CollectionSpec& spec, Meter& meter);

  void add(const Datum& value, int64_t arrival) override;
  void remove(const Datum& value) override;
  void add_all(const ValueCollection& other) override;
  void remove_all(const ValueCollection& other) override;
  Datum result(double fraction, Scratch& scratch) override;
  void absorb(Collection& other) override;
  size_t size() const override;
  void for_each(const Visit& visit) const override;
  void adopt(std::byte* item) override;

  int64_t times(const Datum& value) const;
  // In no order. The values last until it changes.
  std::vector<std::pair<int64_t, Datum>> counted_values() const;

 private:
  // A value's two words. For a long text, `head` is its address, or in a slot its place in
  // `texts_`.
  struct Slot {
    uint64_t head = 0;
    uint64_t tail = 0;
    int64_t times = 0;  // An empty slot has 0.
  };

  struct Waiting {
    static constexpr size_t kLongest = 40;
    Slot value;
    std::array<char, kLongest> text;
  };

  std::span<Slot> slots() const { return {slots_.data(), slot_count_}; }
  bool is_long(const Slot& slot) const { return is_text_ && slot.tail >= PackedText::kLongTag; }
  Slot slot_of(const Datum& value) const;
  Slot addressed(Slot slot, const char* texts) const;
  size_t home_of(const Slot& value) const;
  Slot& find(const Slot& value, size_t home) const;
  void make_room_for(size_t values);
  void increase(const Slot& value);
  void increase(const Slot& value, size_t home);
  void decrease(const Slot& value);
  void rebuild(size_t slot_count);
  void reserve_texts(size_t bytes);
  void reweigh();
  DistinctValues& settled() const;

  bool is_text_;
  uint64_t multiplier_;
  int shift_ = 0;
  Block<Slot> slots_;
  size_t slot_count_ = 0;
  size_t size_ = 0;
  Block<char> texts_;
  size_t text_room_ = 0;
  size_t text_end_ = 0;
  size_t unused_text_ = 0;
  Block<Waiting> waiting_;
  size_t waiting_count_ = 0;
};

}  // namespace flowjit::state
