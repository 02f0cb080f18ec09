#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "base/workers.h"
#include "embed/tools.h"
#include "hosts/cli/commands.h"
#include "hosts/cli/console.h"
#include "hosts/cli/failure.h"
#include "hosts/cli/monitor.h"
#include "hosts/cli/query_file.h"
#include "hosts/cli/signals.h"
#include "hosts/cli/trace.h"
#include "io/job/driver.h"
#include "io/job/quantities.h"
#include "io/job/typing.h"
#include "io/text.h"

namespace flowjit::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kLongRun = 1min;

// What it takes for a job with checkpoints to follow the advice in a bad row's message.
std::string upgrade_hint(std::string_view message) {
  if (message.find("--upgrade") != std::string_view::npos) return "";
  if (message.find("give --delimiter or --header-line") != std::string_view::npos) {
    return "\n  hint: only a new job, in another folder, can have those options";
  }
  return "\n  hint: to go on with a changed query or another way to read values, add --upgrade";
}

// One `flowjit run`. Nothing is written until the query, the inputs and the checkpoint are known to
// be sound, so that a wrong command never costs an output file.
class Run {
 public:
  Run(const job::Settings& arguments, const QueryFile& file, const Query& query)
      : arguments_(arguments),
        file_(file),
        query_(query),
        workers_(arguments.threads),
        outputs_(query, arguments, console()),
        inputs_(query.handle(), arguments.query, /*needs_data=*/true, console()) {}

  int go() {
    std::vector<std::string> read_paths = inputs_.addresses();
    read_paths.insert(read_paths.end(), file_.paths().begin(), file_.paths().end());
    read_paths.push_back(arguments_.query.reading.kafka_config);
    std::erase(read_paths, "");
    outputs_.keep_apart_from(std::move(read_paths));
    std::vector<std::string> written = outputs_.paths();
    if (!arguments_.checkpoint.empty()) written.push_back(arguments_.checkpoint);
    inputs_.leave_out(std::move(written));
    inputs_.suit(outputs_.forms());
    if (!arguments_.checkpoint.empty()) {
      if (!lock(store_.emplace(arguments_.checkpoint))) return kDone;
      checkpoints_.emplace(*store_, arguments_, query_, inputs_, outputs_, console());
      upgrade_ = checkpoints_->upgrade();
      if (arguments_.upgrade && checkpoints_->is_finished() && upgrade_->is_edit())
        return tell_of_end();
    }

    open_inputs();
    show_times_after(inputs_.are_endless() || arguments_.standby ? 0s : kLongRun);
    const StopSignals signals;
    // After the handlers, so that a run that answers for its metrics also stops cleanly.
    serve_metrics();
    Monitor monitor(arguments_, inputs_, outputs_);
    inputs_.infer();
    if (StopSignals::received() && checkpoints_ && resumed().empty() && inputs_.can_rewind()) {
      show_note("stopped before the first row");
      return kDone;
    }
    return compile_and_execute(monitor);
  }

 private:
  int compile_and_execute(Monitor& monitor) {
    Options options = make_options();
    if (upgrade_ != nullptr) upgrade_->revise_columns(options);
    if (upgrade_ != nullptr && upgrade_->is_edit() && StopSignals::received()) {
      show_note("stopped before the upgrade");
      return kDone;
    }
    const auto began = Monitor::Clock::now();
    const std::optional<Program> program =
        compile_with_inputs(query_, inputs_, options, needless_warnings());
    if (!program) return kWrongUse;
    monitor.add_compile_time(Monitor::Clock::now() - began);

    Instance instance(*program, options);
    if (upgrade_ != nullptr && !restore(*program, instance)) return compile_and_execute(monitor);
    if (checkpoints_ && checkpoints_->is_finished()) {
      tell_of_end();
      warn_of_unread_input();
      return kDone;
    }
    if (StopSignals::received() && !checkpoints_ && !inputs_.any_live()) {
      show_note("stopped before the first row");
      return StopSignals::exit_status();
    }
    return execute(*program, options, instance, monitor);
  }

