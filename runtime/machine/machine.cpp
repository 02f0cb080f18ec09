#include "runtime/machine/machine.h"

#include <algorithm>
#include <vector>

#include "runtime/machine/feeder.h"
#include "runtime/operators/aligned_windows.h"
#include "runtime/operators/asof_join.h"
#include "runtime/operators/block_rolling.h"
#include "runtime/operators/join_rows.h"
#include "runtime/operators/keyed_entries.h"
#include "runtime/operators/ranking.h"
#include "runtime/operators/reorder.h"
#include "runtime/operators/session_windows.h"
#include "runtime/operators/sliced_windows.h"

namespace flowjit::operators {
namespace {

// Lends the output's builder the memory that generated code writes through.
class Sink final : public Stage {
 public:
  Sink(Environment& environment, size_t index, const SinkSpec& spec)
      : Stage(environment, index), builder_(environment.effects.output(spec.output)) {
    std::byte* const slots = reinterpret_cast<std::byte*>(environment.context) +
                             slot_offset(environment.spec.stages.size(), spec.first_slot);
    builder_.attach(&cursor_.output, reinterpret_cast<BatchBuilder::Slot*>(slots));
  }
  ~Sink() override { builder_.detach(); }

 private:
  BatchBuilder& builder_;
};

// Makes a stage and names its kind of state in snapshots.
struct StageMaker {
  using Made = std::pair<std::unique_ptr<Stage>, std::string_view>;

  template <typename Kind, typename Spec>
  Made make(const Spec& spec, std::string_view name) const {
    return {std::make_unique<Kind>(environment, index, spec), name};
  }
  Made plain(std::string_view name) const {
    return {std::make_unique<Stage>(environment, index), name};
  }

  Made operator()(std::monostate /*none*/) const { return plain(""); }
  Made operator()(const TimeSpec& /*spec*/) const { return plain("time"); }
  Made operator()(const UnionSpec& /*spec*/) const { return plain("union"); }
  Made operator()(const LimitSpec& /*spec*/) const { return plain("limit"); }
  Made operator()(const SinkSpec& spec) const { return make<Sink>(spec, "output"); }
  Made operator()(const AlignedSpec& spec) const { return make<AlignedWindows>(spec, "windows"); }
  Made operator()(const SlicedSpec& spec) const { return make<SlicedWindows>(spec, "slices"); }
  Made operator()(const SessionSpec& spec) const { return make<SessionWindows>(spec, "sessions"); }
  Made operator()(const KeyedSpec& spec) const { return make<KeyedEntries>(spec, "keys"); }
  Made operator()(const BlockSpec& spec) const { return make<BlockRolling>(spec, "blocks"); }
  Made operator()(const ReorderSpec& spec) const { return make<Reorder>(spec, "reorder"); }
  Made operator()(const RankingSpec& spec) const { return make<Ranking>(spec, "ranking"); }
  Made operator()(const JoinSpec& spec) const { return make<JoinRows>(spec, "join"); }
  Made operator()(const AsofSpec& spec) const { return make<AsofJoin>(spec, "asof"); }

  Environment& environment;
  size_t index;
};

class Machine final : public Engine {
 public:
  Machine(const MachineSpec& spec, const LoopSource& loops, Effects& effects, KeyShare* share)
      : spec_(spec),
        memory_(slot_offset(spec.stages.size(), spec.output_slots)),
        // NOLINTNEXTLINE(bugprone-throw-keyword-missing): its exception_ptr starts empty.
        environment_{spec, effects, new(memory_.data()) Context, share} {
    for (size_t index = 0; index < spec.stages.size(); ++index) {
      new (&memory_[cursor_offset(index)]) Cursor;
      auto [stage, kind] = std::visit(StageMaker{environment_, index}, spec.stages[index].state);
      if (!kind.empty()) stateful_.push_back({stage.get(), kind});
      stages_.push_back(std::move(stage));
    }
    for (size_t input = 0; input < spec.inputs.size(); ++input) {
      feeders_.emplace_back(environment_, loops, input);
    }
  }

  void push(size_t input, const Batch& batch, size_t begin, size_t end) override {
    if (begin == end) return;
    Stage& source = *stages_[spec_.inputs[input].source];
    source.cursor().greatest = environment_.context->clock;
    move_watermark(source, environment_.context->clock - 1);
    feeders_[input].push(batch, begin, end);
  }

