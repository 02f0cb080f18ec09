#pragma once

#include "compiler/codegen/state/step_logs.h"

namespace flowjit::codegen {

// One of a key's lower::Match::Queues, with its backlog.
class AttemptQueue {
 public:
  AttemptQueue(const Site& site, ir::Value entry, const lower::Match::Queue& queue);

  const lower::Match::Queue& plan() const { return queue_; }
  const RingView& attempts() const { return attempts_; }
  ir::Value oldest() const { return attempts_.at(attempts_.head()); }

  // Whether an attempt that began with this row, at this time, could only follow one that is here.
  ir::Value would_follow(ir::Value first, ir::Value start) const;
  // For one that is about to be put in it.
  void note_arrival(ir::Value attempt) const;

  // All its attempts take the row, whose arrival is its number.
  void add_to_backlog(const Contribution& row) const;
  // Before an attempt's totals or its last row are read or changed. Logged rows are only noted.
  void catch_up(ir::Value attempt) const;
  // The first is for when all its attempts have caught up. The second keeps what they may need.
  void clear_backlog() const;
  void trim_backlog() const;

 private:
  RingView backlog() const { return {site_, entry_, queue_.backlog.value().rows}; }
  Contribution backlog_row(ir::Value number) const;
  void write_catch_up(ir::Value attempt) const;
  void turn_stacks_over() const;

  Site site_;
  ir::Function& code_;
  const lower::Match& op_;
  const lower::Match::Queue& queue_;
  ir::Value entry_;
  RingView attempts_;
};

// Leaves `from` owning nothing.
void move_attempt(const Site& site, ir::Value from, ir::Value to);
// To its place by age in a ring of attempts.
void move_to_ring(const Site& site, ir::Value attempt, ir::Value record, const state::Field& ring);

}  // namespace flowjit::codegen