  void open_inputs() {
    if (upgrade_ != nullptr) return upgrade_->open_inputs(&workers_);
    inputs_.open(&workers_, resumed(), arguments_.checkpoint);
  }

  void serve_metrics() {
    if (arguments_.metrics.empty()) return;
    show_note("metrics are at " + metrics_.emplace(arguments_.metrics, inputs_).url());
  }

  // False if tables have been opened at their start, which may have given them other columns.
  bool restore(const Program& program, Instance& instance) {
    const std::string report = upgrade_->restore(program, instance);
    if (const auto tables = upgrade_->tables_to_rewind(instance); !tables.empty()) {
      metrics_.reset();  // Its thread looks at the sources.
      for (job::Input* table : tables) upgrade_->rewind(*table);
      open_inputs();
      serve_metrics();
      inputs_.infer();
      return false;
    }
    upgrade_->accept();
    if (report.empty()) return true;
    std::string text = fmt::format("upgrading the job in {}", arguments_.checkpoint);
    for (std::string_view rest = report; !rest.empty();) {
      text.append("\n  ").append(io::take_until(rest, '\n'));
    }
    show_note(text);
    return true;
  }

  int tell_of_end() const {
    show_note(fmt::format("this job has finished, so nothing is added; remove {} to run it again",
                          arguments_.checkpoint));
    return kDone;
  }

  const job::Records& resumed() const {
    return checkpoints_ ? checkpoints_->resumed() : no_records_;
  }

  // False if a signal has ended the wait.
  bool lock(job::CheckpointStore& store) const {
    if (store.try_to_lock()) return true;
    if (!arguments_.standby) {
      throw std::runtime_error(
          fmt::format("another process is using the checkpoint folder {}: stop it, name another "
                      "folder, or give --standby to wait for it",
                      store.folder()));
    }
    const StopSignals signals;
    show_times_after(0s);
    show_note(fmt::format("standing by while another process uses {}", store.folder()));
    while (!StopSignals::received()) {
      io::wait_for_input({}, std::chrono::steady_clock::now() + 50ms);
      if (StopSignals::received() || !store.try_to_lock()) continue;
      show_note("the other process has gone, so this one takes over");
      return true;
    }
    return false;
  }

  // Arrival time is right for a live stream, and on a file show_opening_notes tells of it.
  std::vector<std::string_view> needless_warnings() const {
    if (inputs_.any_live()) return {"no-event-time"};
    return {"no-event-time", "unbounded-state"};
  }

  Options make_options() {
    Options options;
    options.manual_clock()
        .set(FLOWJIT_INTERPRET, arguments_.interpret || arguments_.trace ? 1 : 0)
        .set(FLOWJIT_KEEP_REJECTS, arguments_.rejects.empty() ? 0 : 1)
        .set(FLOWJIT_SORT_INPUTS, arguments_.batch ? 1 : 0)
        .set(FLOWJIT_FIXED_QUERY, checkpoints_ ? 0 : 1)
        .set(FLOWJIT_MEMORY_LIMIT, static_cast<int64_t>(arguments_.memory_limit));
    outputs_.describe(options);
    embed::lend_workers(options.handle(), workers_);
    if (const char* const rows = std::getenv("FLOWJIT_MORSEL_ROWS"))
      embed::force_threads(options.handle(), std::strtoul(rows, nullptr, 10));
    return options;
  }

  int execute(const Program& program, Options& options, Instance& instance, Monitor& monitor) {
    if (arguments_.trace) trace_.emplace(instance, arguments_.trace_key);
    inputs_.start(program);
    if (checkpoints_) checkpoints_->take_over();
    const std::string& title = arguments_.query.text ? file_.text() : file_.name();
    outputs_.open(program,
                  {title, &workers_, checkpoints_ ? checkpoints_->transactions() : nullptr},
                  resumed());
    if (upgrade_ != nullptr) upgrade_->close_files();
    show_starting_point(instance);
    show_opening_notes(program);

    monitor.begin(instance);
    job::Driver driver({program, instance, inputs_, outputs_, monitor,
                        checkpoints_ ? &*checkpoints_ : nullptr, metrics_ ? &*metrics_ : nullptr,
                        !arguments_.rejects.empty(), arguments_.batch, query_, options},
                       console());
    const int status = guarded([&] { return drive(driver); });
    if (trace_) trace_->finish();
    monitor.report(instance);
    return status;
  }

