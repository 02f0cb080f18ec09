#pragma once

#include <span>
#include <vector>

#include "compiler/plan/plan.h"
#include "runtime/state/layout.h"

namespace flowjit::lower {

// Where a row lies in a record.
struct RowFormat {
  struct Column {
    plan::ColumnId id;
    state::Field field;
  };

  std::vector<Column> columns;
  state::Field origin;
  state::Field flushed;

  const state::Field& field(plan::ColumnId id) const;
};

struct RowMarks {
  bool origin = false;
  bool flushed = false;
};

RowFormat add_row(state::Layout& layout, const plan::Plan& plan,
                  std::span<const plan::ColumnId> columns, RowMarks marks);
void add_keys(state::Layout& layout, const plan::Plan& plan, std::span<const plan::ColumnId> keys);

state::Field word_field(std::string name, Type type = kInt);
// For a value that is not null.
state::Field operand_field(std::string name, Type type, bool counts_ticks);
state::Field byte_field(std::string name);
// One that snapshots leave out.
state::Field derived_field(std::string name);
state::Field ring_field(std::string name, state::Layout item);
state::Field state_field(const std::string& owner, const plan::StateVariable& variable);

}  // namespace flowjit::lower
