#include "compiler/codegen/state/lane_scan.h"

namespace flowjit::codegen {

using operators::LaneState;

static_assert(LaneState::kLanes == ir::kLanes);

LaneScan::LaneScan(const Site& site, ir::Value lane)
    : site_(site),
      code_(site.code()),
      op_(site.get<lower::Lanes>()),
      lane_(lane),
      state_(site.cursor(&LaneCursor::lanes).load(ir::Kind::Pointer)) {}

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

Place LaneScan::row_place() const {
  const ir::Value group = member(offsetof(LaneState, row_group)).load();
  return Place::in_lanes(member(offsetof(LaneState, rows))
                             .load(ir::Kind::Pointer)
                             .at(group * (op_.row_size * ir::kLanes)),
                         lane_);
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
  copy_totals(site_, both, older);
  merge_totals(site_, both, newer);
  return both;
}

// What `current` was for the row so many rows back.
Place LaneScan::delayed(Kept which, Place current, int64_t rows) {
  if (rows == 0) return current;
  changes_.emplace_back(kept(which, lane_), current);
  if (lane_.exists()) return kept(which, (lane_ - rows) & (ir::kLanes - 1));
  const Place earlier = kept(which, {});
  const Place shifted = new_totals(site_, /*is_wide=*/true);
  for (const state::Field& field : op_.totals.fields()) {
    shifted.set(field, current[field].delayed(earlier[field], rows));
  }
  return shifted;
}

Place LaneScan::slide_groups(Place group) {
  if (op_.groups() == 1) return group;
  const ir::Value position = member(offsetof(LaneState, position)).load();
  const Place prefix = merged(kept(Kept::Prefix, lane_), group);
  changes_.emplace_back(kept(Kept::Prefix, lane_), prefix);
  changes_.emplace_back(wide_record(offsetof(LaneState, block), position, lane_), group);
  return merged(wide_record(offsetof(LaneState, block), position + 1, lane_), prefix);
}

Place LaneScan::slide(const Contribution& row) {
  std::vector<Place> doubled{new_totals(site_, !lane_.exists())};
  accumulate(site_, lower::Group::Mergeable, doubled[0], row);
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
  copy_totals(site_, result, total.value());
  return result;
}

void LaneScan::commit() const {
  for (const auto& [target, source] : changes_) copy_totals(site_, target, source);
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
  copy_totals(site_, suffix, group(last));
  code_.count(code_.word(1), last, [&](ir::Value done) {
    const Place place = group(last - done);
    copy_totals(site_, suffix, merged(place, suffix));
    copy_totals(site_, place, suffix);
  });
  blank_totals(site_, kept(Kept::Prefix, {}));
  member(offsetof(LaneState, position)).store(code_.word(0));
}

}  // namespace flowjit::codegen
