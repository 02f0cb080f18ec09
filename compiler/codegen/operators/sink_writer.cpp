#include "compiler/codegen/operators/sink_writer.h"

#include "compiler/codegen/flow.h"

namespace flowjit::codegen {

using ir::Kind;

SinkWriter::SinkWriter(const Site& site)
    : site_(site),
      sink_(*site.get<lower::Sink>().logical),
      rows_(site.code().variable(
          site.cursor(&SinkCursor::output).at(offsetof(BatchBuilder::Cursor, rows)).load())) {
  for (size_t column = 0; column < sink_.columns.size(); ++column) {
    values_.push_back(slot(column, offsetof(BatchBuilder::Slot, values)));
    valid_.push_back(slot(column, offsetof(BatchBuilder::Slot, valid)));
  }
}

ir::Value SinkWriter::slot(size_t column, size_t member) const {
  const size_t offset = operators::slot_offset(
      site_.unit().plan.stages.size(), site_.get<operators::SinkSpec>().first_slot + column);
  return site_.context().at(static_cast<int64_t>(offset + member)).load(Kind::Pointer);
}

void SinkWriter::write(const Row& row) const {
  ir::Function& code = site_.code();
  const ir::Value at = rows_.get();
  for (size_t index = 0; index < sink_.columns.size(); ++index) {
    const Scalar& column = row.columns.at(sink_.columns[index]);
    if (column.is_text()) {
      site_.call(primitives::append_text, code.word(static_cast<int64_t>(sink_.output)),
                 code.word(static_cast<int64_t>(index)), column.value,
                 column.null.select(code.word(0), column.size));
    } else if (column.type == kBool) {
      values_[index].at(at).store(column.value.to(Kind::Byte));
    } else {
      values_[index].at(at * state::size_of(state::storage_of(column.type))).store(column.value);
    }
    if (column.null.constant() != 0) valid_[index].at(at).store((!column.null).to(Kind::Byte));
  }
  rows_.set(at + 1);
}

void SinkWriter::finish() const {
  site_.cursor(&SinkCursor::output).at(offsetof(BatchBuilder::Cursor, rows)).store(rows_.get());
}

void take(const Site& site, const lower::Sink& op, Row row, size_t /*side*/) {
  if (!commit(site, row)) return;
  if (const SinkWriter* straight = site.unit().loop.sink) {
    straight->write(row);
    return;
  }
  ir::Function& code = site.code();
  const ir::Value output = code.word(static_cast<int64_t>(op.output));
  code.when(
      equal(site.cursor(&SinkCursor::output).at(offsetof(BatchBuilder::Cursor, rows)).load(),
            site.cursor(&SinkCursor::output).at(offsetof(BatchBuilder::Cursor, capacity)).load()),
      [&] { site.call(primitives::make_room, output); }, ir::Odds::Rare);
  const SinkWriter writer(site);
  writer.write(row);
  writer.finish();
}

}  // namespace flowjit::codegen
