#pragma once

#include <array>
#include <functional>
#include <optional>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/key_probe.h"

namespace flowjit::codegen {

// One row's or timer's turn with its key's entry, in a process or a match.
class KeyTurn {
 public:
  // Of a row. A key that has no entry gets the workspace's.
  KeyTurn(const Site& site, const Row& row, ir::Value ordinal);
  // Of a timer.
  KeyTurn(const Site& site, ir::Value entry);

  const Site& site() const { return site_; }
  ir::Value entry() const { return entry_; }
  ir::Value workspace() const;
  // A record that starts with the key.
  ir::Value key() const { return probe_ ? probe_->spill() : entry_; }

  void set_timer(const operators::ProcessSpec::Timer& timer, const Scalar& time) const;
  // An event timer has had an effect, which the key's earlier rows would come too late for.
  void pass(ir::Value now) const;
  void stop_if(ir::Value condition, const Span& span, const char* cause) const;
  // Keeps, frees or schedules the entry.
  void end(ir::Value is_blank) const;

 private:
  void free() const;
  void settle(ir::Value is_blank) const;
  void note_blank(const operators::KeyMarks& marks) const;
  ir::Value is_due_sooner() const;
  ir::Value holds_much_room() const;

  Site site_;
  ir::Function& code_;
  const lower::Processing& op_;
  const Row* row_ = nullptr;
  ir::Value ordinal_;
  std::optional<KeyProbe> probe_;
  ir::Value entry_;
  std::array<ir::Variable, 2> earliest_;  // By TimeDomain, of the timers that this turn has set.
};

// Has the row's ordinal too.
using RowTurn = std::function<void(const Site&, Row, ir::Value)>;

// A row that is due has its turn at once, and any other when the `release` hook gives it.
void take_in_time_order(const Site& site, Row row, const RowTurn& turn);
void define_release_hook(Unit& unit, const lower::Processing& op, const RowTurn& turn);

// A row of the keys of a record, at a time that later stages can take.
Row row_of_keys(const Site& site, ir::Value key, ir::Value time, ir::Value flushed);

}  // namespace flowjit::codegen
