#pragma once

#include <vector>

#include "compiler/codegen/state/aggregation.h"

namespace flowjit::codegen {

// The site's operators::SharedFrame, in one key's entry.
class FrameView {
 public:
  FrameView(const Site& site, ir::Value entry);

  // For the stage that has the rows.
  void append_row(ir::Value time) const;
  // Slides the frame to the last row, and gives its aggregates.
  std::vector<Scalar> take(Contribution row) const;
  // Works out a restored frame's state from its rows. A short one has the split -1.
  void rebuild(ir::Value head, ir::Value split) const;

  ir::Value has_stacks() const;
  // These prefetch what a row will need. The last reads what `fetch_stacks` fetched.
  void fetch_next_row() const;
  void fetch_short_rows() const;
  void fetch_stacks() const;
  void fetch_oldest_rows() const;

 private:
  ir::Value row_at(ir::Value number) const;
  ir::Value time_at(ir::Value number) const;
  Contribution stored_row(ir::Value number) const;
  ir::Value end() const;
  ir::Value stacks() const;
  ir::Value back() const;
  ir::Value suffix(ir::Value index) const;
  void add_rows(lower::Group group, ir::Value totals, ir::Value begin, ir::Value end) const;
  ir::Value evict(ir::Value head, ir::Value end, ir::Value last, ir::Value time) const;
  void restack(ir::Value head, ir::Value split) const;
  void call_restack(ir::Value head, ir::Value split) const;
  void total_stacks(Place total, ir::Value head) const;

  Site site_;
  ir::Function& code_;
  const lower::Framing& op_;
  const plan::Rolling& rolling_;
  const operators::SharedFrame& frame_;
  Site owner_;
  const operators::FrameRowsSpec& rows_;
  ir::Value entry_;
};

}  // namespace flowjit::codegen
