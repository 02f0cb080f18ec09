#include "hosts/flink/native/part_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "compiler/jit/jit.h"
#include "compiler/plan/traverse.h"
#include "embed/late_advice.h"
#include "embed/resume.h"
#include "runtime/snapshot/writer.h"

namespace flowjit::flink {
namespace {

constexpr size_t kRowsToHandOver = 4096;
constexpr size_t kTextToHandOver = size_t{4} << 20;

std::vector<Type> types_of(const plan::Output& output) {
  std::vector<Type> types;
  types.reserve(output.columns.size());
  for (const plan::Column& column : output.columns) types.push_back(column.type);
  return types;
}

}  // namespace

class PartRun::Group final : Effects {
 public:
  Group(PartRun& run, const Executable& executable) : run_(run) {
    for (const plan::Output& output : run.part_.plan.outputs) {
      builders_.emplace_back(
          types_of(output),
          [&run, index = builders_.size()](const OwnedBatch& batch) { run.collect(index, batch); });
    }
    engine_ = executable.start(*this);
    for (const PartInput& input : run_.part_.inputs) {
      if (input.time_stage) engine_->take_over_watermark(*input.time_stage);
    }
  }

  Engine& engine() const { return *engine_; }
  void flush() { std::ranges::for_each(builders_, &BatchBuilder::flush); }

  bool has_ended = false;

 private:
  BatchBuilder& output(size_t index) override { return builders_[index]; }
  void bad_row(Origin origin, Span span, const std::string& cause) override {
    run_.bad_row(origin, span, cause);
  }
  void late_row(StageId stage, Origin origin, int64_t time, int64_t watermark) override {
    run_.late_row(stage, origin, time, watermark);
  }
  bool tracing() const override { return false; }
  void trace(StageId /*stage*/, std::string_view /*key*/, std::string_view /*event*/) override {}

