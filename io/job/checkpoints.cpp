#include "io/job/checkpoints.h"

#include <fmt/format.h>

#include <algorithm>

#include "embed/tools.h"
#include "io/error.h"
#include "io/job/job_options.h"
#include "io/job/saved_positions.h"
#include "io/kafka/address.h"
#include "io/text.h"

namespace flowjit::job {
namespace {

constexpr const char* kTopicsRecord = "output topics";
constexpr const char* kTopicAddressesRecord = "topic addresses";

std::string brokers_of(const std::string& address) {
  return address.substr(0, address.rfind('/') + 1);
}

std::vector<std::string> saved_topics(const Records& checkpoint,
                                      const std::vector<std::string>& current) {
  std::vector<std::string> topics;
  const std::string lines = record_or_empty(checkpoint, kTopicAddressesRecord);
  for (std::string_view rest = lines; !rest.empty();) {
    const std::string address(io::take_until(rest, '\n'));
    topics.push_back(current.empty() ? address : brokers_of(current[0]) + last_part(address));
  }
  if (!topics.empty() || current.empty()) return topics;
  // Release 0.1.0 has only the options, and not their order.
  for (const auto& [flag, name] : options_in(checkpoint)) {
    const std::optional<std::string> stream = stream_of(flag);
    if (stream && SavedOutput(record_or_empty(checkpoint, "output " + *stream)).is_topic) {
      topics.push_back(brokers_of(current[0]) + name);
    }
  }
  return std::ranges::is_permutation(topics, current) ? current : topics;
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

Checkpoints::Checkpoints(CheckpointStore& store, const Settings& settings, const Query& query,
                         Inputs& inputs, Outputs& outputs, Host& host)
    : store_(store), settings_(settings), inputs_(inputs), outputs_(outputs), host_(host) {
  const std::vector<uint64_t> numbers = store_.numbers();
  if (!numbers.empty()) {
    number_ = numbers.front();
    resumed_ = store_.read(number_).value_or(Records());
  }
  open_topics();
  if (number_ == 0) return;
  if (resumed_.empty()) go_back();
  if (is_finished()) outputs.settle_parts(resumed_);
  upgrade_.emplace(resumed_, options_of(settings, outputs), settings, query, inputs, host);
}

// The job's earlier topics come first, since they hold its marker and the signs of its commits.
void Checkpoints::open_topics() {
  std::vector<std::string> current;
  for (const Binding& output : outputs_.bindings()) {
    if (io::is_kafka(output.address)) current.push_back(io::storable_address(output.address));
  }
  writes_topics_ = !current.empty();
  topics_ = saved_topics(resumed_, current);
  if (topics_.empty() && !writes_topics_) return;
  had_topics_ = !topics_.empty() || resumed_.empty();
  std::optional<Records> pending = store_.read_pending(number_ + 1);
  for (const auto& more : {pending ? saved_topics(*pending, current) : current, current}) {
    for (const std::string& topic : more) {
      if (std::ranges::count(topics_, topic) == 0) topics_.push_back(topic);
    }
  }
  transactions_ =
      io::open_transactions(topics_, settings_.query.reading.kafka_config, store_.job_id());
  if (pending) settle(std::move(*pending));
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
  had_topics_ = true;
}

// An outdated folder is refused before it can disturb the run that has the latest.
void Checkpoints::take_over() {
  if (!transactions_) return;
  last_committed(/*has_pending=*/false);
  store_.keep_job_id();
  transactions_->take_over(static_cast<int64_t>(number_));
  last_committed(/*has_pending=*/false);
  if (!writes_topics_) transactions_.reset();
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
  const std::optional<int64_t> marker = transactions_->marker();
  if (!had_topics_) {
    found.last_checkpoint = std::max(marker.value_or(0), static_cast<int64_t>(number_));
  } else if (marker) {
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

bool Checkpoints::is_finished() const { return resumed_.contains(kFinishedRecord); }

void Checkpoints::take(Instance& instance, bool finished) {
  if (description_.empty()) {
    description_ = options_of(settings_, outputs_);
    description_.merge(file_records(settings_, outputs_, resumed_));
    description_.merge(upgrade_records(settings_, inputs_, resumed_));
    if (transactions_) description_[kTopicAddressesRecord] = io::joined(topics_, "\n");
  }
  Records records = description_;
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
  outputs_.commit();
  for (const Input& input : inputs_) input.source->release(finished);
}

}  // namespace flowjit::job
