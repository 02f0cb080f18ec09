#include "compiler/codegen/input_loop.h"

#include <utility>
#include <vector>

#include "compiler/codegen/codegen.h"
#include "compiler/codegen/flow.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;
using stages::LoopKind;

// One ColumnView, whose members are loaded once, before the loop.
class ColumnReader {
 public:
  ColumnReader(ir::Value view, Type type, bool may_have_nulls)
      : type_(type),
        values_(view.at(offsetof(ColumnView, values)).load(Kind::Pointer)),
        text_(view.at(offsetof(ColumnView, text)).load(Kind::Pointer)),
        bit_offset_(view.at(offsetof(ColumnView, bit_offset)).load()) {
    if (may_have_nulls) validity_ = view.at(offsetof(ColumnView, validity)).load(Kind::Pointer);
  }

  Scalar read(ir::Value row) const {
    Scalar scalar{type_, is_null(row)};
    if (type_ == kBool) {
      scalar.value = bit(values_, row);
    } else if (scalar.is_text()) {
      const ir::Value offsets = values_.at(row * sizeof(int64_t));
      scalar.value = text_.at(offsets.load());
      scalar.size = offsets.at(sizeof(int64_t)).load() - offsets.load();
    } else {
      scalar.value =
          values_.at(row * state::size_of(state::storage_of(type_))).load(kind_of(type_));
    }
    return scalar;
  }

 private:
  ir::Value bit(ir::Value bits, ir::Value row) const {
    const ir::Value index = bit_offset_ + row;
    return differ((bits.at(index >> 3).load(Kind::Byte).to(Kind::Word) >> (index & 7)) & 1, 0);
  }

  ir::Value is_null(ir::Value row) const {
    ir::Function& code = row.function();
    if (!validity_.exists()) return code.bit(false);
    const ir::Variable null = code.variable(code.bit(false));
    code.when(!validity_.is_zero(), [&] { null.set(!bit(validity_, row)); });
    return null.get();
  }

  Type type_;
  ir::Value values_;
  ir::Value text_;
  ir::Value bit_offset_;
  ir::Value validity_;
};

ir::Value origin_of(ir::Value batch, size_t input, ir::Value row) {
  ir::Function& code = batch.function();
  const ir::Value labels = batch.at(offsetof(Batch, labels)).load(Kind::Pointer);
  const ir::Variable label = code.variable(batch.at(offsetof(Batch, first_label)).load() + row);
  code.when(!labels.is_zero(), [&] { label.set(labels.at(row * sizeof(int64_t)).load()); });
  return label.get() | Origin::of(input, 0).bits;
}

}  // namespace

void define_loop(Unit& unit, size_t input, LoopKind kind) {
  ir::Function code(unit.module, loop_name(input, kind),
                    {Kind::Pointer, Kind::Pointer, Kind::Word, Kind::Word, Kind::Pointer});
  const stages::InputSpec& spec = unit.plan.machine.inputs[input];
  const Site site(unit, code, spec.source);
  const plan::Input& logical = site.plan().inputs[input];
  const ir::Value batch = code.parameter(1);
  const ir::Value views = batch.at(offsetof(Batch, columns)).load(Kind::Pointer);
  std::vector<std::pair<plan::ColumnId, ColumnReader>> readers;
  for (const size_t column : spec.used_columns) {
    const plan::ColumnId id = logical.columns[column].column;
    readers.emplace_back(id,
                         ColumnReader(views.at(static_cast<int64_t>(column * sizeof(ColumnView))),
                                      site.plan().columns[id].type, kind != LoopKind::Dense));
  }
  const ir::Value clock = site.clock();

  code.count(code.parameter(2), code.parameter(3), [&](ir::Value index) {
    if (unit.plan.machine.has_limit && kind != LoopKind::PeekTimes) {
      code.jump_if(is_satisfied(site), code.exit(), ir::Odds::Rare);
    }
    const ir::Label next = code.label("next_row");
    Row row = Row::made(clock, code.bit(false), next);
    row.origin = [&] { return origin_of(batch, input, index); };
    row.is_untouched = true;
    for (const auto& [id, reader] : readers) row.columns[id] = reader.read(index);
    if (kind == LoopKind::PeekTimes) {
      row.pass = Pass::Peek;
      row.peeked_time = code.parameter(4).at(index * sizeof(int64_t));
      row.peeked_time.store(code.word(kBeforeAll));
      if (!logical.time_stage) code.jump(next);
      row.peeked_stage = logical.time_stage.value_or(site.stage().logical->id);
    }
    give(site, std::move(row));
    code.place(next);
    if (unit.plan.machine.makes_text) site.call(primitives::release_scratch);
  });
}

}  // namespace flowjit::codegen
