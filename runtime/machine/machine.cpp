#include "runtime/machine/machine.h"

#include <algorithm>

#include "runtime/operators/join_rows.h"
#include "runtime/operators/ordered_join.h"
#include "runtime/operators/sink.h"

namespace flowjit::operators {

Machine::Machine(const MachineSpec& spec, const LoopSource& loops, Effects& effects,
                 Replica* replica)
    : spec_(spec),
      // Machines on other threads must not share a cache line with it.
      memory_(slot_offset(spec.stages.size(), spec.output_slots) + 2 * kCacheLine),
      // NOLINTNEXTLINE(bugprone-throw-keyword-missing): its exception_ptr starts empty.
      environment_{spec, &effects, new(memory_.data() + kCacheLine) Context, replica} {
  for (const OperatorSpec* stage : spec.stages) {
    Operator* const made = stages_.emplace_back(stage->start(environment_)).get();
    if (stage->holds_records()) holding_.push_back(made);
    indexes_[stage->id] = stage->index;
  }
  for (size_t input = 0; input < spec.inputs.size(); ++input) {
    feeders_.emplace_back(environment_, loops, input);
  }
}

void Machine::note_arrival(size_t input) const {
  source(input).own().greatest = environment_.context->clock;
  source(input).move_watermark(environment_.context->clock - 1);
}

void Machine::push(size_t input, const Batch& batch, size_t begin, size_t end) {
  if (begin == end) return;
  note_arrival(input);
  feeders_[input].push(batch, begin, end);
}

bool Machine::push_merged(TwoInputs& rows) {
  if (!spec_.merged_inputs) return false;
  const auto [first, second] = *spec_.merged_inputs;
  note_arrival(first);
  note_arrival(second);
  return feeders_[first].push_merged(rows, feeders_[second]);
}

bool Machine::is_satisfied(size_t input) const {
  if (!spec_.has_limit) return false;
  std::vector<bool> satisfied(stages_.size());
  for (size_t index = stages_.size(); index-- > 0;) {
    const std::vector<size_t>& readers = spec_.stages[index]->readers;
    satisfied[index] = stages_[index]->is_exhausted() ||
                       (!readers.empty() &&
                        std::ranges::all_of(readers, [&](size_t at) { return satisfied[at]; }));
  }
  return satisfied[spec_.inputs[input].source];
}

void Machine::advance_clock(int64_t now) {
  environment_.context->clock = now;
  for (size_t input = 0; input < feeders_.size(); ++input) source(input).move_watermark(now - 1);
  run_clock_timers();
}

void Machine::run_clock_timers() {
  while (next_clock_timer() <= environment_.context->clock) {
    std::ranges::min(holding_, {}, &Operator::next_clock_timer)->run_clock_timer();
  }
}

int64_t Machine::next_clock_timer() const {
  int64_t next = kAfterAll;
  for (const Operator* stage : holding_) next = std::min(next, stage->next_clock_timer());
  return next;
}

void Machine::look_ahead(StageId join, int64_t watermark) {
  downcast<OrderedJoin>(stage_with(join)).look_ahead(watermark);
}

TimeProgress Machine::progress(StageId time_stage) const {
  const TimeCursor& cursor = time(time_stage).own();
  return {cursor.greatest, cursor.watermark};
}

int64_t Machine::watermark_slack() const {
  int64_t slack = kAfterAll;
  for (const Operator* stage : holding_) {
    const Cursor& cursor = stage->cursor();
    if (cursor.deadline == kAfterAll || cursor.watermark == kBeforeAll) continue;
    slack = std::min(slack,
                     std::max<int64_t>(saturated(Int128{cursor.deadline} - cursor.watermark), 1));
  }
  return slack;
}

std::vector<StageUsage> Machine::usage() const {
  std::vector<StageUsage> usages;
  for (const Operator* stage : holding_) usages.push_back(stage->usage());
  return usages;
}

void Machine::save_clock(snapshot::Writer& writer) const {
  writer.begin_part({"engine", "", {{"inputs", spec_.input_names}}}).numbers = {
      {"clock", {environment_.context->clock}},
      {"nanoseconds", {spec_.zone.precision().is_nanos()}}};
}

void Machine::save(snapshot::Writer& writer) const {
  save_clock(writer);
  for (const auto& stage : stages_) {
    if (stage->spec().heading) stage->save(writer);
  }
}

void Machine::restore(const snapshot::Resumption& from) {
  environment_.context->clock =
      from.conversion.time(from.contents->find("engine")->number("clock"));
  for (const auto& stage : stages_) {
    const auto saved = from.parts.find(stage->spec().id);
    if (saved == from.parts.end()) {
      stage->join_in(watermarks_of(stage->spec().feeds));
      continue;
    }
    try {
      stage->restore({*from.contents, *saved->second, from.conversion});
    } catch (const SnapshotError& error) {
      throw snapshot::StageRefused(*saved->second, error.what());
    }
  }
  if (!from.is_upgrade) return;
  // A stage that held watermarks back may be gone, and nothing else would tell those after it.
  for (const auto& stage : stages_) {
    const auto* origin = dynamic_cast<TimeSource*>(stage.get());
    if (origin != nullptr && origin->cursor().watermark != kBeforeAll) origin->pass_watermark();
  }
}

std::vector<int64_t> Machine::watermarks_of(std::span<const OperatorSpec::Feed> feeds) const {
  std::vector<int64_t> watermarks;
  for (const auto& [stage, holdback] : feeds) {
    const Cursor& cursor = stages_[stage]->cursor();
    const int64_t own = spec_.stages[stage]->waits_for_rows ? cursor.passed : cursor.watermark;
    watermarks.push_back(own == kAfterAll ? own
                         : holdback       ? saturated(Int128{own} - *holdback)
                                          : kBeforeAll);
  }
  return watermarks;
}

bool Machine::are_times_settled() const {
  return std::ranges::all_of(stages_, [](const auto& stage) {
    const auto* time = dynamic_cast<const TimeSource*>(stage.get());
    return time == nullptr || time->is_settled();
  });
}

void Machine::borrow_tables(const Machine& lender) const {
  for (const Operator* stage : holding_) {
    if (!stage->spec().is_lookup) continue;
    this->stage<JoinRows>(stage->spec().index)
        .borrow(downcast<JoinRows>(lender.stage_with(stage->spec().id)));
  }
}

void Machine::drop_records() {
  for (Operator*& stage : holding_) {
    const OperatorSpec& spec = stage->spec();
    if (spec.is_lookup) continue;
    const int64_t watermark = stage->cursor().watermark;
    const bool is_two_sided = spec.feeds.size() == 2;
    const auto sides = is_two_sided ? static_cast<TwoSidedCursor&>(stage->cursor()).sides
                                    : std::array<int64_t, 2>();
    stages_[spec.index] = spec.start(environment_);
    stage = stages_[spec.index].get();
    stage->cursor().watermark = watermark;
    if (is_two_sided) static_cast<TwoSidedCursor&>(stage->cursor()).sides = sides;
  }
}

void Machine::redirect(Effects& effects) {
  environment_.effects = &effects;
  for (const size_t sink : spec_.sinks) stage<Sink>(sink).attach();
  for (Operator* stage : holding_) stage->meter().check_at = 0;
}

}  // namespace flowjit::operators
