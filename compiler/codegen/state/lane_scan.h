#pragma once

#include <functional>
#include <vector>

#include "compiler/codegen/state/aggregation.h"

namespace flowjit::codegen {

// The site's lower::Lanes. Rows are dealt to the lanes by their numbers, and each is given the
// totals of the last 2, 4 and 8 rows by doubling. A frame of 8M + R rows is then M totals of 8, all
// from one lane, and R more rows from the smaller totals. Each lane slides its M by two stacks,
// which turn over together after every block of M groups.
//
//   rolling 22, at row i:  [8 to i-14] [8 to i-6] [4 to i-2] [2 to i]
//
// Counts are exact, so they just add the rows that come and subtract those that leave.
//
// One row and eight at once go through the same additions, so batches leave no mark on a float.
class LaneScan {
 public:
  // With no `lane`, for a whole group.
  LaneScan(const Site& site, ir::Value lane);

  ir::Value lacks_room() const;
  void store_row(const Contribution& row) const;
  Contribution stored_row() const;
  // Gives the frame's totals. No state changes until `commit`.
  Place slide(const Contribution& row);
  void commit() const;
  // In the frame, once it has taken the row.
  ir::Value rows() const;
  ir::Value member(size_t offset) const { return state_.at(static_cast<int64_t>(offset)); }

 private:
  using Kept = operators::LaneState::Kept;

  Place wide_record(size_t member, ir::Value index, ir::Value lane) const;
  Place kept(Kept which, ir::Value lane) const;
  Place row_place(ir::Value group, ir::Value lane) const;
  Place row_place() const;
  void copy(Place target, Place source) const;
  void slide_counts(Place totals, const Contribution& row);
  Place merged(Place older, Place newer) const;
  Place delayed(Kept which, Place current, int64_t rows);
  void fetch_group(ir::Value index) const;
  Place slide_groups(Place group);
  void end_group() const;
  void turn_over() const;

  Site site_;
  ir::Function& code_;
  const lower::Lanes& op_;
  ir::Value lane_;
  ir::Value state_;
  std::vector<std::pair<Place, Place>> changes_;  // Targets and sources.
  std::vector<std::pair<const state::Field*, ir::Value>> counts_;
  std::vector<const state::Field*> scanned_;  // The fields that are not counts.
};

}  // namespace flowjit::codegen
