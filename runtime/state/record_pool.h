#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/state/layout.h"

namespace flowjit::state {

// A record's distance from the start of its pool, in words. It survives the pool's growth, which a
// pointer does not. Zero is no record.
using Ref = uint32_t;
inline constexpr Ref kFirstRef = 1;

// What generated code uses of a pool or a table.
struct TableView {
  std::byte* records = nullptr;
  Ref* slots = nullptr;
  uint64_t multiplier = 0;
  uint64_t shift = 0;
  uint64_t mask = 0;
  // Of the window or slice whose keys these are.
  int64_t start = 0;
  int64_t end = 0;

  uint64_t next = kFirstRef;  // The Ref after the last record.
  uint64_t live_records = 0;
  uint64_t linked = 0;      // How many of them the index names.
  uint64_t collisions = 0;  // Of their inserts, since the index was built.
  // Generated code may append this many records: nothing has to grow for them. KeyTable grants it,
  // and any change by the runtime takes it back.
  uint64_t room = 0;
};

// Records of one layout, side by side. Until one is freed they lie in the order of their creation.
class RecordPool : public TableView {
 public:
  RecordPool(const Layout& layout, Meter& meter);
  RecordPool(const RecordPool&) = delete;
  RecordPool& operator=(const RecordPool&) = delete;
  ~RecordPool() { shrink(); }

  const Layout& layout() const { return layout_; }
  size_t size() const { return live_records; }
  std::byte* at(Ref ref) const { return records + size_t{ref} * sizeof(int64_t); }
  Ref ref_of(const std::byte* record) const {
    return static_cast<Ref>((record - records) / sizeof(int64_t));
  }

  // `key` may be null, and must not lie in this pool.
  Ref create(const std::byte* key = nullptr);
  // The record then reads as zeros.
  void free(Ref ref);
  // Both free every record; `shrink` gives back the memory too.
  void clear();
  void shrink();

  template <typename Visit>
  void for_each(Visit visit) const {
    if (free_.empty()) {
      for (size_t ref = kFirstRef; ref < next; ref += stride_) visit(static_cast<Ref>(ref));
    } else {
      for (const Ref ref : live()) visit(ref);
    }
  }
  std::vector<Ref> live() const;
  // By the value of a field that numbers them.
  std::vector<Ref> live_in_order(const Field& serial) const;

 protected:
  // How many records can be appended before the pool must grow or reuse one.
  size_t spare_records() const { return free_.empty() ? (capacity_ - next) / stride_ : 0; }

  Meter& meter_;

 private:
  const Layout& layout_;
  size_t stride_;  // These two count words.
  size_t capacity_ = 0;
  std::vector<Ref> free_;
};

}  // namespace flowjit::state
