#include "runtime/machine/machine.h"

#include <algorithm>

#include "base/downcast.h"
#include "runtime/machine/feeder.h"
#include "runtime/operators/asof_join.h"
#include "runtime/operators/time_source.h"

namespace flowjit::operators {
namespace {

class Machine final : public Engine {
 public:
  Machine(const MachineSpec& spec, const LoopSource& loops, Effects& effects, KeyShare* share)
      : spec_(spec),
        memory_(slot_offset(spec.stages.size(), spec.output_slots)),
        // NOLINTNEXTLINE(bugprone-throw-keyword-missing): its exception_ptr starts empty.
        environment_{spec, effects, new(memory_.data()) Context, share} {
    for (const OperatorSpec* stage : spec.stages) {
      Operator* const made = stages_.emplace_back(stage->start(environment_)).get();
      if (stage->holds_records()) holding_.push_back(made);
      if (stage->heading) by_id_[stage->id] = made;
    }
    for (size_t input = 0; input < spec.inputs.size(); ++input) {
      feeders_.emplace_back(environment_, loops, input);
    }
  }

  void push(size_t input, const Batch& batch, size_t begin, size_t end) override {
    if (begin == end) return;
    note_arrival(input);
    feeders_[input].push(batch, begin, end);
  }

  bool push_merged(TwoInputs& rows) override {
    if (!spec_.merged_inputs) return false;
    const auto [first, second] = *spec_.merged_inputs;
    note_arrival(first);
    note_arrival(second);
    return feeders_[first].push_merged(rows, feeders_[second]);
  }

  void peek_times(size_t input, const Batch& batch, std::span<int64_t> times) override {
    feeders_[input].peek_times(batch, times.data());
  }

  void finish(size_t input) override { source(input).move_watermark(kAfterAll); }

  bool is_satisfied(size_t input) const override {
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

  void advance_clock(int64_t now) override {
    environment_.context->clock = now;
    for (size_t input = 0; input < feeders_.size(); ++input) source(input).move_watermark(now - 1);
    while (next_clock_timer() <= now) {
      std::ranges::min(holding_, {}, &Operator::next_clock_timer)->run_clock_timer();
    }
  }

  int64_t next_clock_timer() const override {
    int64_t next = kAfterAll;
    for (const Operator* stage : holding_) next = std::min(next, stage->next_clock_timer());
    return next;
  }

  void take_over_watermark(StageId time_stage) override { time(time_stage).own().hosted = 1; }

  void advance_watermark(StageId time_stage, int64_t watermark) override {
    time(time_stage).move_watermark(watermark);
  }

  void look_ahead(StageId join, int64_t watermark) override {
    downcast<AsofJoin>(*by_id_.at(join)).look_ahead(watermark);
  }

  TimeProgress progress(StageId time_stage) const override {
    const TimeCursor& cursor = time(time_stage).own();
    return {cursor.greatest, cursor.watermark};
  }

  int64_t watermark_slack() const override {
    int64_t slack = kAfterAll;
    for (const Operator* stage : holding_) {
      const Cursor& cursor = stage->cursor();
      if (cursor.deadline == kAfterAll || cursor.watermark == kBeforeAll) continue;
      slack = std::min(slack,
                       std::max<int64_t>(saturated(Int128{cursor.deadline} - cursor.watermark), 1));
    }
    return slack;
  }

  int64_t output_watermark(size_t output) const override {
    return stages_[spec_.sinks[output]]->cursor().watermark;
  }

  GuessedTimes guessed_times() const override { return environment_.scratch.guessed.count(); }

  std::vector<StageUsage> usage() const override {
    std::vector<StageUsage> usages;
    for (const Operator* stage : holding_) usages.push_back(stage->usage());
    return usages;
  }

  void save(snapshot::Writer& writer) const override {
    writer.begin_part({"engine", "", {{"inputs", spec_.input_names}}}).numbers = {
        {"clock", {environment_.context->clock}},
        {"nanoseconds", {spec_.zone.precision().is_nanos()}}};
    for (const auto& stage : stages_) {
      if (stage->spec().heading) stage->save(writer);
    }
  }

  void restore(const snapshot::Resumption& from) override {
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

 private:
  void note_arrival(size_t input) const {
    source(input).own().greatest = environment_.context->clock;
    source(input).move_watermark(environment_.context->clock - 1);
  }
  TimeSource& source(size_t input) const {
    return downcast<TimeSource>(*stages_[spec_.inputs[input].source]);
  }
  TimeSource& time(StageId id) const { return downcast<TimeSource>(*by_id_.at(id)); }

  std::vector<int64_t> watermarks_of(std::span<const OperatorSpec::Feed> feeds) const {
    std::vector<int64_t> watermarks;
    for (const auto& [stage, holdback] : feeds) {
      const int64_t own = stages_[stage]->cursor().watermark;
      watermarks.push_back(own == kAfterAll ? own
                           : holdback       ? saturated(Int128{own} - *holdback)
                                            : kBeforeAll);
    }
    return watermarks;
  }

  const MachineSpec& spec_;
  std::vector<std::byte> memory_;
  Environment environment_;
  std::vector<std::unique_ptr<Operator>> stages_;
  std::vector<Operator*> holding_;
  std::map<StageId, Operator*> by_id_;
  std::vector<Feeder> feeders_;
};

}  // namespace

std::unique_ptr<Engine> start_machine(const MachineSpec& spec, const LoopSource& loops,
                                      Effects& effects, KeyShare* share) {
  return std::make_unique<Machine>(spec, loops, effects, share);
}

}  // namespace flowjit::operators
