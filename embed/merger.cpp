#include "embed/merger.h"

#include <algorithm>

#include "compiler/plan/event_times.h"

namespace flowjit::embed {
namespace {

constexpr size_t kLongestRun = 16384;
constexpr size_t kShortRun = 32;
constexpr size_t kLeastMergedRows = 32;  // Fewer do not pay for compiling the loop.
constexpr size_t kRowsPerMemoryCheck = 1024;

bool selects(size_t selector, size_t index) { return selector == FLOWJIT_ALL || selector == index; }

}  // namespace

Merger::Merger(const Program& program, Engine& engine, Settings settings)
    : program_(program),
      engine_(engine),
      settings_(std::move(settings)),
      event_times_(plan::event_time_range(program.plan())),
      reads_arrival_time_(
          std::ranges::any_of(program.properties(), &plan::StageProperties::reads_arrival_time)) {
  for (const plan::Input& planned : program.plan().inputs) {
    const size_t index = inputs_.size();
    Input& input = inputs_.emplace_back();
    input.lanes.push_back({index, RowBuffer(program.inputs()[index].held_types)});
    if (planned.is_table) input.order = Order::Table;
  }
  find_time_stages();
  tables_read_ = std::ranges::count(inputs_, Order::Table, &Input::order) == 0;
  index_lanes();
  find_early_joins();
}

void Merger::find_time_stages() {
  const plan::Plan& plan = program_.plan();
  for (size_t position = 0; position < plan.stages.size(); ++position) {
    const StageId id = plan.stages[position].id;
    const plan::StageProperties& own = program_.properties()[position];
    for (IdleStage& idle : idle_stages_) {
      if ((own.inputs & idle.inputs).any()) idle.partners |= own.inputs & ~idle.inputs;
    }
    const auto* time = std::get_if<plan::Time>(&plan.stages[position].operation);
    if (time == nullptr) continue;
    if (time->idle) idle_stages_.push_back({id, *time->idle, time->lag, own.inputs});
    for (size_t index = 0; index < inputs_.size(); ++index) {
      Input& input = inputs_[index];
      if (!own.inputs[index]) continue;
      input.longest_idle = std::max(input.longest_idle, time->idle.value_or(0));
      if (!program_.properties()[own.upstream[0]].is_input_row) continue;
      input.time_stages.push_back(id);
      if (input.order == Order::Table) continue;
      if (settings_.host_watermark) {
        engine_.take_over_watermark(id);
      } else if (plan.inputs[index].time_stage == id) {
        input.order = Order::Time;
        input.time_stage = id;
        input.lag = time->lag;
        if (!settings_.sort) input.idle = time->idle;
      }
    }
  }
}

void Merger::index_lanes() {
  timed_.clear();
  for (Input& input : inputs_) {
    if (input.order != Order::Time) continue;
    if (input.is_partitioned()) engine_.take_over_watermark(input.time_stage);
    for (Lane& lane : input.lanes) {
      timed_.push_back(&lane);
      update(lane);
    }
  }
}

void Merger::set_partitions(size_t index, size_t count) {
  Input& input = inputs_[index];
  if (input.order == Order::Time && input.lanes.size() == 1) {
    input.lanes[0].greatest = engine_.progress(input.time_stage).greatest;
  }
  while (input.lanes.size() < count) {
    input.lanes.push_back({.input = index,
                           .rows = RowBuffer(program_.inputs()[index].held_types),
                           .last_arrival = clock_});
  }
  index_lanes();
}

size_t Merger::held_rows(size_t input) const {
  size_t rows = 0;
  for (const Lane& lane : inputs_[input].lanes) rows += lane.rows.size() - lane.next;
  return rows;
}

size_t Merger::held_bytes(size_t input) const {
  size_t bytes = 0;
  for (const Lane& lane : inputs_[input].lanes) bytes += lane.rows.bytes();
  return bytes;
}

flowjit_demand Merger::demand(size_t input, size_t partition) const {
  const Lane& lane = inputs_[input].lanes[partition];
  if (lane.finished) return FLOWJIT_FINISHED;
  if (engine_.is_satisfied(input)) return FLOWJIT_SATISFIED;
  const bool merges = tables_read_ && inputs_[input].order == Order::Time;
  return (merges ? !lane.ready : can_pass(lane)) ? FLOWJIT_WANTED : FLOWJIT_WAITING;
}

bool Merger::holds_others_back(size_t input, size_t partition) const {
  const Lane& lane = inputs_[input].lanes[partition];
  return tables_read_ && !settings_.sort && inputs_[input].order == Order::Time &&
         !inputs_[input].idle && !lane.ready && !lane.finished &&
         std::ranges::any_of(timed_, &Lane::holds_rows);
}

bool Merger::can_pass(const Lane& lane) const {
  if (tables_read_) {
    return inputs_[lane.input].order != Order::Time || (timed_.size() == 1 && !settings_.sort);
  }
  for (const Input& input : inputs_) {
    if (input.order != Order::Table || input.ended) continue;
    return &*std::ranges::find(input.lanes, false, &Lane::closed) == &lane;
  }
  return false;
}

bool Merger::lets_pass(size_t input, size_t partition) {
  Lane& lane = inputs_[input].lanes[partition];
  lane.last_arrival = clock_;
  clock_started_ = true;
  return can_pass(lane) && !engine_.is_satisfied(input);
}

void Merger::push(size_t input, size_t partition, const Batch& batch, size_t begin, size_t end) {
  if (!lets_pass(input, partition)) {
    if (engine_.is_satisfied(input)) return;
    hold(inputs_[input].lanes[partition], batch, begin, end);
    release();
  } else if (end - begin == 1) {
    feed(input, batch, begin, end);
  } else if (begin < end) {
    engine_.defer();
    feed(input, batch, begin, end);
    engine_.settle();
  }
}

void Merger::hold(Lane& lane, const Batch& batch, size_t begin, size_t end) {
  if (begin == 0) {
    times_.assign(batch.rows, kBeforeAll);
    if (inputs_[lane.input].order == Order::Time) engine_.peek_times(lane.input, batch, times_);
  }
  if (lane.next > lane.rows.size() / 2) lane.rows.drop_front(std::exchange(lane.next, 0));
  lane.rows.append(batch, times_.data(), begin, end);
  update(lane);
}

void Merger::finish(size_t input, size_t partition) {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    std::vector<Lane>& lanes = inputs_[index].lanes;
    for (size_t part = 0; part < lanes.size() && selects(input, index); ++part) {
      if (!selects(partition, part) || std::exchange(lanes[part].finished, true)) continue;
      if (settings_.sort) lanes[part].rows.sort_by_time();
      update(lanes[part]);
    }
  }
  release();
}

