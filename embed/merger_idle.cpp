// The parts of Merger that go by the wall clock.

#include <algorithm>

#include "embed/info.h"
#include "embed/merger.h"

namespace flowjit::embed {
namespace {

// The engine's slack may be that of a watermark which the clock does not move, and then it never
// shrinks. This keeps a driver from spinning on it.
constexpr int64_t kShortestWaitMicros = 1000;

}  // namespace

bool Merger::is_quiet(const Lane& lane) const {
  const std::optional<int64_t>& idle = inputs_[lane.input].idle;
  return idle && clock_started_ && !lane.holds_rows() && !lane.in_doubt &&
         std::min(clock_, lane.silent_until) - lane.last_arrival >= *idle;
}

// Time that is not known to be silent takes as much back from the silence before it. So with
// `idle 30s`, a partition that has been silent for an hour is waited for again for 6 s after an
// outage of 6 s, while the rows that were held up arrive, and a hiccup does not start it afresh.
void Merger::report_silences(size_t index, std::span<const std::optional<Silence>> silences) {
  Input& input = inputs_[index];
  const auto ticks = [&](int64_t time) {
    return convert_time(time, kMicros, program_.precision());
  };
  for (size_t partition = 0; partition < input.lanes.size(); ++partition) {
    Lane& lane = input.lanes[partition];
    const std::optional<Silence>& silence = silences[partition];
    if (lane.silent_until == kAfterAll) lane.silent_until = lane.last_arrival;
    lane.in_doubt = !silence;
    if (silence) {
      const int64_t from = ticks(silence->from);
      const int64_t known = std::max(lane.silent_until, lane.last_arrival);
      const int64_t counted = std::min(known - lane.last_arrival, input.longest_idle);
      if (from > known) lane.last_arrival = from - std::max<int64_t>(counted - (from - known), 0);
      lane.silent_until = ticks(silence->until);
    }
    if (input.order == Order::Time) update(lane);
  }
}

// When the stage becomes idle if no row comes, or kAfterAll.
int64_t Merger::idle_from(const IdleStage& stage) const {
  if (settings_.sort || settings_.host_watermark || !tables_read_) return kAfterAll;
  int64_t last_arrival = 0;
  bool ended = true;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (!stage.inputs[index]) continue;
    ended &= inputs_[index].ended;
    for (const Lane& lane : inputs_[index].lanes) {
      if (lane.holds_rows() || (lane.in_doubt && !lane.finished)) return kAfterAll;
      last_arrival = std::max(last_arrival, lane.last_arrival);
    }
  }
  return ended ? kAfterAll : last_arrival + stage.after;
}

int64_t Merger::silent_until(const IdleStage& stage) const {
  int64_t until = clock_;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    for (const Lane& lane : inputs_[index].lanes) {
      if (stage.inputs[index] && !lane.finished) until = std::min(until, lane.silent_until);
    }
  }
  return until;
}

void Merger::advance_clock(int64_t now) {
  const int64_t before = std::exchange(clock_, std::max(clock_, now));
  if (!std::exchange(clock_started_, true)) {
    for (Input& input : inputs_) {
      for (Lane& lane : input.lanes) lane.last_arrival = clock_;
    }
  }
  if (clock_ == before) return;
  engine_.advance_clock(clock_);
  if (idle_stages_.empty()) return;
  for (Lane* lane : timed_) update(*lane);
  release();
  for (Input& input : inputs_) {
    const bool some_quiet =
        std::ranges::any_of(input.lanes, [&](auto& one) { return is_quiet(one); });
    if (!input.is_partitioned() || !some_quiet || input.ended || !tables_read_) continue;
    const int64_t reach = least_reach(input, nullptr);
    const auto furthest = std::ranges::max_element(input.lanes, {}, &Lane::greatest);
    advance_reach(input, reach != kAfterAll ? reach : furthest->greatest);
  }
  pace_idle_stages();
  follow_active_inputs();
}

void Merger::pace_idle_stages() {
  for (IdleStage& stage : idle_stages_) {
    const int64_t until = std::max(stage.paced_until, silent_until(stage));
    const int64_t from = std::max(std::exchange(stage.paced_until, until), idle_from(stage));
    if (from >= until) continue;
    const int64_t watermark = engine_.progress(stage.id).watermark;
    if (watermark == kBeforeAll || watermark >= last_watermark()) continue;
    engine_.advance_watermark(
        stage.id, std::min(watermark, last_watermark() - (until - from)) + (until - from));
  }
}

// That of the slowest active one, or else of the one that has come furthest.
int64_t Merger::reach_of_partners(const IdleStage& stage) const {
  int64_t slowest = kAfterAll;
  int64_t furthest = kBeforeAll;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const Input& other = inputs_[index];
    if (other.order != Order::Time || !stage.partners[index]) continue;
    const TimeProgress progress = engine_.progress(other.time_stage);
    if (other.ended) {
      if (progress.greatest != kBeforeAll) furthest = std::max(furthest, progress.greatest - 1);
      continue;
    }
    const int64_t reach = progress.watermark == kBeforeAll
                              ? kBeforeAll
                              : std::min(progress.watermark, event_times_.last) + other.lag;
    furthest = std::max(furthest, reach);
    if (!std::ranges::all_of(other.lanes, [&](auto& one) { return is_quiet(one); })) {
      slowest = std::min(slowest, reach);
    }
  }
  return slowest != kAfterAll ? slowest : furthest;
}

// An idle input must not hold back a join or union, whether the others move faster than the clock,
// its own last row is old, or it has never had one. So it keeps up with them.
void Merger::follow_active_inputs() {
  for (const IdleStage& stage : idle_stages_) {
    if (idle_from(stage) > silent_until(stage)) continue;
    const int64_t reach = reach_of_partners(stage);
    if (reach == kBeforeAll) continue;
    engine_.advance_watermark(stage.id, reach - stage.lag);
  }
}

int64_t Merger::next_deadline() const {
  if (std::ranges::all_of(inputs_, &Input::ended)) return kAfterAll;
  int64_t deadline = engine_.next_clock_timer();
  int64_t moves_from = reads_arrival_time_ ? clock_ : kAfterAll;
  for (const IdleStage& stage : idle_stages_) {
    const int64_t from = idle_from(stage);
    if (from > clock_) deadline = std::min(deadline, from);
    if (engine_.progress(stage.id).watermark == kBeforeAll) continue;
    moves_from = std::min(moves_from, std::max(clock_, from));
  }
  for (const Lane* lane : timed_) {
    const std::optional<int64_t>& idle = inputs_[lane->input].idle;
    if (idle && !lane->finished && lane->last_arrival + *idle > clock_) {
      deadline = std::min(deadline, lane->last_arrival + *idle);
    }
  }
  if (moves_from == kAfterAll) return deadline;
  const int64_t slack = engine_.watermark_slack();
  if (slack > last_watermark()) return deadline;
  const int64_t shortest = kShortestWaitMicros * program_.plan().zone.precision().microsecond();
  return std::min(deadline, saturated(Int128{moves_from} + std::max(slack, shortest)));
}

}  // namespace flowjit::embed
