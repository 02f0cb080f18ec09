#include "hosts/cli/monitor.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "embed/tools.h"
#include "hosts/cli/console.h"
#include "io/job/quantities.h"

namespace flowjit::cli {
namespace {

using Seconds = std::chrono::duration<double>;

// Not from the background, nor while a pager or the like may be writing to the same terminal.
bool has_terminal_to_itself() {
  struct stat status{};
  const bool is_piped = fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
  return !is_piped && is_terminal(STDERR_FILENO) && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

uint64_t peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) * 1024;
}

std::string late_notice(const flowjit_stats& stats, const job::Settings& arguments) {
  return fmt::format(
      "{}{}", stats.late_notice,
      arguments.checkpoint.empty() ? "" : "; --upgrade lets the job change its `lag`");
}

}  // namespace

uint64_t rows_in(const flowjit_stats& stats) {
  uint64_t rows = 0;
  for (const auto* input : std::span(stats.inputs, stats.input_count)) rows += input->rows;
  return rows;
}

Monitor::Monitor(const job::Settings& arguments, job::Inputs& inputs, job::Outputs& outputs)
    : arguments_(arguments), inputs_(inputs), outputs_(outputs) {}

double Monitor::seconds() const { return Seconds(Clock::now() - began_).count(); }

void Monitor::begin(Instance& instance) {
  began_ = Clock::now();
  rows_before_ = rows_in(instance.stats());
  if (!inputs_.any_live() && !arguments_.trace && has_terminal_to_itself()) progress_.emplace();
}

void Monitor::sample(Instance& instance) {
  if (!arguments_.stats) return;
  const flowjit_stats& stats = instance.stats();
  flowjit_stage_stats total{};
  for (const auto* stage : std::span(stats.stages, stats.stage_count)) {
    total.bytes += stage->bytes;
    total.keys += stage->keys;
    total.timers += stage->timers;
  }
  peak_.bytes = std::max(peak_.bytes, total.bytes);
  peak_.keys = std::max(peak_.keys, total.keys);
  peak_.timers = std::max(peak_.timers, total.timers);
}

void Monitor::tick(Instance& instance) {
  inputs_.show_notes();
  for (size_t input = 0; input < inputs_.size(); ++input) name_quiet_partition(instance, input);
  const bool watches_late_rows = inputs_.any_live() && !told_of_late_rows_;
  if (!progress_ && !watches_late_rows) return;
  const flowjit_stats& stats = instance.stats();
  if (progress_) show_progress(stats);
  // A stream may never reach its final report.
  if (watches_late_rows && stats.dropped_late_rows > 0 && seconds() > 1) {
    show_warning("so far, " + late_notice(stats, arguments_));
    told_of_late_rows_ = true;
  }
}

void Monitor::name_quiet_partition(Instance& instance, size_t input) {
  constexpr int64_t kWorthANoteMicros = 2'000'000;
  if (told_of_quiet_.contains(input)) return;
  const io::Source& source = *inputs_[input].source;
  const std::span silences = source.silences();
  std::vector<int32_t> quiet;
  for (int32_t partition = 0; partition < std::ssize(silences); ++partition) {
    const std::optional<Silence>& silence = silences[partition];
    if (silence && silence->until - silence->from >= kWorthANoteMicros &&
        embed::holds_others_back(instance.handle(), input, partition)) {
      quiet.push_back(partition);
    }
  }
  if (quiet.empty()) return;
  told_of_quiet_.insert(input);
  show_note(fmt::format(
      "no row comes from {}{}, so the other rows and the watermark wait; to go on without a quiet "
      "one, add `idle` to its `time` stage, as in `time ts idle 30s`",
      source.partition_name(quiet[0]),
      quiet.size() > 1 ? fmt::format(" and {} more", quiet.size() - 1) : ""));
}

void Monitor::show_progress(const flowjit_stats& stats) {
  ProgressBar::Reading reading{.seconds = seconds(), .rows = rows_in(stats)};
  for (const job::Input& input : inputs_) {
    const io::Progress progress = input.source->progress();
    if (!progress.total_bytes) continue;
    reading.bytes += progress.bytes;
    reading.total_bytes += *progress.total_bytes;
  }
  if (reading.seconds >= ProgressBar::kQuietSeconds) outputs_.flush_terminal();
  progress_->update(reading);
}

void Monitor::is_stopping() {
  progress_.reset();
  if (has_terminal_to_itself()) show_status("\rstopping; Ctrl-C again quits at once\x1b[K");
}

void Monitor::report(Instance& instance) {
  progress_.reset();
  inputs_.show_notes();
  const flowjit_stats& stats = instance.stats();
  if (outputs_.rows_not_shown() > 0) {
    show_text(fmt::format("... and {}\n", job::count_text(outputs_.rows_not_shown(), "more row")));
  }
  if (stats.dropped_late_rows > 0) show_warning(late_notice(stats, arguments_));
  inputs_.warn_of_guessed_times();
  if (*stats.time_notice != 0) show_warning(stats.time_notice);
  if (stats.diverted_late_rows > 0 && outputs_.bindings().back().name.empty()) {
    show_note(fmt::format("`late into` took {}; --output NAME=FILE writes such a stream{}",
                          job::count_text(stats.diverted_late_rows, "late row"),
                          arguments_.checkpoint.empty() ? "" : ", with --upgrade"));
  }
  if (outputs_.rejected_rows() > 0) {
    show_warning(fmt::format("rejected {}, listed in {}",
                             job::count_text(outputs_.rejected_rows(), "bad row"),
                             arguments_.rejects));
  }
  if (arguments_.stats) show_stats(stats);
}

void Monitor::show_stats(const flowjit_stats& stats) const {
  const auto show = [](std::string_view name, const std::string& value, std::string_view of = "") {
    show_text(fmt::format("{:<14}{}{}{}\n", name, value, of.empty() ? "" : "  ", of));
  };
  for (size_t index = 0; index < stats.input_count; ++index) {
    show("rows in", job::count_text(stats.inputs[index]->rows), inputs_[index].name);
  }
  for (size_t index = 0; index < stats.output_count; ++index) {
    show("rows out", job::count_text(stats.outputs[index]->rows), outputs_.bindings()[index].name);
  }
  show("late rows", fmt::format("{} dropped, {} diverted", job::count_text(stats.dropped_late_rows),
                                job::count_text(stats.diverted_late_rows)));
  show("rejected rows", job::count_text(outputs_.rejected_rows()));
  show("compile time", job::seconds_text(Seconds(compile_time_).count()));
  show("run time", job::seconds_text(seconds()));
  show("rate",
       job::rate_text(static_cast<double>(rows_in(stats) - rows_before_) / seconds()) + " rows/s");
  show("peak state",
       fmt::format("{}, {}, {}", job::bytes_text(peak_.bytes), job::count_text(peak_.keys, "key"),
                   job::count_text(peak_.timers, "timer")));
  show("peak memory", job::bytes_text(peak_memory()));
}

}  // namespace flowjit::cli
