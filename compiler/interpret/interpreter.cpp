#include "compiler/interpret/interpreter.h"

#include <map>
#include <typeinfo>

#include "compiler/interpret/time_stage.h"

namespace flowjit::interpret {
namespace {

constexpr const char* kNoSnapshots = "the interpreter has no snapshots: use the compiled engine";

class Interpreter final : public Engine {
 public:
  Interpreter(const plan::Plan& plan, Effects& effects)
      : world_{plan, effects}, sources_(plan.inputs.size()), sinks_(plan.outputs.size()) {
    for (const plan::Stage& stage : plan.stages) {
      stages_.push_back(std::visit([&](const auto& op) { return make_stage(world_, stage, op); },
                                   stage.operation));
      Stage* made = by_id_[stage.id] = stages_.back().get();
      for (const plan::Edge edge : stage.inputs) made->read_from(*by_id_.at(edge.stage), edge.port);
      if (const auto* op = std::get_if<plan::Source>(&stage.operation)) sources_[op->input] = made;
      if (const auto* op = std::get_if<plan::Sink>(&stage.operation)) sinks_[op->output] = made;
    }
  }

  void push(size_t input, const Batch& batch, size_t begin, size_t end) override {
    // Rows past a limit are not looked at, wherever the batch happens to end.
    for (size_t index = begin; index < end && !is_satisfied(input); ++index) {
      sources_[input]->take(read_row(input, batch, index), Side::Left);
      if (batch.cut == nullptr || batch.cut->is_wanted == 0) continue;
      batch.cut->end = static_cast<int64_t>(index) + 1;
      return;
    }
  }

  void peek_times(size_t input, const Batch& batch, std::span<int64_t> times) override {
    Stage& stage = *by_id_.at(world_.plan.inputs[input].time_stage.value());
    for (size_t index = 0; index < times.size(); ++index) {
      Row row = read_row(input, batch, index);
      try {
        times[index] = preview_through(stage, row) ? row.time : kBeforeAll;
      } catch (const Failure&) {
        times[index] = kBeforeAll;
      } catch (const RunError&) {
        times[index] = kBeforeAll;
      }
    }
  }

  void finish(size_t input) override { sources_[input]->take_watermark(kAfterAll, Side::Left); }
  bool is_satisfied(size_t input) const override { return sources_[input]->is_satisfied(); }

  void advance_clock(int64_t now) override {
    world_.clock = std::max(world_.clock, now);
    for (Stage* source : sources_) source->take_watermark(world_.clock - 1, Side::Left);
    while (next_clock_timer() != kAfterAll && next_clock_timer() <= world_.clock) {
      (*std::ranges::min_element(stages_, {}, &Stage::next_clock_timer))->run_clock_timer();
    }
  }

  int64_t next_clock_timer() const override {
    int64_t next = kAfterAll;
    for (const StagePtr& stage : stages_) next = std::min(next, stage->next_clock_timer());
    return next;
  }

  void take_over_watermark(StageId id) override { time_stage(id).take_over(); }
  void advance_watermark(StageId id, int64_t watermark) override {
    time_stage(id).move_watermark(watermark);
  }
  void look_ahead(StageId id, int64_t watermark) override { by_id_.at(id)->look_ahead(watermark); }
  TimeProgress progress(StageId id) const override { return time_stage(id).progress(); }

  GuessedTimes guessed_times() const override { return guessed_.count(); }

  int64_t watermark_slack() const override {
    Int128 slack = kAfterAll;
    for (const StagePtr& stage : stages_) {
      const int64_t next = stage->next_event_timer();
      if (next != kAfterAll) slack = std::min(slack, Int128{next} - stage->watermark());
    }
    return static_cast<int64_t>(std::max<Int128>(slack, 1));
  }

  int64_t output_watermark(size_t output) const override { return sinks_[output]->watermark(); }

  std::vector<StageUsage> usage() const override {
    std::vector<StageUsage> all;
    for (const StagePtr& stage : stages_) {
      if (const auto usage = stage->usage()) all.push_back(*usage);
    }
    return all;
  }

  void save(snapshot::Writer& /*writer*/) const override { throw SnapshotError(kNoSnapshots); }
  void restore(const snapshot::Resumption& /*from*/) override { throw SnapshotError(kNoSnapshots); }

  void continue_from(const Engine& narrower) override {
    const auto* old = dynamic_cast<const Interpreter*>(&narrower);
    if (old == nullptr) throw SnapshotError("the interpreter can take over only from another");
    const Widening widen(old->world_.plan, world_.plan, guessed_);
    const std::vector<Stage*> from = old->stages_with_state();
    const std::vector<Stage*> to = stages_with_state();
    Widening::require_match(
        std::ranges::equal(from, to, [](Stage* a, Stage* b) { return typeid(*a) == typeid(*b); }));
    world_.clock = widen.instant(old->world_.clock);
    guessed_ = old->guessed_;
    for (size_t index = 0; index < to.size(); ++index)
      to[index]->continue_from(*from[index], widen);
  }

 private:
  // The others come and go with conversions. They only pass the next watermark on.
  std::vector<Stage*> stages_with_state() const {
    std::vector<Stage*> found;
    for (const plan::Stage& stage : world_.plan.stages) {
      if (std::holds_alternative<plan::Filter>(stage.operation) ||
          std::holds_alternative<plan::Compute>(stage.operation)) {
        continue;
      }
      found.push_back(by_id_.at(stage.id));
    }
    return found;
  }

  TimeStage& time_stage(StageId id) const { return dynamic_cast<TimeStage&>(*by_id_.at(id)); }

  // Takes a source's row through all the stages up to and including `stage`.
  static bool preview_through(Stage& stage, Row& row) {
    return stage.input() == nullptr || (preview_through(*stage.input(), row) && stage.preview(row));
  }

  Row read_row(size_t input, const Batch& batch, size_t index) {
    Row row = world_.blank_row();
    row.time = world_.clock;
    row.origin = Origin::of(input, batch.labels != nullptr
                                       ? batch.labels[index]
                                       : batch.first_label + static_cast<int64_t>(index));
    const std::vector<plan::InputColumn>& columns = world_.plan.inputs[input].columns;
    for (size_t position = 0; position < columns.size(); ++position) {
      if (!columns[position].used) continue;
      Value& value = row.values[columns[position].column];
      value = Value(value.type(), batch.columns[position].at(value.type(), index));
    }
    row.guessed = &guessed_;
    return row;
  }

  World world_;
  GuessedReadings guessed_;
  std::vector<StagePtr> stages_;
  std::map<StageId, Stage*> by_id_;
  std::vector<Stage*> sources_;
  std::vector<Stage*> sinks_;
};

class InterpretedPlan final : public Executable {
 public:
  explicit InterpretedPlan(std::shared_ptr<const plan::Plan> plan) : plan_(std::move(plan)) {}

  std::unique_ptr<Engine> start(Effects& effects) const override {
    return std::make_unique<Interpreter>(*plan_, effects);
  }

 private:
  std::shared_ptr<const plan::Plan> plan_;
};

}  // namespace

std::unique_ptr<Executable> prepare(std::shared_ptr<const plan::Plan> plan) {
  return std::make_unique<InterpretedPlan>(std::move(plan));
}

}  // namespace flowjit::interpret
