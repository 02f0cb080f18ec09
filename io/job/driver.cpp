#include "io/job/driver.h"

#include <algorithm>
#include <numeric>

#include "embed/tools.h"
#include "io/error.h"
#include "io/posix.h"

namespace flowjit::job {
namespace {

constexpr std::chrono::milliseconds kTick(100);

}  // namespace

Driver::Driver(const Parts& parts, Host& host)
    : parts_(parts),
      host_(host),
      widener_(parts.query, parts.options, parts.instance, parts.inputs, parts.outputs, host),
      feeds_(parts.inputs.size()),
      reads_clock_(parts.program.info().reads_clock),
      is_live_(parts.inputs.any_live()),
      takes_turns_((is_live_ && !parts.inputs.can_rewind()) ||
                   std::ranges::any_of(parts.inputs.addresses(), io::is_kafka)) {
  for (size_t input = 0; reads_clock_ && input < feeds_.size(); ++input) {
    if (parts.program.inputs()[input]->has_event_time)
      parts.inputs[input].source->rely_on_silences();
  }
  parts_.instance.on_result([this](Rows rows) {
    has_changed_ = true;
    if (!is_abandoned()) parts_.outputs.write(widener_.with_current_types(std::move(rows)));
  });
  embed::set_row_namer(parts_.instance.handle(),
                       [&inputs = parts_.inputs](size_t input, int64_t label) {
                         return inputs[input].source->describe(label);
                       });
}

bool Driver::is_abandoned() const {
  return !is_live_ && parts_.checkpoints == nullptr && host_.is_asked_to_stop();
}

Driver::Ending Driver::run() {
  if (parts_.metrics != nullptr) parts_.metrics->begin(parts_.program);
  report_progress();
  try {
    // Shows at once whether checkpoints can be written, and gives the next one a fallback.
    if (parts_.checkpoints != nullptr) take_checkpoint();
    loop();
    // Before the outputs are finished, so that the next run cuts off a compressed file's short
    // frame.
    has_changed_ = true;
    if (is_suspending()) take_checkpoint();
  } catch (const std::exception& failure) {
    write_what_was_due(failure);
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error == nullptr || error->info().input == FLOWJIT_NONE) throw;
    const flowjit_error& info = error->info();
    throw BadRowError(bad_row_message(bad_row(info.input, info.label, info.detail)));
  }
  parts_.outputs.finish();
  if (is_suspending()) return Ending::Suspended;
  if (is_abandoned()) return Ending::Abandoned;
  if (parts_.checkpoints != nullptr) take_checkpoint(/*finished=*/true);
  return Ending::Finished;
}

// Of files, the first that is wanted is always read. So the order of their rows and rejects depends
// neither on where batches end nor on where the job was resumed. Pipes and topics take turns, lest
// a busy one starve the others.
void Driver::loop() {
  next_tick_ = Clock::now() + kTick;
  while (!std::ranges::all_of(feeds_, &Feed::ended) && !is_abandoned()) {
    bool has_read = false;
    for (size_t input = 0; input < feeds_.size() && (takes_turns_ || !has_read); ++input) {
      has_read |= feed(input);
    }
    if (is_suspending() && (!has_read || (is_cut_short_ && !takes_turns_))) return;
    if (!has_read) wait();
  }
}

// Reads up to the input's next good rows.
bool Driver::feed(size_t input) {
  Feed& feed = feeds_[input];
  for (bool has_read = false; !feed.ended; has_read = true) {
    keep_schedule();
    if (is_abandoned()) return true;
    find_wanted(input);
    if (feed.wanted.empty()) return has_read || feed.ended;
    const io::Piece piece = parts_.inputs[input].source->read(feed.wanted);
    if (piece.kind == io::Piece::Kind::Nothing) return has_read;
    // The rows must wait for a partition that the same read has found.
    count_partitions(input);
    // Ctrl-C reaches a whole pipeline, so the end of a pipe may be the signal's first effect.
    if (piece.kind == io::Piece::Kind::End) notice_signal();
    deliver(input, piece);
    if (piece.kind != io::Piece::Kind::Bad && piece.kind != io::Piece::Kind::Offer) return true;
  }
  return false;
}

void Driver::count_partitions(size_t input) {
  const int32_t count = parts_.inputs[input].source->partitions();
  if (count > feeds_[input].partitions) {
    parts_.instance.set_partitions(input, feeds_[input].partitions = count);
  }
}

void Driver::find_wanted(size_t input) {
  Feed& feed = feeds_[input];
  count_partitions(input);
  feed.wanted.clear();
  feed.ended = true;
  for (int32_t partition = 0; partition < feed.partitions; ++partition) {
    const flowjit_demand demand = parts_.instance.demand({input, static_cast<size_t>(partition)});
    if (demand == FLOWJIT_SATISFIED) finish(input, partition);
    if (demand != FLOWJIT_WANTED && demand != FLOWJIT_WAITING) continue;
    feed.ended = false;
    if (demand == FLOWJIT_WANTED || (stopping_ && !is_suspending()))
      feed.wanted.push_back(partition);
  }
}

void Driver::deliver(size_t input, const io::Piece& piece) {
  has_changed_ = true;
  if (piece.kind == io::Piece::Kind::Rows) {
    push(input, piece);
  } else if (piece.kind == io::Piece::Kind::Bad) {
    parts_.outputs.reject(*piece.bad);
  } else if (piece.kind == io::Piece::Kind::Offer) {
    widener_.answer(input, piece);
  } else if (piece.kind == io::Piece::Kind::PartitionEnd) {
    if (!is_suspending()) finish(input, piece.partition);
  } else {
    feeds_[input].ended = true;
    is_cut_short_ = is_suspending();
    if (!is_suspending() && !is_abandoned()) finish(input, FLOWJIT_ALL);
  }
}

