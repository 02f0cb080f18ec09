#include "compiler/codegen/batch_reader.h"

#include "runtime/columns/packed_text.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;

ir::Value byte_with(ir::Value bits, ir::Value index) {
  return bits.at(index >> 3).load(Kind::Byte).to(Kind::Word);
}

ir::Value bit_at(ir::Value bits, ir::Value index) {
  return differ((byte_with(bits, index) >> (index & 7)) & 1, 0);
}

ir::Value bits_from(ir::Value bits, ir::Value index) {
  return ((byte_with(bits, index) | byte_with(bits, index + 7) << 8) >> (index & 7))
      .bits_as_lanes();
}

}  // namespace

BatchReader::BatchReader(const Site& source, size_t input, ir::Value batch, bool has_nulls)
    : site_(source), code_(source.code()), input_(input), batch_(batch), clock_(source.clock()) {
  const operators::MachineSpec& machine = source.unit().plan.machine;
  if (machine.heeds_cuts) cut_ = batch_.at(offsetof(Batch, cut)).load(Kind::Pointer);
  const ir::Value views = batch_.at(offsetof(Batch, columns)).load(Kind::Pointer);
  const ir::Value ones = has_nulls ? code_.text("\xFF") : ir::Value();
  for (const auto [index, type] : machine.inputs[input].used_columns) {
    const ir::Value view = views.at(static_cast<int64_t>(index * sizeof(ColumnView)));
    Column& column =
        columns_.emplace_back(Column{source.plan().inputs[input].columns[index].column, type,
                                     view.at(offsetof(ColumnView, values)).load(Kind::Pointer),
                                     view.at(offsetof(ColumnView, bit_offset)).load()});
    column.has_long_texts =
        differ(view.at(offsetof(ColumnView, form)).load(), static_cast<int64_t>(TextForm::Short));
    if (!has_nulls) continue;
    const ir::Value validity = view.at(offsetof(ColumnView, validity)).load(Kind::Pointer);
    column.validity = validity.is_zero().select(ones, validity);
    column.validity_mask = validity.is_zero().select(code_.word(0), code_.word(-1));
  }
}

Row BatchReader::read(ir::Value index, ir::Label done) const {
  Row row = Row::made(clock_, code_.bit(false), done);
  row.is_untouched = true;
  row.origin = [this, index] {
    const ir::Value labels = batch_.at(offsetof(Batch, labels)).load(Kind::Pointer);
    const ir::Variable label =
        code_.variable(batch_.at(offsetof(Batch, first_label)).load() + index);
    code_.when(!labels.is_zero(), [&] { label.set(labels.at(index * sizeof(int64_t)).load()); });
    return label.get() | Origin::of(input_, 0).bits;
  };
  for (const Column& column : columns_) {
    const ir::Value bit = column.bit_offset + index;
    Scalar scalar{column.type, column.validity.exists()
                                   ? !bit_at(column.validity, bit & column.validity_mask)
                                   : code_.bit(false)};
    const ir::Value address =
        column.values.at(index * state::size_of(state::storage_of(column.type)));
    if (scalar.is_text()) {
      scalar = packed_text(column.type, scalar.null, address);
      scalar.has_long_neighbours = column.has_long_texts;
    } else {
      scalar.value =
          column.type == kBool ? bit_at(column.values, bit) : address.load(kind_of(column.type));
    }
    row.columns[column.id] = scalar;
  }
  return row;
}

Row BatchReader::read_wide(ir::Value index) const {
  Row row = Row::made(clock_, code_.bit(false), code_.exit());
  for (const Column& column : columns_) {
    const ir::Value bit = column.bit_offset + index;
    Scalar& scalar = row.columns[column.id] = {
        column.type, column.validity.exists()
                         ? !bits_from(column.validity, bit & column.validity_mask)
                         : code_.bit(false)};
    if (column.type == kBool) {
      scalar.value = bits_from(column.values, bit);
    } else if (state::storage_of(column.type) == state::Storage::Word) {
      const ir::Value address = column.values.at(index * sizeof(int64_t));
      scalar.value = address.load_wide(kind_of(column.type));
      address.at(kWideAhead).prefetch(2);
    }
  }
  return row;
}

void BatchReader::end_row(ir::Value index, ir::Label stop) const {
  if (site_.unit().plan.machine.makes_text) site_.call(primitives::release_scratch);
  if (!cut_.exists()) return;
  code_.when(!cut_.is_zero(), [&] {
    const ir::Label goes_on = code_.label("uncut");
    code_.jump_if(cut_.at(offsetof(Cut, is_wanted)).load().is_zero(), goes_on, ir::Odds::Usual);
    cut_.at(offsetof(Cut, end)).store(index + 1);
    code_.jump(stop);
    code_.place(goes_on);
  });
}

}  // namespace flowjit::codegen