  PartRun& run_;
  std::deque<BatchBuilder> builders_;  // Before the engine, which writes to them while it lives.
  std::unique_ptr<Engine> engine_;
};

TaskPlan::TaskPlan(std::string_view request, size_t part)
    : job_(request),
      index_(part),
      part_(job_.parts.at(part)),
      part_properties_(plan::properties_of(part_.plan)) {
  const std::vector<plan::StageProperties> whole = plan::properties_of(job_.whole);
  for (size_t position = 0; position < part_properties_.size(); ++position) {
    const size_t known = plan::index_of(job_.whole, part_.plan.stages[position].id);
    for (size_t side = 0; known < whole.size() && side < whole[known].upstream.size(); ++side) {
      part_properties_[part_properties_[position].upstream[side]].lag =
          whole[whole[known].upstream[side]].lag;
    }
  }
}

PartRun::PartRun(std::string_view request, size_t part, size_t groups, bool has_checkpoints,
                 Receiver receiver)
    : TaskPlan(request, part),
      RunCore(job_.query, part_.plan, part_properties_),
      has_checkpoints_(has_checkpoints),
      manifest_(job_, part),
      plan_(std::make_shared<plan::Plan>(embed::prepare_plan(part_.plan, /*optimize=*/true))),
      receiver_(std::move(receiver)) {
  for (const plan::StageProperties& stage : part_properties_) {
    reads_clock_ |= stage.reads_clock;
    reads_arrival_time_ |= stage.reads_arrival_time;
  }
  for (size_t input = 0; input < part_.inputs.size(); ++input) {
    intakes_.emplace_back(part_.plan, input, job_.sent_types(part_, input));
  }
  for (const plan::Output& output : part_.plan.outputs) outputs_.emplace_back(types_of(output));
  outputs_.emplace_back(std::array{kString, kString});
  const Executable& executable = *(executables_[""] = jit::compile(plan_, {}));
  while (groups_.size() < groups) groups_.push_back(std::make_unique<Group>(*this, executable));
}

PartRun::~PartRun() = default;

Engine& PartRun::start_group(size_t group, const Executable& executable, bool has_ended) {
  groups_[group] = std::make_unique<Group>(*this, executable);
  groups_[group]->has_ended = has_ended;
  return groups_[group]->engine();
}

bool PartRun::is_first() const {
  return std::ranges::all_of(std::span(job_.parts).first(index_),
                             [](const Part& part) { return part.outputs.empty(); });
}

template <typename Step>
void PartRun::run(Step step) {
  try {
    for (size_t index = 0; index < groups_.size(); ++index) {
      step(*groups_[index], index);
      groups_[index]->flush();
    }
  } catch (const RunError& error) {
    fail(error.origin, error.span, error.what());
  }
  for (size_t output = 0; output < outputs_.size(); ++output) hand_over(output);
}

void PartRun::push(size_t input, std::span<const int32_t> groups) {
  Intake& intake = intakes_[input];
  const Batch batch =
      intake.arrange(groups, groups_.size(), [&](size_t row, const std::string& cause) {
        const bool needs_hint =
            !job_.keeps_rejects && cause.find("does not fit") != std::string::npos;
        bad_row(Origin::of(input, intake.label_of(row)), {},
                needs_hint
                    ? cause +
                          "\nhint: types are fixed when the job is built, so declare a wider one" +
                          upgrade_advice()
                    : cause);
      });
  run([&](Group& group, size_t index) {
    if (intake.start(index) == intake.start(index + 1)) return;
    if (group.has_ended) {
      fail({}, {},
           "the savepoint was taken after the input had ended and every window had closed, so no "
           "row can follow it\nhint: stop a job without --drain if it is to go on");
    }
    group.engine().push(input, batch, intake.start(index), intake.start(index + 1));
  });
}

int64_t PartRun::peek_time() {
  const Batch batch = intakes_[0].arrange({}, 1, [](size_t, const std::string&) {});
  int64_t time = kBeforeAll;
  try {
    groups_[0]->engine().peek_times(0, batch, {&time, batch.rows});
  } catch (const RunError& error) {
    fail(error.origin, error.span, error.what());
  }
  return time;
}

void PartRun::advance_watermark(int64_t watermark) {
  if (watermark < kMicros.times().first - 1) return;
  run([&](Group& group, size_t /*index*/) {
    for (const PartInput& input : part_.inputs) {
      if (!input.time_stage || !input.follows_watermark) continue;
      group.engine().advance_watermark(*input.time_stage,
                                       std::min(watermark, kMicros.times().last));
    }
  });
}

void PartRun::advance_clock(int64_t now) {
  if (restoring_) {
    restoring_.reset();
    run([](Group&, size_t) {});
  }
  if (!reads_clock_) return;
  clock_ = std::max(clock_, now);
  run([&](Group& group, size_t /*index*/) { group.engine().advance_clock(clock_); });
}

void PartRun::finish(int64_t greatest) {
  const auto for_each_time = [&](const auto& visit) {
    for (const std::unique_ptr<Group>& group : groups_) {
      for (const PartInput& input : part_.inputs) {
        if (input.time_stage) visit(group->engine(), *input.time_stage);
      }
    }
  };
  if (greatest == kBeforeAll) {
    for_each_time([&](Engine& engine, StageId stage) {
      greatest = std::max(greatest, engine.progress(stage).greatest);
    });
  }
  for_each_time([&](Engine& engine, StageId stage) { engine.set_greatest_time(stage, greatest); });
  last_greatest_ = greatest;
  run([&](Group& group, size_t /*index*/) {
    group.has_ended = true;
    for (size_t input = 0; input < intakes_.size(); ++input) group.engine().finish(input);
  });
}

void PartRun::collect(size_t output, const OwnedBatch& batch) {
  Columns& rows = outputs_[output];
  rows.append(batch.columns, batch.rows);
  if (restoring_) return;  // Java is not ready for rows.
  if (rows.rows >= kRowsToHandOver || rows.text.size() >= kTextToHandOver) hand_over(output);
}

void PartRun::hand_over(size_t output) {
  if (outputs_[output].rows == 0) return;
  receiver_(output, outputs_[output]);
  outputs_[output].clear();
}

PartRun::Progress PartRun::progress() const {
  Progress progress{.greatest_time = last_greatest_};
  if (part_.time && last_greatest_ == kBeforeAll) {
    const StageId stage = *part_.inputs[0].time_stage;
    progress.greatest_time = groups_[0]->engine().progress(stage).greatest;
  }
  for (const std::unique_ptr<Group>& group : groups_) {
    const Engine& engine = group->engine();
    for (size_t index = 0; index < part_.outputs.size(); ++index) {
      if (!part_.outputs[index].timed || !part_.outputs[index].follows_watermark) continue;
      progress.watermark = std::min(progress.watermark, engine.output_watermark(index));
    }
    if (!reads_clock_) continue;
    progress.deadline = std::min(progress.deadline, engine.next_clock_timer());
    const int64_t slack = reads_arrival_time_ ? engine.watermark_slack() : kAfterAll;
    if (slack <= kMicros.max_span())
      progress.deadline = std::min(progress.deadline, clock_ + slack);
  }
  return progress;
}

PartRun::Counters PartRun::counters() const {
  Counters counters{rejected_rows_, dropped_late_rows_, diverted_late_rows_, lag_needed_};
  for (const std::unique_ptr<Group>& group : groups_) {
    for (const StageUsage& usage : group->engine().usage()) {
      counters.keys += static_cast<int64_t>(usage.keys);
      counters.timers += static_cast<int64_t>(usage.timers);
      counters.bytes += static_cast<int64_t>(usage.bytes);
    }
  }
  return counters;
}

std::string PartRun::save(size_t group) const {
  return snapshot::in_memory([&](snapshot::Writer& writer) {
    snapshot::Part& task = writer.begin_part({"task"});
    task.numbers = {{"clock", {clock_}}, {"ended", {groups_[group]->has_ended}}};
    for (const Intake& intake : intakes_) task.numbers["labels"].push_back(intake.next_label());
    groups_[group]->engine().save(writer);
  });
}

std::string PartRun::upgrade_advice() const {
  return has_checkpoints_ ? "; then go on with " + job_.query.wording.upgrade : "";
}

void PartRun::refuse_row(Origin origin, Span span, const std::string& reason,
                         const std::string& hint) {
  if (!job_.keeps_rejects) fail(origin, span, reason + hint);
  Columns& rejects = outputs_.back();
  rejects.resize(rejects.rows + 1);
  rejects.set(rejects.columns[0], rejects.rows - 1, Datum::of_text(reason));
  rejects.set(rejects.columns[1], rejects.rows - 1, Datum::of_text(row_name(origin)));
}

std::string PartRun::late_hint(const std::optional<Leap>& /*leap*/, int64_t lag,
                               int64_t /*time*/) const {
  return fmt::format(
      "\nhint: {}, or {}; if a wrong time moved it so far, `ahead 1h` on the `time` "
      "stage makes such a row a bad one{}{}",
      embed::lag_advice(lag, kMicros), embed::kDivertAdvice, upgrade_advice(),
      has_checkpoints_ ? "\nhint: if the saved state is already past this row's time, "
                         "a `lag` may still drop it"
                       : "");
}

std::string PartRun::row_name(Origin origin) const {
  return origin.known() ? intakes_[origin.input()].describe(origin.label()) : "";
}

void PartRun::fail(Origin origin, Span span, const std::string& cause) const {
  const embed::Failure failure = row_failure(origin, span, cause);
  throw embed::Failure{failure.status,
                       failure.row.empty()
                           ? failure.detail
                           : fmt::format("row ({}): {}", failure.row, failure.detail)};
}

}  // namespace flowjit::flink
