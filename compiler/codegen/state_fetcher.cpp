#include "compiler/codegen/state_fetcher.h"

#include "compiler/codegen/state/frame_view.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/records.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;
using state::TableView;

// How many rows ahead each step is taken.
constexpr int64_t kSlotLead = 48;
constexpr int64_t kRecordLead = 36;
constexpr int64_t kNeighbourLead = 24;
constexpr int64_t kOwnedLead = 14;
constexpr int64_t kStackLead = 6;
constexpr int64_t kRingRows = 64;

constexpr int64_t kMostBytes = 4 * ir::kCacheLine;  // Of a record.

const state::Layout& probed_layout(const Site& site) {
  if (const auto* lookup = site.as<lower::Lookup>()) return lookup->keys;
  if (const auto* sliced = site.as<lower::Slices>()) return sliced->slices.slice;
  return site.get<operators::EntrySpec>().entry;
}

}  // namespace

StateFetcher::StateFetcher(const Site& site, Reader read, ir::Value end)
    : site_(site),
      read_(std::move(read)),
      end_(end),
      layout_(probed_layout(site)),
      slots_(site.code().memory(kRingRows * sizeof(int64_t))) {
  ir::Function& code = site.code();
  code.count(code.word(0), code.word(kRingRows),
             [&](ir::Value row) { slot_of(row).store(code.word(0)); });
}

ir::Value StateFetcher::slot_of(ir::Value row) const {
  return slots_.at((row & (kRingRows - 1)) * sizeof(int64_t));
}

StateFetcher::Found StateFetcher::record_in(ir::Value table, ir::Value slot) const {
  const ir::Value ref =
      slot_address(table, slot & table.at(offsetof(TableView, mask)).load()).load(Kind::I32);
  const ir::Value exists = !ref.is_zero();
  return {exists, exists.pick(record_at(table, ref), site_.address(layout_.blank().data()))};
}

void StateFetcher::fetch_record(ir::Value record) const {
  const int64_t size = std::min(static_cast<int64_t>(layout_.size()), kMostBytes);
  for (int64_t at = 0; at < size; at += ir::kCacheLine) record.at(at).prefetch();
  record.at(size - 1).prefetch();
}

template <typename Visit>
void StateFetcher::for_each_frame(ir::Value record, Visit visit) const {
  const std::vector<lower::PhysicalStage>& stages = site_.unit().plan.stages;
  for (size_t index = site_.index(); index < stages.size(); ++index) {
    const auto* const frame = stages[index].as<operators::SharedFrame>();
    if (frame != nullptr && frame->owner == site_.index())
      visit(FrameView(site_.at_stage(index), record));
  }
}

void StateFetcher::fetch_owned(ir::Value record) const {
  for (const state::Field& field : layout_.fields()) {
    const ir::Value own = address_of(record, field);
    if (field.storage == state::Storage::Text) {
      const ir::Value tail = own.at(offsetof(PackedText, tail)).load();
      const ir::Value text = (tail < 0).pick(own.load(Kind::Pointer), own);
      text.prefetch();
      text.at((tail < 0).pick((tail & PackedText::kMaxSize) - 1, tail.like(0))).prefetch();
    } else if (field.storage == state::Storage::Ring) {
      const RingView ring(site_, record, field);
      ring.at(ring.head()).prefetch();
      ring.at(ring.tail()).prefetch();
    }
  }
  if (const auto* lookup = site_.as<lower::Lookup>()) {
    const ir::Value rows = site_.cursor(&JoinCursor::rows).at(sizeof(void*)).load(Kind::Pointer);
    const ir::Value row =
        record_at(rows, address_of(record, lookup->sides[1].first).load(Kind::I32));
    row.prefetch();
    row.at(static_cast<int64_t>(lookup->sides[1].row.size()) - 1).prefetch();
  }
  if (site_.as<lower::FrameRows>() == nullptr) return;
  FrameView(site_, record).fetch_next_row();
  ir::Value are_long = site_.code().bit(true);
  for_each_frame(record, [&](const FrameView& frame) {
    frame.fetch_stacks();
    are_long = are_long & frame.has_stacks();
  });
  site_.code().when(!are_long, [&] { FrameView(site_, record).fetch_short_rows(); });
}

void StateFetcher::fetch_ahead_of(ir::Value index) const {
  ir::Function& code = site_.code();
  const ir::Label done = code.label();
  const ir::Value table = site_.table();
  code.jump_if(table.is_zero(), done, ir::Odds::Rare);
  const auto key_of = [&](int64_t lead) {
    return KeyProbe(site_, layout_, site_.stage().keys(), read_(min(index + lead, end_ - 1)));
  };

  const ir::Value home = key_of(kSlotLead).home(table);
  slot_of(index + kSlotLead).store(home);
  slot_address(table, home).prefetch();
  fetch_record(record_in(table, slot_of(index + kRecordLead).load()).record);

  const ir::Value collisions = table.at(offsetof(TableView, collisions)).load();
  code.when(collisions > table.at(offsetof(TableView, linked)).load() >> 3, [&] {
    const ir::Value slot = slot_of(index + kNeighbourLead);
    const auto [exists, record] = record_in(table, slot.load());
    // No branch could foresee whether the key is further on.
    const ir::Value further =
        slot.load() + (exists & !key_of(kNeighbourLead).may_be_in(record)).to(Kind::Word);
    slot.store(further);
    fetch_record(record_in(table, further).record);
  });

  if (layout_.owns_memory() || site_.as<lower::Lookup>() != nullptr) {
    const auto [exists, record] = record_in(table, slot_of(index + kOwnedLead).load());
    code.when(exists, [&] { fetch_owned(record); });
  }
  if (site_.as<lower::FrameRows>() != nullptr) {
    for_each_frame(record_in(table, slot_of(index + kStackLead).load()).record,
                   [](const FrameView& frame) { frame.fetch_oldest_rows(); });
  }
  code.place(done);
}

}  // namespace flowjit::codegen
