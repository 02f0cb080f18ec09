#include "compiler/codegen/merged_loop.h"

#include "compiler/codegen/batch_reader.h"
#include "compiler/codegen/flow.h"

namespace flowjit::codegen {
namespace {

class MergedInput {
 public:
  MergedInput(Unit& unit, ir::Function& code, size_t side, bool has_nulls)
      : input_(unit.plan.machine.merged_inputs.value().at(side)),
        source_(unit, code, unit.plan.machine.inputs[input_].source),
        side_(code.parameter(4).at(static_cast<int64_t>(side * sizeof(TwoInputs::Side)))),
        batch_(source_, input_, side_.at(offsetof(TwoInputs::Side, batch)).load(ir::Kind::Pointer),
               has_nulls),
        times_(side_.at(offsetof(TwoInputs::Side, times)).load(ir::Kind::Pointer)),
        end_(side_.at(offsetof(TwoInputs::Side, end)).load()),
        next_(code.variable(side_.at(offsetof(TwoInputs::Side, next)).load())),
        told_(code.variable(side_.at(offsetof(TwoInputs::Side, told)).load())) {}

  ir::Value next_time() const { return time_at(next_.get()); }

  // Goes to `done` if that was its last.
  void take_row(const MergedInput& other, ir::Label done) const {
    ir::Function& code = source_.code();
    other.look_ahead();
    // Only a row that this loop will also take can vouch for those after it.
    source_.unit().loop.floors = other.floors(other.next_time() < time_at(end_ - 1));
    const ir::Label taken = code.label("next_row");
    give(source_, batch_.read(next_.get(), taken));
    code.place(taken);
    source_.unit().loop.floors.clear();
    batch_.end_row(next_.get(), done);
    next_.set(next_.get() + 1);
    code.jump_if(equal(next_.get(), end_), done, ir::Odds::Rare);
  }

  void store() const {
    side_.at(offsetof(TwoInputs::Side, next)).store(next_.get());
    side_.at(offsetof(TwoInputs::Side, told)).store(told_.get());
  }

 private:
  ir::Value time_at(ir::Value row) const { return times_.at(row * sizeof(int64_t)).load(); }

  // Visits each join to which this input's rows come straight from its `time` stage.
  template <typename Visit>
  void for_each_join(size_t side, Visit visit) const {
    const std::vector<lower::PhysicalStage>& stages = source_.unit().plan.stages;
    for (size_t index = 0; index < stages.size(); ++index) {
      const plan::RowOrder& order = stages[index].properties.input_order.at(side);
      if (stages[index].as<lower::Joining>() == nullptr || !order.is_prompt) continue;
      const lower::PhysicalStage& time = stages[order.time_stage.value()];
      if (time.logical->id != source_.plan().inputs[input_].time_stage) continue;
      visit(source_.at_stage(index), time.get<lower::Time>().logical->lag);
    }
  }

  void look_ahead() const {
    const ir::Value is_news = next_time() > told_.get();
    told_.set(max(told_.get(), next_time()));
    for_each_join(1, [&](const Site& join, int64_t lag) {
      if (!join.stage().properties.answers_early) return;
      const ir::Value coming = join.cursor(&AsofCursor::coming);
      const ir::Value watermark =
          is_news.pick(next_time() - (lag + 1), join.code().word(kBeforeAll));
      coming.store(max(coming.load(), watermark));
      join.code().when(
          is_news & (watermark >= join.cursor(&AsofCursor::early_deadline).load()),
          [&] { join.call(primitives::answer_early); }, ir::Odds::Rare);
    });
  }

  // Its next row will move its watermark, so that any row which is further back than `lag` is late.
  decltype(LoopState::floors) floors(ir::Value is_taken_soon) const {
    decltype(LoopState::floors) floors;
    const plan::Plan& plan = source_.plan();
    if (plan::may_be_rejected(plan, input_, plan.inputs[input_].time_stage.value())) return floors;
    for (const size_t side : {0, 1}) {
      for_each_join(side, [&](const Site& join, int64_t lag) {
        floors[{join.index(), side}] =
            is_taken_soon.pick(next_time() - lag, join.code().word(kBeforeAll));
      });
    }
    return floors;
  }

  size_t input_;
  Site source_;
  ir::Value side_;
  BatchReader batch_;
  ir::Value times_;
  ir::Value end_;
  ir::Variable next_;
  ir::Variable told_;
};

}  // namespace

void write_merged_loop(Unit& unit, ir::Function& code, bool has_nulls) {
  const MergedInput first(unit, code, 0, has_nulls);
  const MergedInput second(unit, code, 1, has_nulls);
  code.repeat([&](ir::Label done) {
    code.when(
        first.next_time() <= second.next_time(), [&] { first.take_row(second, done); },
        [&] { second.take_row(first, done); });
  });
  first.store();
  second.store();
}

}  // namespace flowjit::codegen