void Driver::push(size_t input, const io::Piece& piece) {
  if (piece.labels == nullptr) {
    labels_.resize(piece.rows->length);
    std::iota(labels_.begin(), labels_.end(), piece.first_label);
  }
  feeds_[input].has_new_rows = true;
  if (parts_.holds_all_rows) keep_held_rows(input);
  advance_clock();
  parts_.instance.push(
      piece.schema != nullptr ? *piece.schema : parts_.inputs[input].batch_schema.get(),
      *piece.rows, {input, static_cast<size_t>(piece.partition)},
      piece.labels != nullptr ? piece.labels : labels_.data());
  pass_on_rejects();
  parts_.observer.sample(parts_.instance);
}

// A row is rejected when the query comes to it, by when its source may have let its text go.
// Without --batch, only an input's latest rows wait, and only for another input.
void Driver::keep_held_rows(size_t input) {
  if (!parts_.takes_rejects || !std::exchange(feeds_[input].has_new_rows, false)) return;
  Input& held = parts_.inputs[input];
  if (!parts_.holds_all_rows) held.row_texts = {};
  held.source->copy_last_rows(held.row_texts);
}

void Driver::finish(size_t input, size_t partition) {
  advance_clock();
  parts_.instance.finish(input, partition);
  pass_on_rejects();
}

void Driver::advance_clock() {
  if (!reads_clock_) return;
  for (size_t input = 0; input < feeds_.size(); ++input) {
    count_partitions(input);
    embed::report_silences(parts_.instance.handle(), input,
                           parts_.inputs[input].source->silences());
  }
  const Timestamp now = io::wall_clock();
  if (const auto deadline = parts_.instance.next_deadline(); deadline && *deadline <= now) {
    has_changed_ = true;
  }
  parts_.instance.advance_clock(now);
  pass_on_rejects();
}

void Driver::pass_on_rejects() {
  while (const flowjit_reject* reject = parts_.instance.pull_reject()) {
    parts_.outputs.reject(bad_row(reject->input, reject->label, reject->reason));
  }
}

io::BadRow Driver::bad_row(size_t input, int64_t label, std::string reason) const {
  io::BadRow row{.reason = std::move(reason)};
  if (input == FLOWJIT_NONE) return row;
  const io::Source& source = *parts_.inputs[input].source;
  const io::Place place = source.place(label);
  row.file = place.file;
  row.line = place.line;
  row.item = place.item;
  const std::optional<std::string> text = source.row_text(label);
  row.text = text ? *text : parts_.inputs[input].row_texts.find(label).value_or("");
  return row;
}

void Driver::notice_signal() {
  if (stopping_ || !host_.is_asked_to_stop()) return;
  stopping_ = true;
  parts_.observer.is_stopping();
  for (const Input& input : parts_.inputs) input.source->stop();
}

void Driver::keep_schedule() {
  notice_signal();
  const Clock::time_point now = Clock::now();
  if (now >= next_tick_) {
    next_tick_ = now + kTick;
    for (size_t input = 0; input < feeds_.size(); ++input) {
      if (!feeds_[input].ended) parts_.inputs[input].source->tend();
    }
    advance_clock();
    if (parts_.inputs.any_live()) parts_.outputs.flush();
    report_progress();
    if (parts_.checkpoints != nullptr) parts_.checkpoints->keep_alive();
  }
  if (now >= next_checkpoint_) take_checkpoint();
}

void Driver::report_progress() {
  if (parts_.metrics != nullptr) parts_.metrics->publish(parts_.instance.stats(), parts_.outputs);
  parts_.observer.tick(parts_.instance);
}

void Driver::take_checkpoint(bool finished) {
  for (size_t input = 0; input < feeds_.size(); ++input) {
    const bool is_needed = parts_.instance.demand({input, FLOWJIT_ALL}) != FLOWJIT_FINISHED;
    if (is_needed && !finished && !parts_.inputs[input].source->has_position()) return;
  }
  if (std::exchange(has_changed_, false) || finished) {
    const Clock::time_point began = Clock::now();
    for (size_t input = 0; feeds_.size() > 1 && input < feeds_.size(); ++input)
      keep_held_rows(input);
    parts_.checkpoints->take(parts_.instance, finished);
    if (parts_.metrics != nullptr) parts_.metrics->checkpoint_took(Clock::now() - began);
  }
  if (parts_.metrics != nullptr) parts_.metrics->checkpoint_is_current();
  // From its end, so that slow checkpoints leave time for rows.
  next_checkpoint_ = Clock::now() + parts_.checkpoints->interval();
}

// The clock moves first, since only the reads that have just found nothing tell of silence.
void Driver::wait() {
  advance_clock();
  parts_.outputs.flush();
  parts_.outputs.check_for_reader();
  Clock::time_point until = has_changed_ ? std::min(next_tick_, next_checkpoint_) : next_tick_;
  if (const auto deadline = parts_.instance.next_deadline()) {
    until = std::min(until, Clock::now() + std::min<Duration>(*deadline - io::wall_clock(), kTick));
  }
  std::vector<io::Source*> sources;
  for (size_t input = 0; input < feeds_.size(); ++input) {
    const Feed& feed = feeds_[input];
    if (!feed.ended && !feed.wanted.empty()) sources.push_back(parts_.inputs[input].source.get());
  }
  io::wait_for_input(sources, until);
}

void Driver::write_what_was_due(const std::exception& failure) {
  try {
    pass_on_rejects();
    parts_.outputs.finish();
  } catch (const std::exception& error) {
    const bool is_news = std::string_view(error.what()) != failure.what();
    if (is_news && !io::is_closed_pipe(error)) host_.show_error(error.what());
  }
}

}  // namespace flowjit::job