  void peek_times(size_t input, const Batch& batch, std::span<int64_t> times) override {
    feeders_[input].peek_times(batch, times.data());
  }

  void finish(size_t input) override {
    move_watermark(*stages_[spec_.inputs[input].source], kAfterAll);
  }

  bool is_satisfied(size_t input) const override {
    if (!spec_.has_limit) return false;
    std::vector<bool> satisfied(stages_.size());
    for (size_t index = stages_.size(); index-- > 0;) {
      const StageSpec& stage = spec_.stages[index];
      const auto* limit = std::get_if<LimitSpec>(&stage.state);
      satisfied[index] =
          (limit != nullptr && stages_[index]->cursor().arrivals >= limit->count) ||
          (!stage.readers.empty() &&
           std::ranges::all_of(stage.readers, [&](size_t at) { return satisfied[at]; }));
    }
    return satisfied[spec_.inputs[input].source];
  }

  void advance_clock(int64_t now) override {
    environment_.context->clock = now;
    for (const InputSpec& input : spec_.inputs) move_watermark(*stages_[input.source], now - 1);
    for (Stage* stage = first_clock_timer(); stage->next_clock_timer() <= now;
         stage = first_clock_timer()) {
      stage->run_clock_timer();
    }
  }

  int64_t next_clock_timer() const override { return first_clock_timer()->next_clock_timer(); }

  void take_over_watermark(StageId time_stage) override { find(time_stage).cursor().hosted = 1; }

  void advance_watermark(StageId time_stage, int64_t watermark) override {
    move_watermark(find(time_stage), watermark);
  }

  void look_ahead(StageId join, int64_t watermark) override {
    static_cast<AsofJoin&>(find(join)).look_ahead(watermark);
  }

  TimeProgress progress(StageId time_stage) const override {
    const Cursor& cursor = find(time_stage).cursor();
    return {cursor.greatest, cursor.watermark};
  }

  int64_t watermark_slack() const override {
    int64_t slack = kAfterAll;
    for (const auto& [stage, kind] : stateful_) {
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
    for (const auto& [stage, kind] : stateful_) {
      if (holds_records(stage->spec())) usages.push_back(stage->usage());
    }
    return usages;
  }

  void save(std::string& bytes) const override {
    state::SnapshotWriter writer(bytes);
    writer.word(environment_.context->clock);
    writer.count(stateful_.size());
    for (const auto& [stage, kind] : stateful_) {
      writer.word(stage->spec().id);
      writer.text(kind);
      stage->save(writer);
    }
  }

  void restore(std::string_view bytes) override {
    state::SnapshotReader reader(bytes);
    environment_.context->clock = reader.word();
    require_same_stages(reader.count() == stateful_.size());
    for (const auto& [stage, kind] : stateful_) {
      require_same_stages(reader.word() == stage->spec().id && reader.text() == kind);
      stage->restore(reader);
    }
    state::SnapshotReader::require(reader.at_end());
  }

 private:
  struct Stateful {
    Stage* stage;
    std::string_view kind;
  };

  static void require_same_stages(bool same) {
    if (same) return;
    throw SnapshotError(
        "the snapshot holds other stages than this program has; restore it with the options and "
        "outputs that it was made with");
  }

  static void move_watermark(Stage& stage, int64_t watermark) {
    if (watermark <= stage.cursor().watermark) return;
    stage.cursor().watermark = watermark;
    stage.run(Hook::Watermark, nullptr, watermark);
  }

  Stage& find(StageId id) const {
    return *std::ranges::find(stateful_, id, [](const Stateful& each) {
              return each.stage->spec().id;
            })->stage;
  }

  Stage* first_clock_timer() const {
    return std::ranges::min(stateful_, {},
                            [](const Stateful& each) { return each.stage->next_clock_timer(); })
        .stage;
  }

  const MachineSpec& spec_;
  std::vector<std::byte> memory_;
  Environment environment_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::vector<Stateful> stateful_;
  std::vector<Feeder> feeders_;
};

}  // namespace

std::unique_ptr<Engine> start_machine(const MachineSpec& spec, const LoopSource& loops,
                                      Effects& effects, KeyShare* share) {
  return std::make_unique<Machine>(spec, loops, effects, share);
}

}  // namespace flowjit::operators
