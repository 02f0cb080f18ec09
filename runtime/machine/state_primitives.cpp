#include <stdexcept>
#include <utility>

#include "runtime/machine/key_share.h"
#include "runtime/machine/primitives.h"
#include "runtime/operators/aligned_windows.h"
#include "runtime/operators/asof_join.h"
#include "runtime/operators/join_rows.h"
#include "runtime/operators/keyed_entries.h"
#include "runtime/operators/ranking.h"
#include "runtime/operators/reorder.h"
#include "runtime/operators/session_windows.h"

namespace flowjit::primitives {
namespace {

using state::Collection;
using state::KeyTable;
using state::RowCollection;
using state::ValueCollection;

operators::TimeDomain domain(bool is_event) {
  return is_event ? operators::TimeDomain::Event : operators::TimeDomain::Processing;
}

}  // namespace

void assign_text(Stage& stage, state::StoredText* text, const char* data, int64_t size) {
  text->assign({data, static_cast<size_t>(size)}, stage.meter());
}

void release_record(Stage& stage, const state::Layout* layout, std::byte* record) {
  layout->release(record, stage.meter());
}

void grow_ring(Stage& stage, const state::Layout* item, state::Ring* ring) {
  ring->grow(*item, stage.meter());
}

void collect(Stage& stage, const state::CollectionSpec* spec, Collection** slot, const Datum* value,
             int64_t arrival) {
  static_cast<ValueCollection&>(Collection::ensure(*slot, *spec, stage.meter()))
      .add(*value, arrival);
}

void uncollect(Stage& /*stage*/, Collection* collection, const Datum* value) {
  static_cast<ValueCollection*>(collection)->remove(*value);
}

void absorb(Stage& /*stage*/, Collection** target, Collection** source) {
  if (*target == nullptr) {
    std::swap(*target, *source);
  } else if (*source != nullptr) {
    (*target)->absorb(**source);
  }
}

void summarize(Stage& stage, const Span* span, Collection* collection, double fraction,
               Datum* result) {
  auto* values = static_cast<ValueCollection*>(collection);
  try {
    *result = values == nullptr ? Datum{} : values->result(fraction, stage.environment().scratch);
  } catch (const std::length_error& too_long) {
    throw RunError(too_long.what(), *span);
  }
}

std::byte* collect_row(Stage& stage, const state::CollectionSpec* spec, Collection** slot,
                       int64_t arrival) {
  return static_cast<RowCollection&>(Collection::ensure(*slot, *spec, stage.meter())).add(arrival);
}

std::byte* collected_row(Stage& /*stage*/, Collection* collection, int64_t index) {
  auto* rows = static_cast<RowCollection*>(collection);
  return rows != nullptr && std::cmp_less(index, rows->size()) ? rows->at(index) : nullptr;
}

std::byte* find_key(Stage& /*stage*/, state::TableView* view, const std::byte* key) {
  const auto& table = static_cast<KeyTable&>(*view);
  const state::Ref ref = table.find(key);
  return ref == 0 ? nullptr : table.at(ref);
}

std::byte* insert_key(Stage& /*stage*/, state::TableView* view, const std::byte* key) {
  auto& table = static_cast<KeyTable&>(*view);
  const state::Ref ref = table.insert(key);
  table.grant_room();
  return table.at(ref);
}

std::byte* insert_entry(Stage& stage, const std::byte* key, int64_t time) {
  return static_cast<operators::KeyedEntries&>(stage).insert(key, time);
}

void forget_entry(Stage& stage, std::byte* entry, int64_t time) {
  static_cast<operators::KeyedEntries&>(stage).forget(entry, time);
}

bool take_turn(Stage& stage, const state::Layout* layout, const std::byte* key) {
  // Not a table's multiplier, or a share's keys would crowd into a part of its slots.
  constexpr uint64_t kMultiplier = 0xD6E8FEB86659FD93;
  operators::KeyShare* const share = stage.environment().share;
  return share == nullptr || share->take_turn(state::hash_key(*layout, key, kMultiplier));
}

void advance(Stage& stage, int64_t watermark) { stage.advance(watermark); }

bool find_window(Stage& stage, int64_t time) {
  return static_cast<operators::GridStage&>(stage).aim_at_open(time);
}

bool locate_windows(Stage& stage, int64_t time) {
  return static_cast<operators::GridStage&>(stage).locate(time);
}

void carry_fill(Stage& stage, const std::byte* entry) {
  static_cast<operators::AlignedWindows&>(stage).carry_fill(entry, stage.cursor().watermark);
}

std::byte* place_session(Stage& stage, const std::byte* key, int64_t start, int64_t end) {
  return static_cast<operators::SessionWindows&>(stage).place(key, {end, start});
}

void set_timer(Stage& stage, bool is_event, std::byte* entry, int64_t start, int64_t end,
               int64_t time, int64_t part, const Span* span) {
  static_cast<operators::TriggeredStage&>(stage).set_timer(domain(is_event), entry, {end, start},
                                                           time, part, *span);
}

void cancel_timer(Stage& stage, bool is_event, std::byte* entry, int64_t start, int64_t end,
                  int64_t time, int64_t part) {
  static_cast<operators::TriggeredStage&>(stage).cancel_timer(domain(is_event), entry, {end, start},
                                                              time, part);
}

void cancel_timers(Stage& stage, std::byte* entry, int64_t start, int64_t end) {
  static_cast<operators::TriggeredStage&>(stage).cancel_timers(entry, {end, start});
}

std::byte* hold_reordered(Stage& stage, int64_t time) {
  return static_cast<operators::Reorder&>(stage).hold(time);
}

std::byte* hold_joined(Stage& stage, int64_t side, const std::byte* key, int64_t time) {
  return static_cast<operators::JoinRows&>(stage).hold(side, key, time);
}

std::byte* hold_asof(Stage& stage, int64_t side, int64_t time) {
  return static_cast<operators::AsofJoin&>(stage).hold(side, time);
}

std::byte* add_to_history(Stage& stage, std::byte* entry, int64_t time) {
  return static_cast<operators::AsofJoin&>(stage).add_to_history(entry, time);
}

bool prepare_answer(Stage& stage, int64_t time) {
  return static_cast<operators::AsofJoin&>(stage).prepare_answer(time);
}

void answer_early(Stage& stage) { static_cast<operators::AsofJoin&>(stage).answer_early(); }

std::byte* create_ranked(Stage& stage) {
  return static_cast<operators::Ranking&>(stage).create_row();
}

void add_ranked(Stage& stage, std::byte* row) { static_cast<operators::Ranking&>(stage).add(row); }

}  // namespace flowjit::primitives
