#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "runtime/operators/triggered.h"

namespace flowjit::operators {

// A stage whose windows are the same for all keys. Each stretch of time has a table of its own, so
// a row probes by key alone, and one timer closes a whole table.
class GridWindows : public Triggered {
 public:
  GridWindows(Environment& environment, const GridSpec& spec)
      : Triggered(environment, spec, environment.make_cursor<GridCursor>(spec),
                  /*is_global=*/false),
        windows_(spec),
        slices_(spec.slices) {}

  // Points the cursor at the table of `time`, if that needs no look at the watermark.
  virtual bool aim_at_open(int64_t time) = 0;
  // Otherwise, opens the windows of `time`. False if they have all closed: the row is late.
  virtual bool locate(int64_t time) = 0;

 protected:
  using Tables = std::map<Bounds, std::unique_ptr<state::KeyTable>>;

  GridCursor& own() const { return static_cast<GridCursor&>(cursor_); }
  void merge(std::byte* target, const std::byte* source) const {
    run(windows_.merge_totals, target, source);
  }

  state::KeyTable& open(Tables& tables, Bounds bounds, const state::Layout& layout) {
    if (const auto found = tables.find(bounds); found != tables.end()) return *found->second;
    std::unique_ptr<state::KeyTable>& spare = spare_of(layout);
    auto table = spare ? std::move(spare) : std::make_unique<state::KeyTable>(layout, meter_);
    table->start = bounds.start;
    table->end = bounds.end;
    return *tables.emplace(bounds, std::move(table)).first->second;
  }

  // Among tables that do not overlap.
  bool aim_among(const Tables& tables, int64_t time) {
    const auto found = tables.upper_bound({time, kAfterAll});
    if (found == tables.end() || found->first.start > time) return false;
    aim(found->first, found->second.get());
    return true;
  }

  void aim(Bounds times, state::KeyTable* table) {
    own().from = times.start;
    own().width = static_cast<uint64_t>(times.end - times.start);
    cursor_.table = table;
  }

  // The next table will probably need as much room as this one, so it takes over its memory.
  void discard_first(Tables& tables) {
    auto& spare = spare_of(tables.begin()->second->layout()) = std::move(tables.begin()->second);
    tables.erase(tables.begin());
    if (spare->is_oversized()) spare->shrink();
    spare->clear();
    aim({}, nullptr);
  }

  void finish() override { spares_ = {}; }

  const GridSpec& windows_;
  const SliceFields& slices_;

 private:
  std::unique_ptr<state::KeyTable>& spare_of(const state::Layout& layout) {
    return spares_[&layout == &slices_.slice ? 1 : 0];
  }

  std::array<std::unique_ptr<state::KeyTable>, 2> spares_;
};

}  // namespace flowjit::operators
