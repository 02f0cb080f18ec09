#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/state/layout.h"

namespace flowjit::state {

// A record's distance from the start of its pool, in words. It survives the pool's growth, which a
// pointer does not. Zero is no record.
using Ref = uint32_t;

// What generated code reads of a pool or a table.
struct TableView {
  std::byte* records = nullptr;
  Ref* slots = nullptr;
  uint64_t multiplier = 0;
  uint64_t shift = 0;
  uint64_t mask = 0;
  // Of the window or slice whose keys these are.
  int64_t start = 0;
  int64_t end = 0;
};

// Records of one layout, side by side. Until one is freed they lie in the order of their creation.
class RecordPool : public TableView {
 public:
  RecordPool(const Layout& layout, Meter& meter);
  RecordPool(const RecordPool&) = delete;
  RecordPool& operator=(const RecordPool&) = delete;
  ~RecordPool() { shrink(); }

  const Layout& layout() const { return layout_; }
  size_t size() const { return size_; }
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
      for (size_t ref = 1; ref < next_; ref += stride_) visit(static_cast<Ref>(ref));
    } else {
      for (const Ref ref : live()) visit(ref);
    }
  }
  std::vector<Ref> live() const;
  // By the value of a field that numbers them.
  std::vector<Ref> live_in_order(const Field& serial) const;

 protected:
  Meter& meter_;

 private:
  const Layout& layout_;
  size_t stride_;  // These three count words.
  size_t next_ = 1;
  size_t capacity_ = 0;
  size_t size_ = 0;
  std::vector<Ref> free_;
};

}  // namespace flowjit::state
