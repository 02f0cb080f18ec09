#pragma once

#include "compiler/codegen/state/aggregation.h"
#include "compiler/codegen/state/records.h"

namespace flowjit::codegen {

// What the row gives the accumulators when this step takes it.
Contribution for_step(const Site& site, Contribution row, size_t step);

// To and from an item of a log or a backlog.
void store_taken_row(const Site& site, ir::Value item, const Contribution& row);
Contribution load_taken_row(const Site& site, ir::Value item, size_t step);

// A key's lower::Match::Logs.
class StepLogs {
 public:
  StepLogs(const Site& site, ir::Value entry);

  ir::Value has_rows() const;
  // Once, however many attempts take it.
  void add(size_t step, const Contribution& row) const;
  void take(size_t step, const Contribution& row, ir::Value attempt) const;
  // The attempt has taken all that the step has logged since its last row.
  void catch_up(size_t step, ir::Value attempt) const;
  // Adds to its totals the rows that they lack.
  void settle(ir::Value attempt) const;
  void drop_before(ir::Value number) const;

 private:
  RingView rows_of(const lower::Match::Log& log) const { return {site_, entry_, log.rows}; }
  ir::Value number_at(const RingView& rows, ir::Value position) const;
  // The position of the first row with at least this number.
  ir::Value search(const RingView& rows, ir::Value number) const;
  void note(const lower::Match::Log& log, ir::Value attempt, ir::Value first, ir::Value last) const;
  void write_settle(ir::Value attempt) const;

  Site site_;
  ir::Function& code_;
  const lower::Match& op_;
  ir::Value entry_;
};

}  // namespace flowjit::codegen
