// Rows go straight into the columns of the batch that a sink is building.

#include "compiler/codegen/flow.h"

namespace flowjit::codegen {
namespace {

ir::Value output_cursor(const Site& sink, size_t member) {
  return sink.cursor(&SinkCursor::output).at(static_cast<int64_t>(member));
}

ir::Value output_slot(const Site& sink, size_t column, size_t member) {
  const size_t offset = operators::slot_offset(sink.unit().plan.stages.size(),
                                               sink.get<operators::SinkSpec>().first_slot + column);
  return sink.context().at(static_cast<int64_t>(offset + member)).load(ir::Kind::Pointer);
}

}  // namespace

ir::Value has_room(const Site& sink, int64_t rows) {
  return output_cursor(sink, offsetof(BatchBuilder::Cursor, rows)).load() + rows <=
         output_cursor(sink, offsetof(BatchBuilder::Cursor, capacity)).load();
}

void write_to_sink(const Site& sink, const Row& row, bool is_wide) {
  ir::Function& code = sink.code();
  const plan::Sink& logical = *sink.get<lower::Sink>().logical;
  const ir::Value rows = output_cursor(sink, offsetof(BatchBuilder::Cursor, rows));
  const ir::Value at = rows.load();
  const auto store = [&](size_t column, size_t member, ir::Value value, size_t size) {
    const ir::Value address = output_slot(sink, column, member).at(at * size);
    address.store(is_wide ? value.widened() : value);
    if (is_wide && size > 1) address.at(kWideAhead).prefetch(2);
  };
  for (size_t index = 0; index < logical.columns.size(); ++index) {
    const Scalar& column = row.columns.at(logical.columns[index]);
    if (column.is_text()) {
      sink.call(primitives::append_text, code.word(static_cast<int64_t>(logical.output)),
                code.word(static_cast<int64_t>(index)), column.value,
                column.null.select(code.word(0), column.size));
    } else if (column.type == kBool) {
      store(index, offsetof(BatchBuilder::Slot, values), column.value.to(ir::Kind::Byte), 1);
    } else {
      store(index, offsetof(BatchBuilder::Slot, values), column.value,
            state::size_of(state::storage_of(column.type)));
    }
    if (column.null.constant() == 0) continue;
    store(index, offsetof(BatchBuilder::Slot, valid), (!column.null).to(ir::Kind::Byte), 1);
  }
  rows.store(at + (is_wide ? ir::kLanes : 1));
}

void take(const Site& site, const lower::Sink& op, Row row, size_t /*side*/) {
  if (!commit(site, row)) return;
  if (site.exchange() != nullptr) return send(site, op.channel, op.logical->columns, row);
  site.rarely(!has_room(site, 1), [&] {
    site.call(primitives::make_room, site.code().word(static_cast<int64_t>(op.output)));
  });
  write_to_sink(site, row, /*is_wide=*/false);
}

}  // namespace flowjit::codegen
