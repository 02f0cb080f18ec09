#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "runtime/state/record_pool.h"

namespace flowjit::state {

// Records by key: a pool, and an index into it with linear probing. The records' order is the
// pool's, so the hash never shows in the output.
//
// Generated code probes inline, and must hash alike. From 0, it mixes in each word of the key, with
// 0 for the address of a long text. The first slot to try is the hash >> shift.
class KeyTable : public RecordPool {
 public:
  static constexpr int kRotation = 26;
  static uint64_t mix(uint64_t hash, uint64_t word, uint64_t multiplier) {
    return (std::rotl(hash, kRotation) ^ word) * multiplier;
  }

  // A search for an absent key passes a whole cluster, so such a table stays sparse for longer.
  KeyTable(const Layout& layout, Meter& meter, bool often_misses = false);
  ~KeyTable() { shrink(); }

  // A key is the start of any record whose layout has the same keys.
  Ref find(const std::byte* key) const;
  Ref insert(const std::byte* key);  // Of a key that is absent.
  Ref find_or_insert(const std::byte* key);
  void erase(Ref ref);
  void reserve(size_t keys);  // In an empty table.
  void grant_room();          // After an insert.
  void prefetch_slot(const std::byte* key) const;
  void prefetch_record(const std::byte* key) const;  // Some time after its slot.

  // For pools with several records of a key, of which the index names one.
  void link(Ref ref);
  void relink(Ref from, Ref to);

  // Whether `clear` would wipe far more slots than there are keys.
  bool is_oversized() const { return mask > 64 * (linked + 1); }
  void clear();
  void shrink();

 private:
  uint64_t home_of(const std::byte* key) const;
  bool same_key(const std::byte* a, const std::byte* b) const;
  bool same_fields(const std::byte* a, const std::byte* b) const;
  void hash_texts(Ref ref) const;
  uint64_t slot_of(Ref ref) const;
  size_t place(Ref ref);
  void rebuild(size_t slot_count, Ref unlinked);

  size_t keys_that_fit(size_t slot_count) const;

  size_t sparse_slots_;
  bool has_text_ = false;
  bool is_one_word_ = false;
};

}  // namespace flowjit::state
