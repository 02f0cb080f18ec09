// The parts of Merger that go by the wall clock.

#include <algorithm>

#include "compiler/api/merger.h"

namespace flowjit::api {
namespace {

// The engine's slack may be that of a watermark which the clock does not move, and then it never
// shrinks. This keeps a driver from spinning on it.
constexpr int64_t kShortestWaitMicros = 1000;

}  // namespace

bool Merger::is_quiet(const Lane& lane) const {
  const std::optional<int64_t>& idle = inputs_[lane.input].idle;
  return idle && clock_started_ && !lane.holds_rows() && clock_ - lane.last_arrival >= *idle;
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
      if (lane.holds_rows()) return kAfterAll;
      last_arrival = std::max(last_arrival, lane.last_arrival);
    }
  }
  return ended ? kAfterAll : last_arrival + stage.after;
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
  if (program_.timing().idle_stages.empty()) return;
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
  pace_idle_stages(before);
  follow_active_inputs();
}

void Merger::pace_idle_stages(int64_t before) {
  for (const IdleStage& stage : program_.timing().idle_stages) {
    const int64_t from = std::max(before, idle_from(stage));
    if (from >= clock_) continue;
    const int64_t watermark = engine_.progress(stage.id).watermark;
    if (watermark == kBeforeAll || watermark >= last_watermark()) continue;
    engine_.advance_watermark(
        stage.id, std::min(watermark, last_watermark() - (clock_ - from)) + (clock_ - from));
  }
}

// An idle input must not hold back a join or union with inputs that move faster than the clock, or
// for good because it has never had a row. So it keeps up with the slowest of them.
void Merger::follow_active_inputs() {
  for (const IdleStage& stage : program_.timing().idle_stages) {
    if (idle_from(stage) > clock_) continue;
    const bool has_started = engine_.progress(stage.id).watermark != kBeforeAll;
    int64_t slowest = kAfterAll;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const Input& other = inputs_[index];
      if (other.order != Order::Time || other.ended || stage.inputs[index]) continue;
      const int64_t watermark = engine_.progress(other.time_stage).watermark;
      const bool quiet = std::ranges::all_of(other.lanes, [&](auto& one) { return is_quiet(one); });
      if (quiet && (has_started || watermark == kBeforeAll)) continue;
      slowest = std::min(slowest,
                         watermark == kBeforeAll
                             ? kBeforeAll
                             : std::min(watermark, program_.timing().event_times.last) + other.lag);
    }
    if (slowest == kAfterAll || slowest == kBeforeAll) continue;
    engine_.advance_watermark(stage.id, slowest - program_.timing().lineage.at(stage.id).lag);
  }
}

int64_t Merger::next_deadline() const {
  if (std::ranges::all_of(inputs_, &Input::ended)) return kAfterAll;
  int64_t deadline = engine_.next_clock_timer();
  int64_t moves_from = program_.timing().arrival_time_matters ? clock_ : kAfterAll;
  for (const IdleStage& stage : program_.timing().idle_stages) {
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

}  // namespace flowjit::api
