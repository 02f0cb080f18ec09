#include "runtime/operators/lane_frame.h"

#include <algorithm>
#include <bit>

#include "runtime/snapshot/reader.h"
#include "runtime/snapshot/writer.h"
#include "runtime/state/ring.h"

namespace flowjit::operators {
namespace {

constexpr int64_t kLanes = LaneState::kLanes;

// A wide value that lay across two cache lines would take twice as long.
std::byte* reserve_lines(Block<std::byte>& block, const std::byte* old, size_t old_bytes,
                         size_t bytes) {
  Block<std::byte> grown;
  std::byte* const memory = grown.reserve(bytes + kCacheLine);
  std::byte* const start = memory + -std::bit_cast<uintptr_t>(memory) % kCacheLine;
  std::copy_n(old, old_bytes, start);
  block = std::move(grown);
  return start;
}

}  // namespace

LaneFrame::LaneFrame(Environment& environment, const LaneSpec& spec)
    : Holding(environment, spec, environment.make_cursor<LaneCursor>(spec)), frame_(spec) {
  static_cast<LaneCursor&>(cursor_).lanes = &state_;
  state_.kept = reserve_lines(kept_, nullptr, 0, (LaneState::Count + 1) * wide_totals_size());
  state_.total = state_.kept + LaneState::Count * wide_totals_size();
  blank_totals(state_.kept, LaneState::Count);
}

void LaneFrame::blank_totals(std::byte* first, size_t count) const {
  for (const state::Field& field : frame_.totals.fields()) {
    const size_t size = size_of(field.storage);
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      std::copy_n(&frame_.totals.blank()[field.offset], size,
                  first + field.offset * kLanes + lane * size);
    }
  }
  for (size_t index = 1; index < count; ++index) {
    std::copy_n(first, wide_totals_size(), first + index * wide_totals_size());
  }
}

void LaneFrame::grow() {
  const int64_t groups =
      std::min(std::max(2 * groups_, cursor_.arrivals / kLanes + 16), frame_.row_groups());
  const size_t row_size = frame_.row_size * kLanes;
  meter_.add((groups - groups_) * (wide_totals_size() + row_size));
  state_.block = reserve_lines(block_, state_.block, groups_ * wide_totals_size(),
                               groups * wide_totals_size());
  state_.rows = reserve_lines(rows_, state_.rows, groups_ * row_size, groups * row_size);
  std::fill_n(state_.rows + groups_ * row_size, (groups - groups_) * row_size, std::byte{0});
  blank_totals(state_.block + groups_ * wide_totals_size(), groups - groups_);
  groups_ = groups;
  // A row also reads the suffix after its own group's.
  state_.room = groups == frame_.row_groups() ? kAfterAll : (groups - 1) * kLanes;
}

void LaneFrame::finish() {
  block_ = Block<std::byte>();
  rows_ = Block<std::byte>();
  groups_ = 0;
  meter_.bytes = 0;
}

void LaneFrame::count_usage(StageUsage& usage) const { usage.keys = groups_ != 0 ? 1 : 0; }

std::byte* LaneFrame::operand(const state::Field& field, int64_t number) const {
  return state_.rows +
         (number / kLanes % frame_.row_groups() * frame_.row_size + field.offset) * kLanes +
         number % kLanes * size_of(field.storage);
}

void LaneFrame::save_state(snapshot::Writer& writer) const {
  const SavedFrame& form = frame_.saved;
  writer.begin_section("entries", form.entry);
  if (groups_ == 0) return;
  const int64_t head = std::max<int64_t>(cursor_.arrivals - frame_.size, 0);
  std::vector<std::byte> entry(form.entry.size());
  form.split.in(entry.data()) = head;
  const auto write_ring = [&](size_t /*index*/) {
    std::vector<std::byte> item(form.ring.items->size());
    writer.bytes().number(head).number(cursor_.arrivals - head);
    for (int64_t number = head; number < cursor_.arrivals; ++number) {
      for (const auto& [own, field] : form.row_fields) {
        std::copy_n(operand(own, number), size_of(own.storage), &item[field.offset]);
      }
      writer.write_record(*form.ring.items, item.data());
    }
  };
  writer.write({.count = 1,
                .at = [&](size_t /*index*/) { return entry.data(); },
                .ring = &form.ring,
                .write_ring = write_ring});
}

void LaneFrame::start_at(int64_t number) {
  cursor_.arrivals = number;
  state_.position = number / kLanes % std::max<int64_t>(frame_.groups(), 1);
  state_.row_group = number / kLanes % frame_.row_groups();
}

// The rows are taken again under their own numbers, so their floats are added as they were.
void LaneFrame::restore_state(const snapshot::Reader& reader) {
  const SavedFrame& form = frame_.saved;
  cursor_.arrivals = 0;
  state::RecordPool loaded(form.entry, meter_);
  reader.read("entries", form.entry, meter_, [&](const snapshot::Reader::Record& saved) {
    std::byte* const entry = loaded.at(loaded.create());
    saved.load(entry);
    const auto& ring = form.ring.in<state::Ring>(entry);
    snapshot::expect(loaded.size() == 1 &&
                     ring.head == std::max<int64_t>(ring.tail - frame_.size, 0));
    start_at(ring.head);
    for (int64_t number = ring.head; number < ring.tail; ++number) {
      if (number >= state_.room) grow();
      for (const auto& [own, field] : form.row_fields) {
        std::copy_n(ring.at(*form.ring.items, number) + field.offset, size_of(own.storage),
                    operand(own, number));
      }
      run(frame_.replay);
    }
  });
}

std::unique_ptr<Operator> LaneSpec::start(Environment& environment) const {
  return std::make_unique<LaneFrame>(environment, *this);
}

}  // namespace flowjit::operators
