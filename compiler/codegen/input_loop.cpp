#include "compiler/codegen/input_loop.h"

#include <optional>
#include <utility>
#include <vector>

#include "compiler/codegen/codegen.h"
#include "compiler/codegen/flow.h"
#include "compiler/codegen/operators/sink_writer.h"
#include "compiler/codegen/operators/window_view.h"
#include "compiler/codegen/quiet_stretch.h"
#include "compiler/codegen/state/key_probe.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;
using operators::LoopKind;

enum class Nulls : uint8_t { None, Maybe, Some };

Nulls nulls_of(size_t used_column, LoopKind kind, operators::NullColumns fitted) {
  if (kind == LoopKind::Fitted) return (fitted >> used_column & 1) != 0 ? Nulls::Some : Nulls::None;
  return kind == LoopKind::Dense ? Nulls::None : Nulls::Maybe;
}

// One ColumnView, whose members are loaded once, before the loop.
class ColumnReader {
 public:
  ColumnReader(ir::Value view, Type type, Nulls nulls)
      : type_(type),
        nulls_(nulls),
        values_(view.at(offsetof(ColumnView, values)).load(Kind::Pointer)),
        text_(view.at(offsetof(ColumnView, text)).load(Kind::Pointer)),
        bit_offset_(view.at(offsetof(ColumnView, bit_offset)).load()) {
    if (nulls != Nulls::None)
      validity_ = view.at(offsetof(ColumnView, validity)).load(Kind::Pointer);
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
    if (nulls_ == Nulls::None) return code.bit(false);
    if (nulls_ == Nulls::Some) return !bit(validity_, row);
    const ir::Variable null = code.variable(code.bit(false));
    code.when(!validity_.is_zero(), [&] { null.set(!bit(validity_, row)); });
    return null.get();
  }

  Type type_;
  Nulls nulls_;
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

const state::Layout& probed_layout(const Site& site) {
  if (const auto* join = site.as<lower::Lookup>()) return join->keys;
  if (const auto* sliced = site.as<lower::Slices>()) return sliced->slices.slice;
  return site.get<operators::EntrySpec>().entry;
}

// Writes one operators::Loop.
class LoopWriter {
 public:
  LoopWriter(const Site& source, size_t input, LoopKind kind, operators::NullColumns fitted)
      : site_(source),
        code_(source.code()),
        input_(input),
        spec_(source.unit().plan.machine.inputs[input]),
        batch_(code_.parameter(1)),
        begin_(code_.parameter(2)),
        end_(code_.parameter(3)),
        clock_(source.clock()) {
    const ir::Value views = batch_.at(offsetof(Batch, columns)).load(Kind::Pointer);
    for (const size_t column : spec_.used_columns) {
      const plan::ColumnId id = site_.plan().inputs[input].columns[column].column;
      const ir::Value view = views.at(static_cast<int64_t>(column * sizeof(ColumnView)));
      const Nulls nulls = nulls_of(readers_.size(), kind, fitted);
      readers_.emplace_back(id, ColumnReader(view, site_.plan().columns[id].type, nulls));
    }
  }

  void write_run(bool prefetches) const {
    const lower::PhysicalPlan& plan = site_.unit().plan;
    LoopState& loop = site_.unit().loop;
    std::optional<QuietStretch> quiet;
    if (spec_.quiet_time) loop.quiet = &quiet.emplace(site_.at_stage(*spec_.quiet_time));
    std::optional<SinkWriter> sink;
    if (spec_.straight_sink) {
      loop.sink = &sink.emplace(site_.at_stage(*spec_.straight_sink));
      code_.ask_for_vectors();
    }
    if (spec_.blocks) loop.block_totals = block_totals(site_.at_stage(*spec_.blocks));
    // No row fails on its way to a straight sink.
    const bool heeds_cut = plan.machine.heeds_cuts && !sink;
    for_each_row(heeds_cut, [&](ir::Value index, Row row) {
      if (plan.machine.has_limit) code_.jump_if(is_satisfied(site_), code_.exit(), ir::Odds::Rare);
      if (prefetches) prefetch_ahead_of(index);
      loop.rows_done = index - begin_;
      give(site_, std::move(row));
    });
    if (quiet) quiet->settle();
    if (sink) sink->finish();
    loop = {};
  }