  void show_starting_point(Instance& instance) {
    std::string places;
    for (const job::Input& input : inputs_) {
      const std::string place = input.source->whereabouts();
      if (!place.empty()) places += "; " + place;
    }
    if (!resumed().empty()) {
      show_note(fmt::format("resuming from {}, after {}: checkpoint {}{}", arguments_.checkpoint,
                            job::count_text(rows_in(instance.stats()), "row"),
                            checkpoints_->number(), places));
    } else if (checkpoints_ && inputs_.are_endless()) {
      show_note(fmt::format("starting a new job in {}{}", arguments_.checkpoint, places));
    }
  }

  void show_opening_notes(const Program& program) const {
    if (program.info().uses_arrival_time && !inputs_.any_live()) {
      show_note(
          "the query has no `time` stage, so its windows go by the wall clock as the file is read; "
          "to go by a column, start with `time COLUMN`");
    }
    if (checkpoints_ && resumed().empty() && std::ranges::count(outputs_.addresses(), "-") > 0) {
      show_note(
          "stdout cannot be taken back, so results may repeat after a crash; to get each just "
          "once, name a file with --output");
    }
    if (checkpoints_ && checkpoints_->interval().count() < arguments_.checkpoint_every) {
      show_note(fmt::format(
          "a transaction would time out within --checkpoint-every, so checkpoints are taken every "
          "{}; to allow longer, raise transaction.timeout.ms in a --kafka-config file",
          job::seconds_text(std::chrono::duration<double>(checkpoints_->interval()).count())));
    }
  }

  void warn_of_unread_input() {
    for (const job::Input& input : inputs_) {
      const io::Progress progress = input.source->progress();
      if (progress.total_bytes <= progress.bytes) continue;
      show_warning(fmt::format("the job ended without the last {} of {}",
                               job::bytes_text(*progress.total_bytes - progress.bytes),
                               io::joined(input.addresses)));
    }
  }

  int drive(job::Driver& driver) const {
    try {
      const job::Driver::Ending ending = driver.run();
      if (ending == job::Driver::Ending::Suspended) {
        show_note("suspended; the same command goes on from here");
      } else if (ending == job::Driver::Ending::Abandoned) {
        show_warning("interrupted, so the results are incomplete; open windows have not fired");
        return StopSignals::exit_status();
      }
      return kDone;
    } catch (const job::BadRowError& error) {
      if (!checkpoints_) throw;
      throw job::BadRowError(error.what() + upgrade_hint(error.what()));
    } catch (const std::exception& error) {
      if (!io::is_closed_pipe(error) || (outputs_.bindings().size() == 1 && !checkpoints_)) throw;
      throw std::runtime_error("an output's pipe was closed, so the run stopped before its end");
    }
  }

  const job::Settings& arguments_;
  const QueryFile& file_;
  const Query& query_;
  std::optional<job::CheckpointStore> store_;  // Early, so that a standby finds all else closed.
  Workers workers_;
  job::Outputs outputs_;
  job::Inputs inputs_;
  std::optional<job::Checkpoints> checkpoints_;
  job::Upgrade* upgrade_ = nullptr;  // If a checkpoint is resumed.
  std::optional<job::Metrics> metrics_;
  std::optional<Trace> trace_;
  const job::Records no_records_;
};

}  // namespace

int run_command(const job::Settings& arguments) {
  if (!arguments.checkpoint.empty() && (arguments.interpret || arguments.trace)) {
    throw io::UsageError(
        "--checkpoint needs the jit engine, so it cannot go with --engine interpreter "
        "or --trace");
  }
  const QueryFile file(arguments.query);
  return Run(arguments, file, file.parse()).go();
}

}  // namespace flowjit::cli
