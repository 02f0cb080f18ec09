#include "compiler/codegen/input_loop.h"

#include <optional>
#include <utility>

#include "compiler/codegen/batch_reader.h"
#include "compiler/codegen/codegen.h"
#include "compiler/codegen/flow.h"
#include "compiler/codegen/fragment_loop.h"
#include "compiler/codegen/merged_loop.h"
#include "compiler/codegen/quiet_stretch.h"
#include "compiler/codegen/state/records.h"
#include "compiler/codegen/state_fetcher.h"
#include "compiler/codegen/wide_loop.h"

namespace flowjit::codegen {
namespace {

// In the head of a sharded plan each row is a step, and leaves the greatest time so far in a
// series.
void end_step(const Site& source, size_t input) {
  const ir::Value tick = source.replica(&ReplicaContext::tick);
  if (const std::optional<size_t> signal = source.exchange()->input_signals[input]) {
    const Site time = source.at_stage(source.exchange()->signals[*signal].stage);
    series_at(source, *signal, tick.load() >> operators::Record::kStepShift)
        .store(time.cursor(&TimeCursor::greatest).load());
  }
  increment(tick, 1 << operators::Record::kStepShift);
}

void write_row_loop(const Site& source, size_t input, const BatchReader& batch,
                    std::span<const size_t> fetched) {
  ir::Function& code = source.code();
  const ir::Label stop = code.label("after_rows");
  std::vector<StateFetcher> fetchers;
  for (const size_t stage : fetched) {
    fetchers.emplace_back(
        source.at_stage(stage), [&](ir::Value index) { return batch.read(index, code.exit()); },
        batch.end());
  }
  for (const lower::PhysicalStage& stage : source.unit().plan.stages) {
    const auto* const rolling = stage.as<lower::Rolling>();
    if (rolling == nullptr || !rolling->is_in_registers) continue;
    source.unit().loop.totals[rolling->index] = {code.variable(code.address(nullptr)),
                                                 code.memory(rolling->aggregation.layout().size())};
  }
  code.count(batch.begin(), batch.end(), [&](ir::Value index) {
    if (source.unit().plan.machine.has_limit && !source.is_in_head())
      code.jump_if(is_satisfied(source), code.exit(), ir::Odds::Rare);
    for (const StateFetcher& fetcher : fetchers) fetcher.fetch_ahead_of(index);
    const ir::Label next = code.label("next_row");
    give(source, batch.read(index, next));
    code.place(next);
    if (source.is_in_head()) end_step(source, input);
    batch.end_row(index, stop);
  });
  code.place(stop);
}

void write_peeking_loop(const Site& source, const BatchReader& batch,
                        std::optional<StageId> time_stage) {
  ir::Function& code = source.code();
  code.count(batch.begin(), batch.end(), [&](ir::Value index) {
    const ir::Label next = code.label("next_row");
    Row row = batch.read(index, next);
    row.pass = Pass::Peek;
    row.peeked_time = batch.out().at(index * sizeof(int64_t));
    row.peeked_time.store(code.word(kBeforeAll));
    if (time_stage) {
      row.peeked_stage = *time_stage;
      give(source, std::move(row));
    }
    code.place(next);
    if (source.unit().plan.machine.makes_text) source.call(primitives::release_scratch);
  });
}

}  // namespace

void define_loop(Unit& unit, size_t input, operators::LoopKind kind) {
  using enum operators::LoopKind;
  using ir::Kind;
  ir::Function code(unit.module, loop_name(input, kind),
                    {Kind::Pointer, Kind::Pointer, Kind::Word, Kind::Word, Kind::Pointer});
  const bool has_nulls = kind != Dense && kind != WideDense && kind != FetchingDense;
  const bool fetches = kind == FetchingDense || kind == FetchingNullable;
  if (const size_t inputs = unit.plan.machine.inputs.size(); input >= inputs)
    return write_fragment_loop(unit, code, input - inputs + 1, has_nulls, fetches);
  if (kind == MergedDense || kind == MergedNullable)
    return write_merged_loop(unit, code, /*has_nulls=*/kind == MergedNullable);
  const operators::InputSpec& spec = unit.plan.machine.inputs[input];
  const Site source(unit, code, spec.source);
  const BatchReader batch(source, input, code.parameter(1), has_nulls);
  if (kind == PeekTimes)
    return write_peeking_loop(source, batch, source.plan().inputs[input].time_stage);

  const bool is_wide = kind == WideDense || kind == WideNullable;
  std::optional<QuietStretch> quiet;
  if (spec.quiet_time &&
      !(is_wide && std::ranges::count(spec.wide_stages, *spec.quiet_time) != 0)) {
    unit.loop.quiet = &quiet.emplace(source.at_stage(*spec.quiet_time));
  }
  if (is_wide) {
    write_wide_loop(source, batch, spec.wide_stages);
  } else {
    write_row_loop(source, input, batch,
                   std::span(spec.prefetched).first(fetches ? spec.prefetched.size() : 0));
  }
  if (quiet) quiet->settle();
  unit.loop = {};
}

}  // namespace flowjit::codegen