void Merger::update(Lane& lane) const {
  lane.ready = lane.finished ? !lane.closed : lane.holds_rows() && !settings_.sort;
  const int64_t promise = inputs_[lane.input].promise;
  if (lane.ready) {
    lane.bound = lane.holds_rows() ? lane.rows.times()[lane.next] : kBeforeAll;
  } else if (lane.closed || is_quiet(lane)) {
    lane.bound = kAfterAll;
  } else {
    lane.bound = settings_.sort || promise == kBeforeAll ? kBeforeAll : promise + 1;
  }
}

void Merger::release() {
  if (!tables_read_) tables_read_ = release_in_turn(Order::Table);
  if (!tables_read_) return;
  release_in_turn(Order::Arrival);
  apply_host_watermarks();
  merge(std::nullopt);
  follow_active_inputs();
}

// Returns whether all such inputs have ended. A table must end before the next one starts.
bool Merger::release_in_turn(Order order) {
  for (Input& input : inputs_) {
    if (input.order != order) continue;
    for (Lane& lane : input.lanes) {
      while (lane.holds_rows()) {
        engine_.defer();
        take(lane, std::min(lane.rows.size(), lane.next + kLongestRun));
        engine_.settle();
      }
      if (lane.finished && !lane.closed) close(lane);
      if (order == Order::Table && !lane.closed) return false;
    }
  }
  return true;
}

void Merger::merge(std::optional<size_t> drained_input) {
  engine_.defer();
  merge_held_rows(drained_input);
  engine_.settle();
}

// With an input to drain, no lane is waited for until that input's rows have gone.
void Merger::merge_held_rows(std::optional<size_t> drained_input) {
  while (!drained_input || held_rows(*drained_input) != 0) {
    Lane* first = nullptr;
    int64_t least = kAfterAll;
    int64_t limit = kAfterAll;  // The latest time at which `first` is still first.
    for (Lane* lane : timed_) {
      if (drained_input && !lane->ready) continue;
      if (lane->bound < least) {
        limit = least - 1;
        least = lane->bound;
        first = lane;
      } else {
        limit = std::min(limit, lane->bound);
      }
    }
    if (first != nullptr && !first->ready) first = nullptr;
    if (!early_joins_.empty()) look_ahead(first);
    if (first == nullptr) return;
    if (!first->holds_rows()) {
      close(*first);
      continue;
    }
    const int64_t* times = first->rows.times();
    const size_t last = std::min(first->rows.size(), first->next + kLongestRun);
    size_t end = first->next + 1;
    while (end < last && times[end] <= limit) ++end;
    const bool is_short = end - first->next < kShortRun;
    take(*first, end);
    if (is_short && !drained_input) take_from_both();
  }
}

