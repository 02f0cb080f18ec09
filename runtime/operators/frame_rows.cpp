#include "runtime/operators/frame_rows.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/downcast.h"
#include "runtime/snapshot/reader.h"
#include "runtime/snapshot/writer.h"
#include "runtime/state/ring.h"

namespace flowjit::operators {
namespace {

// A stage whose rows are another's.
class LaterFrame final : public Holding {
 public:
  LaterFrame(Environment& environment, const LaterFrameSpec& spec)
      : Holding(environment, spec, environment.make_cursor(spec)),
        frame_(spec),
        owner_(downcast<FrameRows>(*environment.cursor(spec.owner).self)) {
    // The owner frees what its entries hold, whichever stage has put it there.
    records_meter_ = &owner_.meter();
  }

 private:
  int64_t next_due() const override { return kAfterAll; }
  void run_due(int64_t /*now*/) override {}
  void finish() override {}
  void count_usage(StageUsage& /*usage*/) const override {}
  void save_state(snapshot::Writer& writer) const override { owner_.save_frame(frame_, writer); }
  void restore_state(const snapshot::Reader& reader) override {
    owner_.restore_frame(frame_, reader);
  }

  const SharedFrame& frame_;
  FrameRows& owner_;
};

}  // namespace

std::byte* FrameRows::row(const std::byte* entry, int64_t number) const {
  return std::bit_cast<std::byte*>(rows_.origin.in<uintptr_t>(entry) + number * rows_.row_size);
}

int64_t FrameRows::end_of(const SharedFrame& frame, const std::byte* entry) const {
  return (frame.admitted.exists() ? frame.admitted : rows_.tail).in(entry);
}

int64_t FrameRows::head_of(const SharedFrame& frame, const std::byte* entry) const {
  if (const Stacks* stacks = frame.stacks.exists() ? frame.stacks.in<Stacks*>(entry) : nullptr) {
    return stacks->head;
  }
  const state::Field& rows = frame.short_rows;
  return end_of(frame, entry) -
         (rows.storage == state::Storage::Byte ? rows.in<uint8_t>(entry) : rows.in(entry));
}

int64_t FrameRows::first_held(const std::byte* entry) const {
  const size_t* const block = rows_.block.in<size_t*>(entry);
  const size_t rows = block != nullptr ? (*block - sizeof *block) / rows_.row_size : 0;
  return rows_.limit.in(entry) - static_cast<int64_t>(rows);
}

// Keeps those from `first` on. If that is before the first held, the caller fills the others in.
void FrameRows::move_rows(std::byte* entry, int64_t first, int64_t spare) {
  size_t*& block = rows_.block.in<size_t*>(entry);
  const int64_t tail = rows_.tail.in(entry);
  const int64_t held = first_held(entry);
  const int64_t kept = std::max(first, held);
  int64_t capacity = rows_.limit.in(entry)-held;
  size_t* const old = block;
  if (first < held || capacity <= tail - first + spare / 2 || capacity > tail - first + 3 * spare) {
    capacity = tail - first + spare;
    const size_t bytes = sizeof *block + capacity * rows_.row_size;
    block = new (state::resize(nullptr, 0, bytes, meter_)) size_t(bytes);
  }
  auto* const start = reinterpret_cast<std::byte*>(block + 1);
  if (kept < tail) {
    std::memmove(start + (kept - first) * rows_.row_size, row(entry, kept),
                 (tail - kept) * rows_.row_size);
  }
  if (old != nullptr && old != block) state::release(old, *old, meter_);
  rows_.origin.in<uintptr_t>(entry) = std::bit_cast<uintptr_t>(start) - first * rows_.row_size;
  rows_.limit.in(entry) = first + capacity;
}

int64_t FrameRows::first_needed(const std::byte* entry) const {
  int64_t first = head_of(rows_, entry);
  for (const SharedFrame* frame : rows_.later_frames)
    first = std::min(first, head_of(*frame, entry));
  return first;
}

int64_t FrameRows::rows_taken() const {
  return table_.size() != 0 ? rows_.tail.in(table_.at(state::kFirstRef)) : 0;
}

int64_t FrameRows::rows_held() const {
  return table_.size() != 0 ? rows_taken() - first_needed(table_.at(state::kFirstRef)) : 0;
}

void FrameRows::add_phase(std::vector<int64_t>& phase) const {
  phase.push_back(rows_held());
  if (table_.size() == 0) return;
  const auto add_split = [&](const SharedFrame& frame) {
    if (!frame.is_split_seen) return;
    const Stacks* stacks = frame.stacks.in<Stacks*>(table_.at(state::kFirstRef));
    phase.push_back(stacks != nullptr ? rows_taken() - stacks->split : -1);
  };
  add_split(rows_);
  for (const SharedFrame* frame : rows_.later_frames) add_split(*frame);
}

void FrameRows::make_room(std::byte* entry) {
  constexpr int64_t kFewKeys = 16;
  const int64_t first = first_needed(entry);
  const int64_t rows = rows_.tail.in(entry)-first;
  // More room means fewer moves, but spans may hold any number of rows.
  move_rows(entry, first,
            table_.size() <= kFewKeys ? rows / 4 + 64
            : rows_.has_spans         ? std::min(rows + 2, rows / 4 + 4)
                                      : rows + 4);
}

void FrameRows::save_frame(const SharedFrame& frame, snapshot::Writer& writer) const {
  const SavedFrame& form = frame.saved;
  const std::vector<state::Ref> refs = table_.live_in_order(entries_.serial);
  // These two borrow what they hold.
  std::vector<std::byte> saved(form.entry.size());
  std::vector<std::byte> item(form.ring.items->size());
  const auto at = [&](size_t index) {
    const std::byte* const entry = table_.at(refs[index]);
    const Stacks* stacks = frame.stacks.exists() ? frame.stacks.in<Stacks*>(entry) : nullptr;
    std::copy_n(entry, form.entry.key_size(), saved.data());
    for (const auto& [own, field] : form.entry_fields) {
      std::copy_n(entry + own.offset, size_of(own.storage), &saved[field.offset]);
    }
    form.split.in(saved.data()) = stacks != nullptr ? stacks->split : head_of(frame, entry);
    form.is_stacked.in<bool>(saved.data()) = stacks != nullptr;
    if (form.admitted.exists()) form.admitted.in(saved.data()) = end_of(frame, entry);
    return saved.data();
  };
  const auto write_ring = [&](size_t index) {
    const std::byte* const entry = table_.at(refs[index]);
    const int64_t head = head_of(frame, entry);
    writer.bytes().number(head).number(rows_.tail.in(entry)-head);
    for (int64_t number = head; number < rows_.tail.in(entry); ++number) {
      for (const auto& [own, field] : form.row_fields) {
        std::copy_n(row(entry, number) + own.offset, size_of(own.storage), &item[field.offset]);
      }
      writer.write_record(*form.ring.items, item.data());
    }
  };
  writer.part().numbers["rows shared with"] = {spec_.id};
  writer.begin_section("entries", form.entry);
  writer.write({.count = refs.size(),
                .at = at,
                .keys = form.entry.keys(),
                .ring = &form.ring,
                .write_ring = write_ring});
  if (forgotten_) forgotten_->save(writer);
}

void FrameRows::restore_rows(const SharedFrame& frame, std::byte* saved, std::byte* entry) {
  const SavedFrame& form = frame.saved;
  const auto& ring = form.ring.in<state::Ring>(saved);
  const int64_t split = form.split.in(saved);
  const int64_t end = form.admitted.exists() ? form.admitted.in(saved) : ring.tail;
  snapshot::expect(ring.head <= split && split <= end && end <= ring.tail &&
                   ring.tail == rows_.tail.in(entry));
  if (ring.head < first_held(entry)) move_rows(entry, ring.head, 1);
  for (int64_t number = ring.head; number < ring.tail; ++number) {
    for (const auto& [own, field] : form.row_fields) {
      std::copy_n(ring.at(*form.ring.items, number) + field.offset, size_of(own.storage),
                  row(entry, number) + own.offset);
    }
  }
  for (const auto& [own, field] : form.entry_fields) {
    if (own.items) {
      std::swap(own.in<state::Ring>(entry), field.in<state::Ring>(saved));
    } else {
      own.in(entry) = std::max(own.in(entry), field.in(saved));
    }
  }
  if (frame.admitted.exists()) frame.admitted.in(entry) = end;
  const bool is_long = end - ring.head > Stacks::kShortRows;
  snapshot::expect(!is_long || frame.stacks.exists() || frame.totals_size == 0);
  run(frame.rebuild_frame, entry, ring.head,
      form.is_stacked.in<uint8_t>(saved) != 0 ? split
      : is_long                               ? end
                                              : -1);
}

void FrameRows::restore_frame(const SharedFrame& frame, const snapshot::Reader& reader) {
  const SavedFrame& form = frame.saved;
  const bool is_first = &frame == &rows_;
  if (is_first && forgotten_) forgotten_->restore(reader, cursor_.watermark);
  state::RecordPool loaded(form.entry, meter_);
  state::Ref last = 0;
  size_t count = 0;
  reader.read("entries", form.entry, meter_, [&](const snapshot::Reader::Record& record) {
    std::byte* const saved = loaded.at(loaded.create());
    record.load(saved);
    const state::Ref ref = is_first ? table_.find_or_insert(saved) : table_.find(saved);
    // Every stage that shared the rows has saved the same keys, in the same order.
    snapshot::expect(ref > std::exchange(last, ref));
    std::byte* const entry = table_.at(ref);
    if (is_first) {
      rows_.limit.in(entry) = rows_.tail.in(entry) = form.ring.in<state::Ring>(saved).tail;
      if (entries_.serial.exists()) entries_.serial.in(entry) = record.ordinal;
    }
    restore_rows(frame, saved, entry);
    if (is_first) schedule_restored(ref);
    loaded.clear();
    ++count;
  });
  snapshot::expect(count == table_.size());
}

void resize_stacks(Stacks*& stacks, size_t totals_size, int64_t suffixes, state::Meter& meter) {
  const size_t needed = suffixes == 0 ? 0 : sizeof(Stacks) + (suffixes + 1) * totals_size;
  if (stacks != nullptr) {
    if (needed <= stacks->bytes && stacks->bytes <= needed + needed / 2) return;
    state::release(stacks, stacks->bytes, meter);
    stacks = nullptr;
  }
  if (suffixes == 0) return;
  const size_t bytes = needed + suffixes / 8 * totals_size;
  stacks = new (state::resize(nullptr, 0, bytes, meter)) Stacks{bytes};
}

std::unique_ptr<Operator> FrameRowsSpec::start(Environment& environment) const {
  return std::make_unique<FrameRows>(environment, *this);
}

std::unique_ptr<Operator> LaterFrameSpec::start(Environment& environment) const {
  return std::make_unique<LaterFrame>(environment, *this);
}

}  // namespace flowjit::operators
