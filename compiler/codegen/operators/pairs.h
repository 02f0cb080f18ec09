#pragma once

#include <map>
#include <optional>

#include "compiler/codegen/flow.h"

// What all joins do with their two sides' rows.
namespace flowjit::codegen {

// `left` with the columns of a right row under their new names.
Row paired(const Site& site, Row left, const Row& right);
// A right row of nulls.
Row no_partner(const Site& site, const Row& left);
Row marked_if_flushed(const Site& site, Row row);
ir::Value passes_condition(const Site& site, const Row& pair);

ir::Value side_watermark(const Site& site, size_t side);
// No right row up to here is still to come.
ir::Value right_progress(const Site& site);
// As in LoopState::floors.
std::optional<ir::Value> floor_of(const Site& site, size_t side);
// For a join that answers left rows in turn: none before this time is still to be given.
ir::Value first_left_time(const Site& site);
void drop_if_late(const Site& site, const Row& row, size_t side);
void drop_if_it_can_meet_none(const Site& site, const Row& right);
// In the side's queue.
void hold_in_order(const Site& site, const Row& row, size_t side);

// The hook gives `write` a row that the side has held.
void define_release(Unit& unit, const operators::OperatorSpec& op, const operators::RowHook& hook,
                    size_t side, const std::function<void(const Site&, const Row&)>& write);

// The right half of a pair, set on several paths so that the code after the join is written once.
class PartnerVariable {
 public:
  PartnerVariable(const Site& site, const lower::RowFormat& format)
      : flushed_(site.code().variable(site.code().bit(false))) {
    for (const auto& [id, field] : format.columns) {
      columns_.emplace(id, ScalarVariable(site.code(), field.type));
    }
  }

  void set(const Row& right) const {
    for (const auto& [id, column] : columns_) column.set(right.columns.at(id));
    flushed_.set(right.flushed);
  }
  Row get() const {
    Row right{.flushed = flushed_.get()};
    for (const auto& [id, column] : columns_) right.columns[id] = column.get();
    return right;
  }

 private:
  std::map<plan::ColumnId, ScalarVariable> columns_;
  ir::Variable flushed_;
};

}  // namespace flowjit::codegen