// Inputs that take short turns go through one loop.
void Merger::take_from_both() {
  if (timed_.size() != 2 || timed_[0]->input == timed_[1]->input) return;
  TwoInputs rows;
  for (const size_t side : {0, 1}) {
    const Lane& lane = *timed_[side];
    if (!lane.ready || lane.rows.size() - lane.next < kLeastMergedRows) return;
    const auto early = std::ranges::find(early_joins_, lane.input, &EarlyJoin::input);
    rows.sides.at(side) = {&lane.rows.batch(), lane.rows.times(), lane.next,
                           std::min(lane.rows.size(), lane.next + kRowsPerMemoryCheck),
                           early != early_joins_.end() ? early->next_time : kAfterAll};
  }
  if (!engine_.push_merged(rows)) return;
  for (const size_t side : {0, 1}) {
    move_to(*timed_[side], rows.sides.at(side).next);
    for (EarlyJoin& early : early_joins_) {
      if (early.input == timed_[side]->input) early.next_time = rows.sides.at(side).told;
    }
  }
  if (settings_.check_memory) settings_.check_memory();
}

void Merger::take(Lane& lane, size_t end) {
  if (inputs_[lane.input].is_partitioned()) take_from_partition(lane, end);
  feed(lane.input, lane.rows.batch(), lane.next, end);
  move_to(lane, end);
}

void Merger::move_to(Lane& lane, size_t end) const {
  lane.next = end;
  if (lane.holds_rows()) {
    lane.bound = lane.rows.times()[end];
    return;
  }
  // The engine may not have come to them yet.
  engine_.settle();
  engine_.defer();
  lane.rows.clear();
  lane.next = 0;
  update(lane);
}

// Moves the watermark before each row, and leaves the rows after its last move to be fed.
void Merger::take_from_partition(Lane& lane, size_t end) {
  Input& input = inputs_[lane.input];
  const int64_t others = least_reach(input, &lane);
  for (size_t row = lane.next; row < end; ++row) {
    lane.greatest = std::max(lane.greatest, lane.rows.times()[row]);
    const int64_t reach = std::min(others, lane.greatest);
    if (reach <= input.reach) continue;
    if (row > lane.next) feed(lane.input, lane.rows.batch(), lane.next, row);
    lane.next = row;
    advance_reach(input, reach);
  }
}

// A partition's next row counts: otherwise a window that every partition has passed could stay open
// until the first of them gives yet another row.
int64_t Merger::least_reach(const Input& input, const Lane* except) const {
  int64_t least = kAfterAll;
  for (const Lane& lane : input.lanes) {
    if (&lane == except) continue;
    if (lane.holds_rows()) {
      least = std::min(least, std::max(lane.greatest, lane.bound));
    } else if (!lane.finished && !is_quiet(lane)) {
      least = std::min(least, lane.greatest);
    }
  }
  return least;
}

void Merger::advance_reach(Input& input, int64_t reach) {
  if (reach <= input.reach) return;
  input.reach = reach;
  engine_.advance_watermark(input.time_stage, reach - input.lag - 1);
}

void Merger::feed(size_t input, const Batch& batch, size_t begin, size_t end) {
  if (!settings_.check_memory) return engine_.push(input, batch, begin, end);
  while (begin < end && (batch.cut == nullptr || batch.cut->end == 0)) {
    const size_t rows = std::min(end - begin, kRowsPerMemoryCheck - unchecked_rows_);
    engine_.push(input, batch, begin, begin + rows);
    begin += rows;
    unchecked_rows_ = (unchecked_rows_ + rows) % kRowsPerMemoryCheck;
    if (unchecked_rows_ == 0) settings_.check_memory();
  }
}

void Merger::close(Lane& lane) {
  lane.closed = true;
  lane.rows = RowBuffer(program_.inputs()[lane.input].held_types);
  update(lane);
  Input& input = inputs_[lane.input];
  input.ended = std::ranges::all_of(input.lanes, &Lane::closed);
  if (input.ended) engine_.finish(lane.input);
}

void Merger::advance_watermark(size_t selector, int64_t watermark) {
  if (watermark < event_times_.first - 1) return;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    Input& input = inputs_[index];
    if (!selects(selector, index) || watermark <= input.promise) continue;
    input.promise = std::min(watermark, last_watermark());
    input.promise_pending = true;
    for (Lane& lane : input.lanes) update(lane);
  }
  release();
}

void Merger::apply_host_watermarks() {
  if (settings_.sort) return;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].promise_pending) merge(index);
  }
  for (size_t index = 0; index < inputs_.size(); ++index) {
    Input& input = inputs_[index];
    if (!std::exchange(input.promise_pending, false) || input.ended) continue;
    for (const StageId id : input.time_stages) engine_.advance_watermark(id, input.promise);
  }
}

}  // namespace flowjit::embed
