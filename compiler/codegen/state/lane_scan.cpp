#include "compiler/codegen/state/lane_scan.h"

namespace flowjit::codegen {

using operators::LaneState;

static_assert(LaneState::kLanes == ir::kLanes);
constexpr int64_t kGroupsAhead = 24;

LaneScan::LaneScan(const Site& site, ir::Value lane)
    : site_(site),
      code_(site.code()),
      op_(site.get<lower::Lanes>()),
      lane_(lane),
      state_(site.cursor(&LaneCursor::lanes).load(ir::Kind::Pointer)) {
  for (const auto& each : op_.aggregation.accumulators) {
    if (!each->is_count())
      scanned_.insert(scanned_.end(), each->fields.begin(), each->fields.end());
  }
}

void LaneScan::copy(Place target, Place source) const {
  for (const state::Field* field : scanned_) target.set(*field, source[*field]);
}

ir::Value LaneScan::lacks_room() const {
  return site_.cursor(&Cursor::arrivals).load() >= member(offsetof(LaneState, room)).load();
}

ir::Value LaneScan::rows() const {
  const ir::Value first = site_.cursor(&Cursor::arrivals).load() + 1;
  return min(lane_.exists() ? first : first + code_.lane_numbers(), code_.word(op_.size));
}

Place LaneScan::wide_record(size_t array, ir::Value index, ir::Value lane) const {
  return Place::in_lanes(
      member(array).load(ir::Kind::Pointer).at(index * (op_.totals.size() * ir::kLanes)), lane);
}

Place LaneScan::kept(Kept which, ir::Value lane) const {
  return wide_record(offsetof(LaneState, kept), code_.word(which), lane);
}

Place LaneScan::row_place(ir::Value group, ir::Value lane) const {
  return Place::in_lanes(member(offsetof(LaneState, rows))
                             .load(ir::Kind::Pointer)
                             .at(group * (op_.row_size * ir::kLanes)),
                         lane);
}

Place LaneScan::row_place() const {
  return row_place(member(offsetof(LaneState, row_group)).load(), lane_);
}

void LaneScan::store_row(const Contribution& row) const {
  const Place place = row_place();
  for (size_t index = 0; index < row.operands.size(); ++index) {
    store_operands(op_.aggregation.operands[index], row.operands[index],
                   [&](const state::Field& field, ir::Value value) { place.set(field, value); });
  }
}

Contribution LaneScan::stored_row() const {
  const Place place = row_place();
  Contribution row;
  for (const lower::Operands& fields : op_.aggregation.operands) {
    row.operands.push_back(
        load_operands(fields, [&](const state::Field& field) { return place[field]; }));
  }
  return row;
}

Place LaneScan::merged(Place older, Place newer) const {
  const Place both = new_totals(site_, !lane_.exists());
  copy(both, older);
  merge_totals(site_, both, newer, Only::Uncounted);
  return both;
}

// What `current` was for the row so many rows back.
Place LaneScan::delayed(Kept which, Place current, int64_t rows) {
  if (rows == 0) return current;
  changes_.emplace_back(kept(which, lane_), current);
  if (lane_.exists()) return kept(which, (lane_ - rows) & (ir::kLanes - 1));
  const Place earlier = kept(which, {});
  const Place shifted = new_totals(site_, /*is_wide=*/true);
  for (const state::Field* field : scanned_) {
    shifted.set(*field, current[*field].delayed(earlier[*field], rows));
  }
  return shifted;
}

// Only a long frame's block leaves the cache.
void LaneScan::fetch_group(ir::Value index) const {
  constexpr size_t kCachedBytes = 32 << 10;
  if (op_.groups() * op_.totals.size() * ir::kLanes <= kCachedBytes) return;
  const Place group = wide_record(offsetof(LaneState, block), index, {});
  for (const state::Field* field : scanned_) group.totals.at(field->offset * ir::kLanes).prefetch();
}

Place LaneScan::slide_groups(Place group) {
  if (op_.groups() == 1) return group;
  const ir::Value position = member(offsetof(LaneState, position)).load();
  const Place prefix = merged(kept(Kept::Prefix, lane_), group);
  if (!lane_.exists()) fetch_group(position + kGroupsAhead);
  changes_.emplace_back(kept(Kept::Prefix, lane_), prefix);
  changes_.emplace_back(wide_record(offsetof(LaneState, block), position, lane_), group);
  return merged(wide_record(offsetof(LaneState, block), position + 1, lane_), prefix);
}

void LaneScan::slide_counts(Place totals, const Contribution& row) {
  // The ring has two groups more than the frame, so the rows that leave lie in the next two. Until
  // it has come round, those have no memory yet, and no rows leave.
  const int64_t rest = op_.size % ir::kLanes;
  const ir::Value own = member(offsetof(LaneState, row_group)).load();
  const ir::Value arrivals = site_.cursor(&Cursor::arrivals).load();
  const auto fates_ahead = [&](int64_t groups, const lower::Operands& fields) {
    const ir::Value is_there = arrivals >= (op_.row_groups() - groups) * ir::kLanes;
    const ir::Value ahead = own + groups;
    const ir::Value group =
        is_there.select((ahead < op_.row_groups()).select(ahead, ahead - op_.row_groups()), own);
    return is_there.select(row_place(group, {})[fields.taken].lanes_as_bytes(), code_.word(0));
  };
  constexpr int64_t kOnes = 0x0101010101010101;
  for (const auto& each : op_.aggregation.accumulators) {
    if (!each->is_count()) continue;
    const lower::Operands& fields = op_.aggregation.operands[each->operands];
    const ir::Value fate = fate_of(fields, row.operands[each->operands]);
    // In a frame of under eight rows some leave from this group, which a wide loop has yet to
    // store.
    const bool is_unstored = op_.groups() == 0 && !lane_.exists();
    ir::Value leaving = (is_unstored ? fate.lanes_as_bytes() : fates_ahead(2, fields)) << 8 * rest;
    if (rest != 0)
      leaving = leaving | fates_ahead(1, fields).unsigned_shift_right(code_.word(64 - 8 * rest));
    // Each Fate but Skipped is a bit of its own.
    const int bit = each->kind == lower::AccumulatorKind::Count ? 0 : 1;
    const state::Field& field = *each->fields[0];
    ir::Value count = kept(Kept::One, code_.word(0))[field];
    if (lane_.exists()) {
      count = count + (fate.to(ir::Kind::Word) >> bit & 1) - (leaving >> (lane_ * 8 + bit) & 1);
      counts_.emplace_back(&field, count);
    } else {
      // Multiplying sums the bytes up to each one. They are each 1 too high, so that none is
      // negative.
      const ir::Value sums =
          ((fate.lanes_as_bytes() >> bit & kOnes) + kOnes - (leaving >> bit & kOnes)) * kOnes;
      counts_.emplace_back(&field, count + (sums >> 56) - ir::kLanes);
      count = sums.bytes_as_lanes().to(ir::Kind::Word) - (code_.lane_numbers() + 1) + count;
    }
    totals.set(field, count);
  }
}

Place LaneScan::slide(const Contribution& row) {
  std::vector<Place> doubled{new_totals(site_, !lane_.exists())};
  accumulate(site_, lower::Group::Mergeable, doubled[0], row, Only::Uncounted);
  for (int64_t rows = 1; 2 * rows <= std::min(op_.size, ir::kLanes); rows *= 2) {
    const auto which = static_cast<Kept>(doubled.size() - 1);
    doubled.push_back(merged(delayed(which, doubled.back(), rows), doubled.back()));
  }
  std::optional<Place> total;
  int64_t rest = op_.size % ir::kLanes;
  if (op_.groups() != 0) total = delayed(Kept::Groups, slide_groups(doubled.back()), rest);
  for (const Kept which : {Kept::Four, Kept::Two, Kept::One}) {
    if (rest < 1 << which) continue;
    const Place part = delayed(which, doubled[which], rest -= 1 << which);
    total = total ? merged(*total, part) : part;
  }
  // It may be a kept one, which is about to change.
  const Place result = new_totals(site_, !lane_.exists());
  copy(result, total.value());
  slide_counts(result, row);
  return result;
}

void LaneScan::commit() const {
  for (const auto& [target, source] : changes_) copy(target, source);
  for (const auto& [field, count] : counts_) kept(Kept::One, code_.word(0)).set(*field, count);
  increment(site_.cursor(&Cursor::arrivals), lane_.exists() ? 1 : ir::kLanes);
  code_.when(lane_.exists() ? equal(lane_, ir::kLanes - 1) : code_.bit(true), [&] { end_group(); });
}

void LaneScan::end_group() const {
  const ir::Value row_group = member(offsetof(LaneState, row_group));
  const ir::Value next = row_group.load() + 1;
  row_group.store(equal(next, op_.row_groups()).select(code_.word(0), next));
  if (op_.groups() < 2) return;
  code_.when(
      equal(increment(member(offsetof(LaneState, position))), op_.groups()),
      [&] {
        site_.call_timeless("turn_over", {},
                            [](const Site& site) { LaneScan(site, {}).turn_over(); });
      },
      ir::Odds::Rare);
}

void LaneScan::turn_over() const {
  const auto group = [&](ir::Value index) {
    return wide_record(offsetof(LaneState, block), index, {});
  };
  const ir::Value last = code_.word(op_.groups() - 1);
  const Place suffix = new_totals(site_, /*is_wide=*/true);
  copy(suffix, group(last));
  code_.count(code_.word(1), last, [&](ir::Value done) {
    const Place place = group(last - done);
    fetch_group(last - done - kGroupsAhead);
    copy(suffix, merged(place, suffix));
    copy(place, suffix);
  });
  copy(kept(Kept::Prefix, {}), new_totals(site_, /*is_wide=*/true));
  member(offsetof(LaneState, position)).store(code_.word(0));
}

}  // namespace flowjit::codegen
