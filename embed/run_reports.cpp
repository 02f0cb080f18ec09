// What a Run tells its host: hints for late rows, traces, stats and the memory limit.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/plan/traverse.h"
#include "embed/run.h"
#include "flowjit/frames.h"

namespace flowjit::embed {
namespace {

const plan::Stage& find_stage(const plan::Plan& plan, StageId id) {
  return plan.stages.at(plan::index_of(plan, id));
}

std::string size_text(size_t bytes) {
  if (bytes < 10'000) return fmt::format("{} bytes", bytes);
  const auto size = static_cast<double>(bytes);
  return bytes < 1'000'000 ? fmt::format("{:.0f} kB", size / 1e3)
                           : fmt::format("{:.1f} MB", size / 1e6);
}

// How to make a stage hold less: by an edit that keeps its state, or by one that changes its size.
struct Remedy {
  std::string keeping;
  std::string resizing;

  std::string text() const {
    return keeping + (keeping.empty() || resizing.empty() ? "" : ", or ") + resizing;
  }
  // For a run that has snapshots to go on from.
  std::string text(const Wording& wording, StageId stage) const {
    std::string discard = wording.discard;
    if (const size_t at = discard.find("STAGE"); at != std::string::npos)
      discard.replace(at, 5, std::to_string(stage));
    const std::string keep =
        fmt::format("{}, and go on with {}, at first with more room", keeping, wording.upgrade);
    const std::string drop =
        fmt::format("{}, and drop its state with {} {}", resizing, wording.upgrade, discard);
    return keeping.empty() ? drop : resizing.empty() ? keep : keep + "; or " + drop;
  }
};

struct ChooseRemedy {
  Remedy operator()(const plan::Window& window) const {
    using enum plan::WindowKind;
    if (window.kind == Global || window.kind == SlidingCount)
      return {"add `expire` to its `key by`, so that keys are forgotten"};
    return {"use less `lag`", "use shorter windows, fewer keys or less `lateness`"};
  }
  Remedy operator()(const plan::Rolling&) const {
    return {"add `expire` to its `key by`", "roll over fewer rows"};
  }
  Remedy operator()(const plan::Process&) const {
    return {"`clear` keys that are done, or add `expire` to its `key by`"};
  }
  Remedy operator()(const plan::Match&) const {
    return {"add `expire` to its `key by`", "give it a (shorter) `within`"};
  }
  Remedy operator()(const plan::Reorder&) const { return {"use less `lag`"}; }
  Remedy operator()(const plan::Distinct&) const { return {"", "give it a (shorter) `within`"}; }
  Remedy operator()(const plan::Join& join) const {
    if (join.kind == plan::JoinKind::Table) return {"filter the table before the join"};
    if (join.answers_left_rows()) return {"", "give it a (shorter) `within`"};
    return {"", "give it a (shorter) `within`, or use `asof`"};
  }
  Remedy operator()(const auto&) const {
    return {"filter the rows before it", "aggregate them before it"};
  }
};

}  // namespace

std::string Run::row_name(Origin origin) const {
  if (!origin.known()) return "an earlier row";
  if (settings_.row_namer) return settings_.row_namer(origin.input(), origin.label());
  const std::string& name = program_.inputs().at(origin.input()).name;
  return fmt::format("row {}{}{}", origin.label(), name.empty() ? "" : " of ", name);
}

// Whether rows after a `limit` are read at all depends on buffer sizes, so they cannot count.
bool Run::ignores(Origin origin) const {
  return origin.known() && engine_->is_satisfied(origin.input());
}

void Run::refuse_row(Origin origin, Span span, const std::string& reason, const std::string& hint) {
  if (!settings_.keep_rejects && !refusal_) {
    if (!program_.survives_bad_rows()) throw row_failure(origin, span, reason + hint);
    refusal_ = row_failure(origin, span, reason + hint);
    refusal_->status = FLOWJIT_ROW_REFUSED;
    cut_.is_wanted = 1;
  }
  rejects_.push_back({origin, reason});
}

std::string Run::late_hint(const std::optional<Leap>& leap, int64_t lag, int64_t time) const {
  if (settings_.keep_rejects) return "";
  if (settings_.host_watermark) {
    return fmt::format("\nhint: advance the watermark only once such rows have come, or {}",
                       kDivertAdvice);
  }
  if (saved_watermark_) {
    const std::string lag_hint = lag_advice(lag, precision());
    const bool is_passed = time <= *saved_watermark_;
    return fmt::format("\nhint: {}{}, or {}; then go on with {}{}",
                       leap && !is_passed ? leap_text(*leap) + "\nhint: if it is right, " : "",
                       is_passed ? "keep such rows: " + std::string(kDivertAdvice) : lag_hint,
                       is_passed ? "from now on " + lag_hint : kDivertAdvice,
                       program_.query().wording.upgrade,
                       is_passed ? "\nhint: the saved state is already past this row's time, so a "
                                   "`lag` may still drop this one"
                                 : "");
  }
  return fmt::format("\nhint: {}{}, {}, or sort a finite input first with {}",
                     leap ? leap_text(*leap) + "\nhint: if it is right, " : "",
                     lag_advice(lag, precision()), kDivertAdvice,
                     program_.query().wording.sort_inputs);
}

void Run::trace(StageId id, std::string_view key, std::string_view event) {
  const plan::Stage& stage = find_stage(program_.plan(), id);
  const std::string text = program_.stage_text(stage);
  try {
    settings_.tracer({text, program_.query().sources->locate(stage.span).line, key, event});
  } catch (const std::exception& error) {
    throw Failure{FLOWJIT_STOPPED, error.what()};
  }
}

size_t Run::check_growth(StageId growing, size_t more) const {
  if (settings_.memory_limit == 0) return SIZE_MAX;
  size_t total = more;
  StageUsage largest;
  const auto wanted = [&](const StageUsage& usage) { return usage.stage == growing ? more : 0; };
  const std::vector<StageUsage> usages = engine_->usage();
  for (const StageUsage& usage : usages) {
    total += usage.bytes;
    if (usage.bytes + wanted(usage) > largest.bytes + wanted(largest)) largest = usage;
  }
  size_t fullest = 0;
  for (size_t input = 0; input < inputs_.size(); ++input) {
    total += merger_.held_bytes(input);
    if (merger_.held_bytes(input) > merger_.held_bytes(fullest)) fullest = input;
  }
  // Together, the stages can then pass the limit by a sixteenth at most.
  if (total <= settings_.memory_limit) return settings_.memory_limit / 16 / (usages.size() + 1);

  const std::string over =
      "the memory limit of " + size_text(settings_.memory_limit) + " is passed";
  const Wording& wording = program_.query().wording;
  Failure failure;
  if (const size_t held = merger_.held_bytes(fullest); held > largest.bytes + wanted(largest)) {
    const std::string what =
        settings_.sort_inputs
            ? fmt::format("are held to be sorted\nhint: {}use `lag` in place of {}",
                          saved_watermark_ ? "start again, and " : "", wording.sort_inputs)
            : "are waiting for another input or partition\nhint: add `idle` to the quiet one's "
              "`time`" +
                  (saved_watermark_ ? ", and go on with " + wording.upgrade : "");
    failure.detail = fmt::format("{}: {} rows ({}) {}; or raise the limit", over,
                                 merger_.held_rows(fullest), size_text(held), what);
  } else {
    const plan::Stage& stage = find_stage(program_.plan(), largest.stage);
    const Remedy remedy = std::visit(ChooseRemedy{}, stage.operation);
    failure = row_failure(
        {}, stage.span,
        fmt::format("{}: `{}` holds {} keys or rows ({}){}\nhint: {}; or raise the limit", over,
                    program_.stage_text(stage), largest.keys, size_text(largest.bytes),
                    wanted(largest) != 0 ? " and needs " + size_text(more) + " more" : "",
                    saved_watermark_ ? remedy.text(wording, stage.id) : remedy.text()));
  }
  failure.status = FLOWJIT_OUT_OF_MEMORY;
  throw std::move(failure);
}

int Run::news() const {
  GuessedTimes guessed = engine_->guessed_times();
  for (const Input& input : inputs_) guessed += input.importer.guessed_times();
  return (dropped_late_rows_ != 0 ? FLOWJIT_HAS_LATE_NOTICE : 0) |
         (guessed.shown_twice + guessed.never_shown != 0 ? FLOWJIT_HAS_TIME_NOTICE : 0) |
         (rejects_.empty() ? 0 : FLOWJIT_HAS_REJECTS);
}

void Run::report(StatsReport& report, bool ask_engine) {
  results_.flush();
  const plan::Plan& plan = program_.plan();
  const auto micros = [this](int64_t time) { return convert_time(time, precision(), kMicros); };
  const auto nanos = [this](int64_t time) { return convert_time(time, precision(), kNanos); };
  GuessedTimes guessed = ask_engine ? engine_->guessed_times() : GuessedTimes{};
  for (size_t input = 0; input < inputs_.size(); ++input) {
    const std::optional<StageId> stage = plan.inputs[input].time_stage;
    const TimeProgress progress = stage && ask_engine ? engine_->progress(*stage) : TimeProgress{};
    report.inputs.add({static_cast<uint64_t>(inputs_[input].rows), merger_.held_rows(input),
                       micros(progress.greatest), micros(progress.watermark),
                       nanos(progress.greatest), nanos(progress.watermark)});
    guessed += inputs_[input].importer.guessed_times();
  }
  for (const size_t planned : program_.outputs()) {
    const int64_t watermark = ask_engine ? engine_->output_watermark(planned) : kBeforeAll;
    report.outputs.add({results_.rows(report.outputs.size()), micros(watermark), nanos(watermark)});
  }
  for (const StageUsage& usage : ask_engine ? engine_->usage() : std::vector<StageUsage>()) {
    const plan::Stage& stage = find_stage(plan, usage.stage);
    report.stages.add({report.strings.keep(program_.stage_text(stage)),
                       program_.query().sources->locate(stage.span).line, usage.keys, usage.timers,
                       usage.bytes});
  }
  report.stats = {.rejected_rows = static_cast<uint64_t>(rejected_rows_),
                  .dropped_late_rows = static_cast<uint64_t>(dropped_late_rows_),
                  .diverted_late_rows = static_cast<uint64_t>(diverted_late_rows_),
                  .lag_needed = -micros(-lag_needed_),
                  .late_notice = report.strings.keep(late_notice()),
                  .inputs = report.inputs.data(),
                  .input_count = report.inputs.size(),
                  .outputs = report.outputs.data(),
                  .output_count = report.outputs.size(),
                  .stages = report.stages.data(),
                  .stage_count = report.stages.size(),
                  .lag_needed_ns = nanos(lag_needed_),
                  .time_notice = report.strings.keep(guessed.notice(plan.zone))};
}

}  // namespace flowjit::embed