  void write_peek() const {
    const std::optional<StageId>& time_stage = site_.plan().inputs[input_].time_stage;
    for_each_row(false, [&](ir::Value index, Row row) {
      row.pass = Pass::Peek;
      row.peeked_time = code_.parameter(4).at(index * sizeof(int64_t));
      row.peeked_time.store(code_.word(kBeforeAll));
      if (!time_stage) return;
      row.peeked_stage = *time_stage;
      give(site_, std::move(row));
    });
  }

 private:
  // A record's address is in its slot, so the slot is fetched earlier.
  void prefetch_ahead_of(ir::Value index) const {
    constexpr int64_t kRowsAhead = 16;
    for (const size_t stage : spec_.prefetched) {
      const Site site = site_.at_stage(stage);
      const ir::Value table = site.table();
      const auto key = [&](ir::Value row) {
        return KeyProbe(site, probed_layout(site), site.stage().keys(), read(row, code_.exit()));
      };
      const ir::Value furthest = index + 2 * kRowsAhead;
      code_.when((!table.is_zero()) & (furthest < batch_.at(offsetof(Batch, rows)).load()), [&] {
        key(furthest).prefetch_slot(table);
        key(index + kRowsAhead).prefetch_record(table);
      });
    }
  }

  static std::vector<ir::Value> block_totals(const Site& site) {
    const ir::Value all = site.cursor(&BlockCursor::totals).load(Kind::Pointer);
    std::vector<ir::Value> totals(site.get<lower::Blocks>().aggregation.accumulators.size());
    for (size_t index = 0; index < totals.size(); ++index) {
      totals[index] = all.at(static_cast<int64_t>(index * sizeof(void*))).load(Kind::Pointer);
    }
    return totals;
  }

  Row read(ir::Value index, ir::Label done) const {
    Row row = Row::made(clock_, code_.bit(false), done);
    row.origin = [this, index] { return origin_of(batch_, input_, index); };
    row.is_untouched = true;
    for (const auto& [id, reader] : readers_) row.columns[id] = reader.read(index);
    return row;
  }

  void for_each_row(bool heeds_cut, const std::function<void(ir::Value, Row)>& take) const {
    const ir::Value cut =
        heeds_cut ? batch_.at(offsetof(Batch, cut)).load(Kind::Pointer) : ir::Value();
    const std::optional<ir::Label> after =
        heeds_cut ? std::optional(code_.label("after_rows")) : std::nullopt;
    code_.count(begin_, end_, [&](ir::Value index) {
      const ir::Label next = code_.label("next_row");
      take(index, read(index, next));
      code_.place(next);
      if (site_.unit().plan.machine.makes_text) site_.call(primitives::release_scratch);
      if (!after) return;
      code_.when(!cut.is_zero(), [&] {
        const ir::Label goes_on = code_.label("uncut");
        code_.jump_if(cut.at(offsetof(Cut, is_wanted)).load().is_zero(), goes_on, ir::Odds::Usual);
        cut.at(offsetof(Cut, end)).store(index + 1);
        code_.jump(*after);
        code_.place(goes_on);
      });
    });
    if (after) code_.place(*after);
  }

  Site site_;
  ir::Function& code_;
  size_t input_;
  const operators::InputSpec& spec_;
  ir::Value batch_;
  ir::Value begin_;
  ir::Value end_;
  ir::Value clock_;
  std::vector<std::pair<plan::ColumnId, ColumnReader>> readers_;
};

}  // namespace

void define_loop(Unit& unit, size_t input, LoopKind kind, operators::NullColumns fitted) {
  ir::Function code(unit.module, loop_name(input, kind),
                    {Kind::Pointer, Kind::Pointer, Kind::Word, Kind::Word, Kind::Pointer});
  const LoopWriter writer({unit, code, unit.plan.machine.inputs[input].source}, input, kind,
                          fitted);
  if (kind == LoopKind::PeekTimes) {
    writer.write_peek();
  } else {
    writer.write_run(kind == LoopKind::Prefetching);
  }
}

}  // namespace flowjit::codegen
