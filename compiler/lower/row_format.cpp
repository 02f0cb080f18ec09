#include "compiler/lower/row_format.h"
#include "runtime/state/containers.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace flowjit::lower {

using state::Field;

const Field& RowFormat::field(plan::ColumnId id) const {
  return std::ranges::find(columns, id, &Column::id)->field;
}

RowFormat add_row(state::Layout& layout, const plan::Plan& plan,
                  std::span<const plan::ColumnId> columns, RowMarks marks) {
  RowFormat format;
  for (const plan::ColumnId id : columns) {
    const plan::Column& column = plan.columns[id];
    Field field = Field::of("column " + column.name, column.type);
    // It tells a column from another of its name.
    field.aliases = {field.name + " #" + std::to_string(id)};
    format.columns.push_back({id, layout.add(std::move(field))});
  }
  if (marks.origin)
    format.origin = layout.add({.name = "origin",
                                .meaning = Field::Meaning::Origin,
                                .initial = Value(kInt, Datum::of_int(Origin().bits))});
  if (marks.flushed) format.flushed = layout.add(byte_field("flushed"));
  return format;
}

void add_keys(state::Layout& layout, const plan::Plan& plan, std::span<const plan::ColumnId> keys) {
  std::vector<Field> fields;
  for (const plan::ColumnId id : keys) {
    fields.push_back(Field::of("key " + plan.columns[id].name, plan.columns[id].type));
  }
  layout.add_keys(std::move(fields));
}

Field word_field(std::string name, Type type) { return {.name = std::move(name), .type = type}; }

Field operand_field(std::string name, Type type, bool counts_ticks) {
  return {.name = std::move(name),
          .storage = state::storage_of(type),
          .type = type,
          .meaning = counts_ticks ? Field::Meaning::Ticks : Field::Meaning::Value};
}

Field byte_field(std::string name) {
  return {.name = std::move(name), .storage = state::Storage::Byte};
}

Field derived_field(std::string name) { return {.name = std::move(name), .saved = false}; }

Field ring_field(std::string name, state::Layout item) {
  return {.name = std::move(name),
          .storage = state::Storage::Ring,
          .items = std::make_shared<const state::Layout>(std::move(item))};
}

Field state_field(const std::string& owner, const plan::StateVariable& variable) {
  const std::string name = owner + "." + variable.name;
  if (variable.kind == plan::StateKind::Container)
    return state::container_field(name, variable.type);
  Field field = Field::of(name, variable.type);
  field.initial = variable.initial;
  return field;
}

}  // namespace flowjit::lower
