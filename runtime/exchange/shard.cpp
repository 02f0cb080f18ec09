#include "runtime/exchange/shard.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "runtime/columns/packed_text.h"

namespace flowjit::exchange {
namespace {

using Clock = std::chrono::steady_clock;
using operators::LoopKind;

// Ends a shard's work, since the run has failed at an earlier record.
struct Cancelled : std::exception {};

}  // namespace

Shard::Shard(const Code& code, const Round& round, size_t fragment, const Settings& settings)
    : spec_(code.spec.exchange.value()),
      loops_(code.loops),
      round_(round),
      fragment_(fragment),
      settings_(settings),
      machine_(code.spec, code.loops, *this, this),
      context_(machine_.context().replica),
      signals_(machine_, round, fragment) {
  records_.open(spec_.fragments[fragment].stride, context_.outbox);
}

void Shard::begin_round() {
  effects_.clear();
  work_ = {};
  reached_ = settled_ = 1;
  context_.tick = Record::kAllCrossed;
  context_.due_position = context_.marks = 0;
  context_.series = round_.followed().data();
  context_.origins = round_.origins();
  context_.last_steps = round_.last_steps();
}

void Shard::take(std::span<const Parcel> parcels, size_t shards, int64_t position, size_t thread) {
  if (has_failed_) return;
  const Clock::time_point began = Clock::now();
  thread_ = thread;
  is_running_ = true;
  try {
    run_loops(parcels, shards);
    catch_up(position);
    signals_.move_to(settled_ = reached_ = position);
  } catch (...) {
    has_failed_ = true;
    records_.make_room(context_.outbox);
    add_effect(std::current_exception());
    if (open_) end_burst();
  }
  is_running_ = false;
  work_ += Clock::now() - began;
}

void Shard::run_loops(std::span<const Parcel> parcels, size_t shards) {
  const size_t number = machine_.spec().inputs.size() + fragment_ - 1;
  std::optional<LoopKind> kind;
  operators::Loop loop = nullptr;
  for (size_t index = 0; index < parcels.size(); index += shards) {
    const Parcel& parcel = parcels[index];
    if (parcel.size() == 0) continue;
    const bool has_nulls = (parcel.marks & Record::HasNulls) != 0;
    const LoopKind wanted =
        operators::has_large_state(machine_.environment(), spec_.fragments[fragment_].prefetched)
            ? (has_nulls ? LoopKind::FetchingNullable : LoopKind::FetchingDense)
            : (has_nulls ? LoopKind::Nullable : LoopKind::Dense);
    if (std::exchange(kind, wanted) != wanted) loop = loops_.loop(number, wanted);
    context_.first_ordinal = parcel.first_ordinal;
    loop(&machine_.context(), reinterpret_cast<const Batch*>(parcel.records.data()), 0,
         static_cast<int64_t>(parcel.size()), std::bit_cast<void*>(parcel.marks));
    machine_.environment().rethrow();
  }
}

void Shard::catch_up(int64_t position) {
  reached_ = std::max(reached_, position_of(context_.tick, fragment_));
  int64_t due = signals_.next_due(reached_);
  for (; due <= position; due = signals_.next_due(reached_)) step(due);
  context_.due_position = due;
}

void Shard::settle() {
  const int64_t position = position_of(context_.tick, fragment_);
  if (position > settled_) signals_.move_to(settled_ = position);
}

// What falls due must find the watermarks as the step before left them.
void Shard::step(int64_t position) {
  if (settled_ < position - 1) signals_.move_to(position - 1);
  const Round::Action* const action = round_.action();
  const int64_t crossed = action != nullptr && !action->moves_watermarks ? Record::kAllCrossed : 0;
  const int64_t tick = std::exchange(context_.tick, position / 2 << Record::kStepShift | crossed);
  const int64_t ordinal = std::exchange(context_.ordinal, 0);
  context_.passes = 0;
  context_.open_crossings = Record::kAllCrossed;
  open_ = {{position, -1}, records_.count(context_.outbox)};
  action != nullptr ? action->act(machine_) : signals_.move_to(position);
  end_burst();
  open_.reset();
  context_.open_crossings = 0;
  context_.tick = tick;
  context_.ordinal = ordinal;
  reached_ = settled_ = position;
}

void Shard::stamp(const operators::Firing& firing, int64_t ordinal) {
  // Within a row's turn, only that row's key has anything due.
  if (!open_) return;
  end_burst();
  open_->stamp.pass = context_.passes;
  open_->stamp.firing = firing;
  context_.ordinal = ordinal;
}

void Shard::end_burst() {
  Burst& burst = open_.value();
  burst.end = records_.count(context_.outbox);
  if (burst.begin == burst.end) return;
  if (!bursts_.empty() && bursts_.back().stamp == burst.stamp) {
    bursts_.back().end = burst.end;
  } else {
    bursts_.push_back(burst);
  }
  burst.begin = burst.end;
}

void Shard::pass_on(const Record& record) {
  operators::Outbox& outbox = context_.outbox;
  if (outbox.next == outbox.end) make_room(outbox);
  copy_record(record, std::min(records_.stride(), spec_.fragments[fragment_ - 1].stride),
              outbox.next)
      .ordinal = context_.ordinal;
  outbox.next += records_.stride();
  if (record.channel != Record::kEffect) context_.marks |= Record::HasNulls | Record::HasLongTexts;
}

void Shard::record(Effect effect) {
  // Only this machine knows whether a `limit` had been reached by now.
  const auto is_past_a_limit = [&](const auto& kind) {
    if constexpr (requires { kind.origin; })
      return kind.origin.known() && machine_.is_satisfied(kind.origin.input());
    return false;
  };
  if (std::visit(is_past_a_limit, effect)) return;
  if (context_.outbox.next == context_.outbox.end) make_room(context_.outbox);
  add_effect(std::move(effect));
}

void Shard::add_effect(Effect effect) {
  new (context_.outbox.next)
      EffectRecord{{context_.ordinal, static_cast<uint32_t>(context_.tick), Record::kEffect},
                   &effects_.emplace_back(std::move(effect))};
  context_.outbox.next += records_.stride();
}

BatchBuilder& Shard::output(size_t /*index*/) {
  throw std::logic_error("a sharded plan's results are records");
}

bool Shard::holds_more_than(size_t bytes) const {
  return std::max(records_.count(context_.outbox) * records_.stride(), texts_.mark()) > bytes;
}

void Shard::make_room(operators::Outbox& outbox) {
  if (holds_more_than(settings_.most_bytes)) {
    while (holds_more_than(settings_.most_bytes / 2)) stall();
  }
  records_.make_room(outbox);
  // So that it asks again in time, however much room there is.
  const size_t most = (settings_.most_bytes / records_.stride() + 1) * records_.stride();
  outbox.end = outbox.next +
               std::min<size_t>(outbox.end - outbox.next, most - (outbox.next - records_.data()));
}

const char* Shard::keep(std::string_view text) {
  const char* const kept = texts_.keep(text).data;
  if (texts_.mark() > settings_.most_bytes)
    context_.outbox.end = context_.outbox.next + records_.stride();
  return kept;
}

void Shard::stall() {
  if (open_) end_burst();
  stalled_at_ = open_ ? open_->stamp : Stamp{position_of(context_.tick, fragment_)};
  stalled_at_->ordinal = context_.ordinal;
  const Clock::time_point began = Clock::now();
  const bool goes_on = settings_.workers.stall(thread_);
  work_ -= Clock::now() - began;
  stalled_at_.reset();
  if (!goes_on) throw Cancelled();
}

size_t Shard::check_growth(StageId stage, size_t more) const {
  if (!settings_.has_memory_limit) return SIZE_MAX;
  if (!is_running_) return 0;
  // The host must see all the shards at rest.
  auto& self = const_cast<Shard&>(*this);
  self.growth_ = {stage, more};
  self.stall();
  const Growth answer = std::exchange(self.growth_, std::nullopt).value();
  if (answer.refusal) std::rethrow_exception(answer.refusal);
  return answer.granted;
}

void Shard::grant_memory(const Effects& host, size_t shards) {
  if (!growth_) return;
  try {
    growth_->granted = host.check_growth(growth_->stage, growth_->more) / shards;
  } catch (...) {
    growth_->refusal = std::current_exception();
  }
}

void Shard::drop_front(size_t dropped) {
  const size_t left = records_.count(context_.outbox) - dropped;
  if (dropped == 0) return;
  std::memmove(&records_[0], records_.data() + dropped * records_.stride(),
               left * records_.stride());
  records_.keep(left, context_.outbox);
  context_.outbox.end = context_.outbox.next;
  std::erase_if(bursts_, [&](const Burst& burst) { return burst.end <= dropped; });
  for (Burst& burst : bursts_)
    burst = {burst.stamp, burst.begin - std::min(burst.begin, dropped), burst.end - dropped};
  if (open_) open_->begin = left;
  if (left == 0) return texts_.release(0);

  Scratch texts;
  for (size_t index = 0; index < left; ++index) {
    if (records_[index].channel == Record::kEffect) continue;
    for (const operators::Channel::Column& column :
         spec_.channels[records_[index].channel].columns) {
      if (!column.type.is_blob()) continue;
      auto& text = const_cast<PackedText&>(field_of<PackedText>(records_[index], column.offset));
      if (text.is_long()) text.data = texts.keep(text.view()).data;
    }
  }
  texts_ = std::move(texts);
}

}  // namespace flowjit::exchange
