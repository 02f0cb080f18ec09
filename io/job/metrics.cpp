#include "io/job/metrics.h"

#include <fmt/format.h>

#include <numeric>

#include "io/posix.h"

namespace flowjit::job {
namespace {

// In Prometheus' text format, which has a family's samples together.
class Page {
 public:
  void family(std::string_view name, std::string_view help) {
    name_ = fmt::format("flowjit_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }
  template <typename Number>
  void sample(const std::string& labels, Number value) {
    text_ += fmt::format("{}{} {}\n", name_, labels.empty() ? "" : "{" + labels + "}", value);
  }
  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char byte : value) {
    if (byte == '\\' || byte == '"' || byte == '\n') text += '\\';
    text += byte == '\n' ? 'n' : byte;
  }
  return text + '"';
}

void add_inputs(Page& page, const flowjit_stats& stats, Inputs& inputs) {
  page.family("input_rows_total", "Rows read.");
  for (size_t index = 0; index < inputs.size(); ++index) {
    page.sample(label("input", inputs[index].label()), stats.inputs[index]->rows);
  }
  page.family("held_rows", "Rows that wait for another input or partition.");
  for (size_t index = 0; index < inputs.size(); ++index) {
    page.sample(label("input", inputs[index].label()), stats.inputs[index]->held_rows);
  }
}

void add_lags(Page& page, Inputs& inputs) {
  std::vector<std::pair<std::string, std::vector<int64_t>>> topics;
  for (const Input& input : inputs) {
    if (!io::is_kafka(input.addresses[0])) continue;  // Another source may yet be replaced.
    std::vector<int64_t> lags = input.source->lags();
    if (!lags.empty()) topics.emplace_back(label("input", input.label()), std::move(lags));
  }
  page.family("consumer_lag_messages", "Kafka messages not yet read.");
  for (const auto& [labels, lags] : topics) {
    page.sample(labels, std::accumulate(lags.begin(), lags.end(), int64_t{0}));
  }
  page.family("partition_lag_messages", "The same for each partition.");
  for (const auto& [labels, lags] : topics) {
    for (size_t partition = 0; partition < lags.size(); ++partition) {
      page.sample(fmt::format(R"({},partition="{}")", labels, partition), lags[partition]);
    }
  }
}

void add_outputs(Page& page, const flowjit_stats& stats, const Outputs& outputs) {
  page.family("output_rows_total", "Rows written.");
  for (size_t index = 0; index < stats.output_count; ++index) {
    const std::string& name = outputs.bindings()[index].name;
    page.sample(label("output", name.empty() ? "main" : name), stats.outputs[index]->rows);
  }
  page.family("late_rows_total", "Late rows, dropped or sent to a stream by `late into`.");
  page.sample(label("fate", "dropped"), stats.dropped_late_rows);
  page.sample(label("fate", "diverted"), stats.diverted_late_rows);
  page.family("rejected_rows_total", "Bad rows written to the rejects file.");
  page.sample("", outputs.rejected_rows());
}

void add_stages(Page& page, const flowjit_stats& stats) {
  const auto add = [&](const char* name, const char* help, uint64_t flowjit_stage_stats::* figure) {
    page.family(name, help);
    for (size_t index = 0; index < stats.stage_count; ++index) {
      const flowjit_stage_stats& stage = *stats.stages[index];
      page.sample(fmt::format(R"(stage="{}",line="{}",{})", index + 1, stage.line,
                              label("text", stage.text)),
                  stage.*figure);
    }
  };
  add("state_keys", "Keys, windows or rows that a stage holds.", &flowjit_stage_stats::keys);
  add("state_timers", "Pending timers.", &flowjit_stage_stats::timers);
  add("state_bytes", "Memory that a stage's state takes.", &flowjit_stage_stats::bytes);
}

}  // namespace

Metrics::Metrics(const std::string& address, Inputs& inputs)
    : inputs_(inputs), server_(address, [this] { return page(); }) {}

void Metrics::begin(const Program& program) {
  for (const flowjit_input* input : program.inputs())
    has_event_time_.push_back(input->has_event_time);
  began_ = io::wall_clock();
}

void Metrics::publish(const flowjit_stats& stats, const Outputs& outputs) {
  Page page;
  add_inputs(page, stats, inputs_);
  add_outputs(page, stats, outputs);
  add_stages(page, stats);

  const std::lock_guard lock(mutex_);
  figures_ = page.text();
  watermarks_.clear();
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const int64_t watermark = stats.inputs[index]->watermark;
    if (!has_event_time_[index] || watermark == FLOWJIT_NEVER) continue;
    // A watermark that never starts must set off an alert too.
    watermarks_.emplace_back(
        label("input", inputs_[index].label()),
        watermark == FLOWJIT_BEFORE_ALL ? began_ : Timestamp(Duration(watermark)));
  }
}

void Metrics::checkpoint_took(std::chrono::duration<double> time) {
  const std::lock_guard lock(mutex_);
  ++checkpoints_;
  checkpoint_seconds_ += last_checkpoint_seconds_ = time.count();
}

void Metrics::checkpoint_is_current() {
  const std::lock_guard lock(mutex_);
  checkpoint_time_ = std::chrono::steady_clock::now();
}

std::string Metrics::page() const {
  using Seconds = std::chrono::duration<double>;
  const std::lock_guard lock(mutex_);
  Page page;
  page.family("build_info", "The release that is running.");
  page.sample(label("version", flowjit_version()), 1);
  page.family("watermark_lag_seconds", "How far the watermark is behind the wall clock.");
  const auto now = io::wall_clock();
  for (const auto& [labels, watermark] : watermarks_) {
    page.sample(labels, Seconds(now - watermark).count());
  }
  page.family("checkpoint_age_seconds", "Time since a checkpoint last held all that was done.");
  if (checkpoint_time_) {
    page.sample("", Seconds(std::chrono::steady_clock::now() - *checkpoint_time_).count());
  }
  page.family("checkpoint_duration_seconds", "How long the last checkpoint took.");
  if (checkpoints_ > 0) page.sample("", last_checkpoint_seconds_);
  page.family("checkpoint_seconds_total", "How long this run's checkpoints have taken.");
  if (checkpoints_ > 0) page.sample("", checkpoint_seconds_);
  page.family("checkpoints_total", "Checkpoints that this run has taken.");
  if (checkpoints_ > 0) page.sample("", checkpoints_);
  add_lags(page, inputs_);
  return figures_ + page.text();
}

}  // namespace flowjit::job
