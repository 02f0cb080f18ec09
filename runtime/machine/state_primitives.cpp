#include <stdexcept>
#include <utility>

#include "base/downcast.h"
#include "runtime/machine/primitives.h"
#include "runtime/operators/aligned_windows.h"
#include "runtime/operators/asof_join.h"
#include "runtime/operators/forward_join.h"
#include "runtime/operators/frame_rows.h"
#include "runtime/operators/join_rows.h"
#include "runtime/operators/keyed_entries.h"
#include "runtime/operators/lane_frame.h"
#include "runtime/operators/look_ahead.h"
#include "runtime/operators/process.h"
#include "runtime/operators/ranking.h"
#include "runtime/operators/reorder.h"
#include "runtime/operators/session_windows.h"
#include "runtime/operators/sliced_windows.h"
#include "runtime/state/containers.h"
#include "runtime/state/listed_values.h"

namespace flowjit::primitives {
namespace {

using state::Collection;
using state::KeyTable;
using state::RowCollection;
using state::ValueCollection;

TimeDomain domain(bool is_event) { return is_event ? TimeDomain::Event : TimeDomain::Processing; }

}  // namespace

void assign_text(Operator& stage, state::StoredText* text, const char* data, int64_t size) {
  text->assign({data, static_cast<size_t>(size)}, stage.meter());
}

void own_text(Operator& stage, state::StoredText* text) { text->own(stage.meter()); }

int64_t hash_text(Operator& /*stage*/, const char* data, int64_t size) {
  return static_cast<int64_t>(PackedText::hash_bits(data, size));
}

void release_record(Operator& stage, const state::Layout* layout, std::byte* record) {
  layout->release(record, stage.meter());
}

void grow_ring(Operator& stage, const state::Layout* item, state::Ring* ring) {
  ring->grow(*item, stage.meter());
}

void erase_item(Operator& stage, const state::Layout* item, state::Ring* ring, int64_t number) {
  ring->erase(*item, number, stage.meter());
}

void sort_last_item(Operator& /*stage*/, const state::Layout* item, state::Ring* ring,
                    const state::Field* by) {
  ring->sort_last(*item, *by);
}

void pack(Operator& stage, const Span* span, const state::Field* container, const std::byte* record,
          Datum* result) {
  try {
    *result = Datum::of_text(state::pack(*container, record, stage.environment().scratch).view());
  } catch (const std::length_error& too_large) {
    throw RunError(too_large.what(), *span);
  }
}

void unpack(Operator& stage, const state::Field* container, std::byte* record, const char* data,
            int64_t size) {
  state::unpack(*container, record, {data, static_cast<size_t>(size)}, stage.meter());
}

void create_map(Operator& stage, const state::CollectionSpec* spec, Collection** slot) {
  Collection::ensure(*slot, *spec, stage.meter());
}

void collect(Operator& stage, const state::CollectionSpec* spec, Collection** slot,
             const Datum* value, int64_t arrival) {
  downcast<ValueCollection>(Collection::ensure(*slot, *spec, stage.meter())).add(*value, arrival);
}

void collect_at(Operator& stage, const state::CollectionSpec* spec, Collection** slot,
                const Datum* value, int64_t arrival, int64_t time) {
  downcast<state::ListedValues>(Collection::ensure(*slot, *spec, stage.meter()))
      .add_at(*value, arrival, time);
}

void uncollect(Operator& /*stage*/, Collection* collection, const Datum* value) {
  downcast<ValueCollection>(*collection).remove(*value);
}

void absorb(Operator& /*stage*/, Collection** target, Collection** source) {
  if (*target == nullptr) {
    std::swap(*target, *source);
  } else if (*source != nullptr) {
    (*target)->absorb(**source);
  }
}

void summarize(Operator& stage, const Span* span, Collection* collection, double fraction,
               Datum* result) {
  *result = {};
  if (collection == nullptr) return;
  try {
    // In place, as a copy would have to wait for each of its parts to be stored.
    new (result)
        Datum(downcast<ValueCollection>(*collection).result(fraction, stage.environment().scratch));
  } catch (const std::length_error& too_long) {
    throw RunError(too_long.what(), *span);
  }
}

std::byte* collect_row(Operator& stage, const state::CollectionSpec* spec, Collection** slot,
                       int64_t arrival) {
  return downcast<RowCollection>(Collection::ensure(*slot, *spec, stage.meter())).add(arrival);
}

std::byte* collected_row(Operator& /*stage*/, Collection* collection, int64_t index) {
  if (collection == nullptr || std::cmp_greater_equal(index, collection->size())) return nullptr;
  return downcast<RowCollection>(*collection).at(index);
}

std::byte* insert_key(Operator& /*stage*/, state::TableView* view, const std::byte* key) {
  auto& table = static_cast<KeyTable&>(*view);
  const state::Ref ref = table.insert(key);
  table.grant_room();
  return table.at(ref);
}

void erase_key(Operator& /*stage*/, state::TableView* view, std::byte* record) {
  auto& table = static_cast<KeyTable&>(*view);
  table.erase(table.ref_of(record));
}

std::byte* insert_entry(KeyedEntries& stage, const std::byte* key, int64_t time) {
  return stage.insert(key, time);
}

void forget_entry(KeyedEntries& stage, std::byte* entry, int64_t time) {
  stage.forget(entry, time);
}

void make_frame_room(FrameRows& stage, std::byte* entry) { stage.make_room(entry); }

void fit_stacks(FrameRows& stage, Stacks** stacks, int64_t totals_size, int64_t suffixes) {
  resize_stacks(*stacks, totals_size, suffixes, stage.meter());
}

void grow_lanes(LaneFrame& stage) { stage.grow(); }

void give_ready(LookAhead& stage) { stage.give_ready(); }
void revive_entry(LookAhead& stage, std::byte* entry) { stage.revive(entry); }
void release_entry(LookAhead& stage, std::byte* entry) { stage.release(entry); }

void advance(Operator& stage, int64_t watermark) { stage.advance(watermark); }

bool find_window(GridWindows& stage, int64_t time) { return stage.aim_at_open(time); }

bool locate_windows(GridWindows& stage, int64_t time) { return stage.locate(time); }

state::TableView* const* windows_to_prime(SlicedWindows& stage, const std::byte* slice) {
  return stage.windows_to_prime(slice);
}

void carry_fill(AlignedWindows& stage, const std::byte* entry) {
  stage.carry_fill(entry, stage.cursor().watermark);
}

std::byte* place_session(SessionWindows& stage, const std::byte* key, int64_t start, int64_t end) {
  return stage.place(key, {end, start});
}

void set_timer(Triggered& stage, bool is_event, std::byte* entry, int64_t start, int64_t end,
               int64_t time, int64_t part, const Span* span) {
  stage.set_timer(domain(is_event), entry, {end, start}, time, part, *span);
}

void cancel_timer(Triggered& stage, bool is_event, std::byte* entry, int64_t start, int64_t end,
                  int64_t time, int64_t part) {
  stage.cancel_timer(domain(is_event), entry, {end, start}, time, part);
}

void cancel_timers(Triggered& stage, std::byte* entry, int64_t start, int64_t end) {
  stage.cancel_timers(entry, {end, start});
}

std::byte* hold_for_process(Process& stage, int64_t time) { return stage.hold(time); }

void keep_entry(Process& stage, const std::byte* key, int64_t ordinal) { stage.keep(key, ordinal); }

void keep_blank(Process& stage, const std::byte* key, int64_t time) { stage.keep_blank(key, time); }
void free_entry(Process& stage, std::byte* entry) { stage.free(entry); }
bool catch_up_key(Process& stage, const std::byte* key, int64_t time) {
  return stage.catch_up(key, time);
}
void schedule_entry(Process& stage, std::byte* entry) { stage.reschedule(entry); }

void stop_for_key(Process& stage, const std::byte* key, const char* cause, const Span* span,
                  int64_t origin) {
  stage.stop(key, cause, *span, {origin});
}

std::byte* hold_reordered(Reorder& stage, int64_t time) { return stage.hold(time); }

std::byte* hold_joined(JoinRows& stage, int64_t side, const std::byte* key, int64_t time) {
  return stage.hold(side, key, time);
}

std::byte* hold_asof(OrderedJoin& stage, int64_t side, int64_t time) {
  return stage.hold(side, time);
}

std::byte* add_to_history(AsofJoin& stage, std::byte* entry, int64_t time) {
  return stage.add_to_history(entry, time);
}

void note_admission(OrderedJoin& stage, int64_t now) { stage.note_admission(now); }

bool prepare_answer(AsofJoin& stage, int64_t time) { return stage.prepare_answer(time); }

void answer_early(OrderedJoin& stage) { stage.answer_early(); }

void trim_history(ForwardJoin& stage, std::byte* entry, int64_t now) { stage.trim(entry, now); }

std::byte* create_ranked(Ranking& stage) { return stage.create_row(); }

void add_ranked(Ranking& stage, std::byte* row) { stage.add(row); }

}  // namespace flowjit::primitives
