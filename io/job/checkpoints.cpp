#include "io/job/checkpoints.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "embed/tools.h"
#include "io/error.h"

namespace flowjit::job {
namespace {

constexpr const char* kTopicsRecord = "output topics";
constexpr const char* kRejectsOption = "--rejects";

// Without its folder or broker, so that a job can move.
std::string last_part(const std::string& address) { return address.substr(address.rfind('/') + 1); }

// The options that shape the result, by their flags. One that is not given is absent.
Records options_of(const Settings& settings, const Outputs& outputs) {
  static constexpr std::array kFormats{"csv", "tsv", "jsonl", "table"};
  static constexpr std::array kDateOrders{"", "dmy", "mdy", "ymd"};
  const auto format = [](std::optional<io::Format> given) {
    return given ? kFormats.at(static_cast<size_t>(*given)) : "";
  };
  const auto character = [](char given) { return std::string(given == 0 ? 0 : 1, given); };
  const io::ReadOptions& reading = settings.query.reading;
  Records options{
      {"--format", format(settings.format)},
      {"--input-format", format(reading.format)},
      {"--delimiter", character(reading.delimiter)},
      {"--decimal-mark", character(reading.decimal_mark)},
      {"--date-order", kDateOrders.at(static_cast<size_t>(reading.date_order))},
      {"--time-format", reading.time_format},
      {"--encoding", reading.encoding},
      {"--header-line", reading.header_line == 0 ? "" : std::to_string(reading.header_line)},
      {kRejectsOption, last_part(settings.rejects)},
      {"--plot", last_part(settings.plot)},
  };
  std::erase_if(options, [](const auto& option) { return option.second.empty(); });
  if (settings.batch) options["--batch"];
  if (settings.escape_formulas) options["--escape-formulas"];
  if (reading.no_header) options["--no-header"];
  if (reading.trim) options["--trim"];
  for (const std::string& marker : reading.nulls) options["--null " + marker];
  for (const auto& [name, address] : outputs.bindings()) {
    options[name.empty() ? "--output" : "--output " + name] = last_part(address);
  }
  return options;
}

std::string option_text(const Records& options, const std::string& flag) {
  if (!options.contains(flag)) return "no " + flag;
  const std::string& value = options.at(flag);
  if (value.empty()) return flag;
  return fmt::format("{}{}{}", flag, flag.find(' ') == std::string::npos ? ' ' : '=', value);
}

Streamer snapshot_of(Instance& instance) {
  return [&instance](const ByteWriter::Sink& sink) {
    // The library would turn a full disk into an error of its own.
    std::exception_ptr failure;
    const ByteWriter::Sink guarded = [&](std::string_view piece) {
      try {
        if (!failure) sink(piece);
      } catch (const std::system_error&) {
        failure = std::current_exception();
      }
    };
    std::string header;
    flowjit_error* error = nullptr;
    if (embed::write_snapshot(instance.handle(), guarded, header, &error) != FLOWJIT_OK)
      throw Error(error);
    if (failure) std::rethrow_exception(failure);
    return header;
  };
}

}  // namespace

Checkpoints::Checkpoints(CheckpointStore& store, const Settings& settings, Inputs& inputs,
                         Outputs& outputs, Host& host)
    : store_(store),
      settings_(settings),
      inputs_(inputs),
      outputs_(outputs),
      host_(host),
      options_(options_of(settings, outputs)) {
  const std::vector<uint64_t> numbers = store_.numbers();
  if (!numbers.empty()) {
    number_ = numbers.front();
    resumed_ = store_.read(number_).value_or(Records());
  }
  std::vector<std::string> topics;
  for (const Binding& output : outputs.bindings()) {
    if (io::is_kafka(output.address)) topics.push_back(output.address);
  }
  if (!topics.empty()) {
    transactions_ =
        io::open_transactions(topics, settings.query.reading.kafka_config, store_.job_id());
    if (auto pending = store_.read_pending(number_ + 1)) settle(std::move(*pending));
  }
  if (number_ == 0) return;
  if (resumed_.empty()) go_back();
  compare_options();
}

// Kafka's commit is the decision, and one that is under way is settled only by taking over.
void Checkpoints::settle(Records pending) {
  bool holds = last_committed(/*has_pending=*/true) > number_;
  if (!holds) {
    transactions_->take_over(static_cast<int64_t>(number_));
    holds = last_committed(/*has_pending=*/true) > number_;
  }
  if (!holds) return;
  store_.promote(++number_);
  resumed_ = std::move(pending);
}

// An outdated folder is refused before it can disturb the run that has the latest.
void Checkpoints::take_over() {
  if (!transactions_) return;
  last_committed(/*has_pending=*/false);
  store_.keep_job_id();
  transactions_->take_over(static_cast<int64_t>(number_));
  last_committed(/*has_pending=*/false);
}

// Throws unless the folder has it.
uint64_t Checkpoints::last_committed(bool has_pending) {
  const auto refuse = [&](std::string_view why, std::string_view remedy) {
    throw std::runtime_error(
        fmt::format("cannot resume from {}: it holds checkpoint {}, but {}, so results could be "
                    "lost or repeated. {}, or remove it to start again",
                    store_.folder(), number_, why, remedy));
  };
  io::Transactions::Findings found;
  if (const std::optional<int64_t> marker = transactions_->marker()) {
    found.last_checkpoint = *marker;
  } else if (number_ > 0) {
    const std::string ends = record_or_empty(resumed_, kTopicsRecord);
    found = transactions_->search(ends);
    if (ends.empty() && has_pending) found.doubt = "the next one was being committed";
    found.last_checkpoint = std::max(found.last_checkpoint, static_cast<int64_t>(number_));
  }
  const auto last = static_cast<uint64_t>(found.last_checkpoint);
  if (last != number_ && (!has_pending || last != number_ + 1)) {
    refuse(fmt::format("Kafka has the results up to checkpoint {}", last),
           "Put back the folder as it last was");
  }
  if (!found.doubt.empty() && !settings_.trust_checkpoint) {
    refuse("Kafka no longer knows which was the last, and " + found.doubt,
           "If this is the folder as it last was, give --trust-checkpoint once");
  }
  return last;
}

std::chrono::microseconds Checkpoints::interval() const {
  const std::chrono::microseconds asked(settings_.checkpoint_every);
  return transactions_ ? std::min<std::chrono::microseconds>(asked, transactions_->timeout() / 2)
                       : asked;
}

void Checkpoints::keep_alive() {
  if (transactions_) transactions_->keep_alive();
}

// The latest checkpoint is damaged.
void Checkpoints::go_back() {
  const std::string damaged = store_.path(number_--);
  const auto stop = [&](std::string_view why) {
    return std::runtime_error(
        fmt::format("{} is damaged, and {}. Put it back from a backup, or remove {} to start again",
                    damaged, why, store_.folder()));
  };
  if (transactions_) throw stop("going back would repeat results that Kafka has committed");
  if (!inputs_.can_rewind()) throw stop("going back would lose the rows read from a pipe since");
  if (std::ranges::count(store_.numbers(), number_) > 0) {
    resumed_ = store_.read(number_).value_or(Records());
  }
  if (resumed_.empty()) throw stop("there is no sound one before it");
  host_.show_warning(fmt::format("{} is damaged, so the run goes back to the one before", damaged));
}

void Checkpoints::compare_options() const {
  Records all = options_;
  for (const auto& [name, value] : resumed_) {
    if (name.starts_with("--")) all.emplace(name, value);
  }
  // Adding it is how a job gets past a bad row.
  if (!resumed_.contains(kRejectsOption)) all.erase(kRejectsOption);
  for (const auto& [flag, value] : all) {
    const std::string before = option_text(resumed_, flag);
    const std::string now = option_text(options_, flag);
    if (before != now)
      refuse(fmt::format("it was taken with {}, and this run has {}", before, now));
  }
}

void Checkpoints::refuse(std::string_view difference) const {
  throw io::UsageError(
      fmt::format("cannot resume from {}: {}\n  hint: run the job as before, or remove the folder "
                  "to start again",
                  store_.folder(), difference));
}

bool Checkpoints::is_finished() const { return resumed_.contains(kFinishedRecord); }

void Checkpoints::restore(Instance& instance) {
  try {
    if (!resumed_.empty()) instance.restore(resumed_[kSnapshotRecord]);
    resumed_.erase(kSnapshotRecord);
  } catch (const Error& error) {
    if (error.status() != FLOWJIT_BAD_SNAPSHOT) throw;
    refuse(error.what());
  }
}

void Checkpoints::take(Instance& instance, bool finished) {
  Records records = options_;
  if (finished) records[kFinishedRecord];
  for (const Input& input : inputs_) {
    records[input.record()] = input.source->position();
    if (!finished) records[input.rows_record()] = input.row_texts.save();
  }
  outputs_.sync(records);
  if (transactions_) records[kTopicsRecord] = transactions_->position();

  store_.write_pending(number_ + 1, records, snapshot_of(instance));
  if (transactions_) transactions_->commit(static_cast<int64_t>(number_ + 1));
  store_.promote(++number_);
  for (const Input& input : inputs_) input.source->release(finished);
}

}  // namespace flowjit::job
