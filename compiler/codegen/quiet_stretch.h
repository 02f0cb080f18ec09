#pragma once

#include "compiler/codegen/row.h"

namespace flowjit::codegen {

// The times for which a loop has nothing to do but note the greatest: they are in range, make
// nothing due, and belong to the current window. One comparison then serves an ordinary row, and
// the watermark is passed on only when it is needed.
class QuietStretch {
 public:
  // Before the loop, at its time stage.
  explicit QuietStretch(const Site& site);

  bool covers(size_t stage) const {
    return stage == site_.index() || stage == plan_.grid || stage == plan_.process;
  }
  ir::Value holds(ir::Value time) const;
  // Without a lag: whether rows have taken the watermark to just before this time, and no further.
  ir::Value has_just_reached(ir::Value time) const;
  // For a row that can no longer be rejected.
  void move_time(const Row& row, ir::Value time) const;
  // After the current window has changed.
  void fit_to_window() const;
  // Brings every watermark up to date, for code that may read one or set a timer.
  void settle() const;

 private:
  ir::Value first_busy_time() const;

  Site site_;
  ir::Function& code_;
  const lower::Time::Quiet& plan_;
  TimeRange times_;
  ir::Variable greatest_;
  ir::Variable busy_;  // From this time on, a row may make something due.
  ir::Variable from_;
  ir::Variable width_;
  ir::Value follows_rows_;  // The watermark is at least a tick before the greatest time.
};

// That of the loop being written, if the site is its time stage, its grid or its process.
const QuietStretch* quiet_stretch_of(const Site& site);

}  // namespace flowjit::codegen
