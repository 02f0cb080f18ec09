#include "io/job/upgrade.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/job/checkpoint_store.h"
#include "io/job/job_options.h"
#include "io/job/saved_positions.h"
#include "io/job/typing.h"
#include "io/text.h"

namespace flowjit::job {
namespace {

constexpr std::string_view kStartAgain =
    "\nhint: run the job as before, or remove the folder to start again";
// Each subset of them may be tried.
constexpr size_t kMostSpentDiscards = 6;

std::string discard_record(uint32_t stage) { return fmt::format("discarded {}", stage); }

// These say what a value means, and not where the rows are.
bool is_about_values(std::string_view flag) {
  static constexpr std::array kFlags{"--decimal-mark", "--date-order", "--time-format",
                                     "--encoding", "--trim"};
  return flag.starts_with("--null ") || std::ranges::count(kFlags, flag) > 0;
}

void rename_record(Records& records, const std::string& from, const std::string& to) {
  if (auto record = records.extract(from)) records[to] = std::move(record.mapped());
}

}  // namespace

Upgrade::Upgrade(Records& checkpoint, Records options, const Settings& settings, const Query& query,
                 Inputs& inputs, Host& host)
    : checkpoint_(checkpoint),
      options_(std::move(options)),
      settings_(settings),
      query_(query),
      inputs_(inputs),
      host_(host) {
  compare_options();
  const auto& parsed = query.handle()->parsed->query;
  try {
    saved_ = embed::open_snapshot(checkpoint_[kSnapshotRecord], &parsed);
    snapshot::expect(saved_.find("engine") != nullptr);
    snapshot::Texts before = embed::run_part(saved_).list("query");
    const snapshot::Texts now = embed::query_items(parsed);
    // The data, and not the query, may have asked for nanoseconds.
    if (!parsed.zone.precision().is_nanos()) std::erase(before, "precision ns");
    is_edit_ |= before != now;
  } catch (const SnapshotError& error) {
    refuse(error.what() + std::string(kStartAgain));
  }
  match_inputs();
  choose_discards();
}

void Upgrade::compare_options() {
  const Records saved = options_in(checkpoint_);
  Records all = options_;
  all.insert(saved.begin(), saved.end());
  // Adding it is how a job gets past a bad row.
  if (!saved.contains(kRejectsOption)) all.erase(kRejectsOption);
  for (const auto& [flag, value] : all) {
    const std::string before = option_text(saved, flag);
    const std::string now = option_text(options_, flag);
    if (before == now) continue;
    const std::string text = fmt::format("it was taken with {}, and this run has {}", before, now);
    if (option_difference_.empty()) option_difference_ = text;
    if (names_an_output(flag)) continue;
    if (!is_about_values(flag)) {
      refuse(fmt::format("{}, which --upgrade cannot change{}", text, kStartAgain));
    }
    option_report_ += fmt::format("reads on with {}\n", now);
    is_edit_ = true;
  }
}

// As the state is matched: by name, but an only input may gain or lose its name.
void Upgrade::match_inputs() {
  const snapshot::Texts& names = saved_.find("engine")->list("inputs");
  std::set<std::string> spools;
  for (size_t index = 0; index < names.size(); ++index) {
    const Input saved{.name = names[index]};
    spools.insert(checkpoint_.emplace(saved.spool_record(), std::to_string(index)).first->second);
  }
  const auto heir = std::ranges::find_if(inputs_, [&](auto& each) { return !is_table(each); });
  if (names.size() == 1 && heir != inputs_.end() && (names[0].empty() || heir->name.empty())) {
    const Input saved{.name = names[0]};
    rename_record(checkpoint_, saved.record(), heir->record());
    rename_record(checkpoint_, saved.rows_record(), heir->rows_record());
    rename_record(checkpoint_, saved.spool_record(), heir->spool_record());
  }
  size_t free = 0;
  for (const Input& input : inputs_) {
    if (checkpoint_.contains(input.spool_record())) continue;
    while (spools.contains(std::to_string(free))) ++free;
    checkpoint_[input.spool_record()] = std::to_string(free++);
    if (!is_table(input)) option_report_ += fmt::format("adds the input {}\n", input.label());
  }
}

void Upgrade::choose_discards() {
  for (const uint32_t stage : settings_.discard) {
    (checkpoint_.contains(discard_record(stage)) ? spent_discards_ : discards_).push_back(stage);
  }
  is_edit_ |= !discards_.empty();
}

bool Upgrade::is_table(const Input& input) const {
  return query_.inputs()[&input - &inputs_[0]]->is_table;
}

void Upgrade::open_inputs(Workers* workers) {
  for (;;) {
    try {
      return inputs_.open(workers, checkpoint_, settings_.checkpoint);
    } catch (const io::Error&) {
      // A table may have changed, if it turns out to be read again.
      Input& input = *std::ranges::find_if(inputs_, [](auto& each) { return !each.source; });
      if (!is_edit_ || !is_table(input) || !checkpoint_.contains(input.record())) throw;
      changed_tables_[&input - &inputs_[0]] = std::current_exception();
      rewind(input);
    }
  }
}

void Upgrade::revise_columns(Options& options) {
  if (!is_edit_) return;
  const auto is_resumed = [&](const Input& input) { return checkpoint_.contains(input.record()); };
  // Gives the sources that were to be sampled and have no row yet.
  const auto revise = [&](const auto& needs_sample) {
    std::vector<io::Source*> quiet;
    for (Input& input : inputs_) {
      if (is_resumed(input)) {
        input.source->reopen_columns();
        if (needs_sample(input) && !input.source->infer()) quiet.push_back(input.source.get());
      }
      input.columns = input.source->columns();
    }
    return quiet;
  };
  const auto lacks_a_column = [&] {
    const Error report = check_with_inputs(query_.handle(), inputs_, options);
    for (Input& input : inputs_) input.columns = input.source->columns();
    return std::ranges::any_of(report.diagnostics(), [](const flowjit_diagnostic* each) {
      return each->kind == std::string_view("unknown-column");
    });
  };
  // Sampling takes rows from a pipe, so it is done only for a column that needs it.
  revise([](const Input& input) {
    return std::ranges::count(input.columns, Type{}, &io::Column::type) > 0;
  });
  if (!lacks_a_column()) return;
  const auto may_bring_columns = [&](const Input& input) {
    return !SavedInput(checkpoint_.at(input.record())).has_header;
  };
  for (bool told = false; !host_.is_asked_to_stop();) {
    const std::vector<io::Source*> quiet = revise(may_bring_columns);
    if (quiet.empty() || !settings_.upgrade || !lacks_a_column()) return;
    if (!std::exchange(told, true)) {
      host_.show_note(
          "the query reads a column that the job has not seen, so it waits for the next row; "
          "declare the column with `input` to go on at once");
    }
    io::wait_for_input(quiet, std::chrono::steady_clock::now() + std::chrono::milliseconds(100));
  }
}

std::string Upgrade::restore(const Program& program, Instance& instance) {
  const bool is_finished = checkpoint_.contains(kFinishedRecord);
  if (is_finished && settings_.upgrade) return "";
  std::string difference =
      embed::difference(embed::run_part(saved_), embed::run_heading(*program.handle()->program));
  if (difference.empty()) difference = option_difference_;
  const bool has_changed = !difference.empty() || !discards_.empty();
  if (has_changed && is_finished) {
    refuse(difference + "\nhint: the job has finished, so remove the folder to start again");
  }

  std::string report;
  std::string refusals;
  try {
    report = restore_state(instance);
  } catch (const Error& error) {
    if (error.status() != FLOWJIT_BAD_SNAPSHOT) throw;
    if (!has_changed) refuse(error.what() + std::string(kStartAgain));
    refusals = std::string(error.what()) + "\n";
  }
  for (const auto& [table, failure] : changed_tables_) {
    if (instance.stats().inputs[table]->rows > 0) std::rethrow_exception(failure);
  }
  if (!has_changed) return "";
  outputs_.emplace(checkpoint_, saved_, options_, program, settings_);
  refusals += outputs_->refusals();
  if (!refusals.empty()) {
    refusals.pop_back();
    refuse(settings_.upgrade ? refusals
                             : difference + "\n--upgrade alone would not work: " + refusals);
  }
  if (!settings_.upgrade) {
    refuse(difference + "\nhint: --upgrade would work, and go on from the saved state");
  }
  report += option_report_ + outputs_->report();
  return report.empty() ? "has no state to keep\n" : report;
}

// A --discard that was left on the command line counts only if the stage cannot be kept. Masks
// rise, so the first that works has none to spare.
std::string Upgrade::restore_state(Instance& instance) const {
  const size_t spent = is_edit_ ? std::min(spent_discards_.size(), kMostSpentDiscards) : 0;
  std::exception_ptr first_failure;
  for (size_t mask = 0; mask < size_t{1} << spent; ++mask) {
    std::vector<uint32_t> stages = discards_;
    for (size_t bit = 0; bit < spent; ++bit) {
      if ((mask >> bit & 1) != 0) stages.push_back(spent_discards_[bit]);
    }
    try {
      return instance.restore(checkpoint_.at(kSnapshotRecord), Options().upgrade(stages));
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

std::vector<Input*> Upgrade::tables_to_rewind(Instance& instance) const {
  std::vector<Input*> tables;
  for (size_t index = 0; outputs_ && index < inputs_.size(); ++index) {
    Input& input = inputs_[index];
    if (is_table(input) && checkpoint_.contains(input.record()) &&
        instance.stats().inputs[index]->rows == 0) {
      tables.push_back(&input);
    }
  }
  return tables;
}

void Upgrade::rewind(Input& table) {
  checkpoint_.erase(table.record());
  checkpoint_.erase(table.rows_record());
  table.source.reset();
}

void Upgrade::accept() {
  saved_ = {};
  checkpoint_.erase(kSnapshotRecord);
  if (outputs_) outputs_->apply(checkpoint_);
  if (outputs_ || checkpoint_.contains(kFinishedRecord)) return;
  for (const uint32_t stage : spent_discards_) {
    host_.show_note(fmt::format("--discard {} was for an earlier start, and drops nothing", stage));
  }
}

void Upgrade::close_files() const {
  if (outputs_) outputs_->close_files(host_);
}

void Upgrade::refuse(std::string_view why) const {
  std::string message = fmt::format("cannot resume from {}: ", settings_.checkpoint);
  message += io::take_until(why, '\n');
  while (!why.empty()) message.append("\n  ").append(io::take_until(why, '\n'));
  throw io::UsageError(message);
}

Records upgrade_records(const Settings& settings, Inputs& inputs, const Records& resumed) {
  Records records;
  for (const uint32_t stage : settings.discard) records[discard_record(stage)];
  for (const Input& input : inputs) {
    const auto spool = resumed.find(input.spool_record());
    if (spool != resumed.end()) records.insert(*spool);
  }
  return records;
}

}  // namespace flowjit::job
