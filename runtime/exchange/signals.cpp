#include "runtime/exchange/signals.h"

#include <algorithm>

#include "runtime/operators/asof_join.h"

namespace flowjit::exchange {

using operators::AsofJoin;
using operators::TimeSource;

// 0 if there is none. It is mostly near, so the search starts with short strides.
size_t SignalFollower::first_step_at(size_t signal, Int128 watermark, int64_t reached) const {
  const int64_t* const series = round_.followed()[signal];
  const Int128 value = watermark + spec_.signals[signal].delay;
  const size_t last = round_.steps();
  if (series[last] < value) return 0;
  size_t low = std::max<int64_t>(reached / 2, 1);
  size_t high = low;
  for (size_t stride = 1; series[high] < value; stride *= 2) {
    low = high + 1;
    high = std::min(high + stride, last);
  }
  return std::lower_bound(series + low, series + high, value) - series;
}

// Where all the bounds have come to the watermark.
int64_t SignalFollower::position_for(const Bounds& bounds, Int128 watermark,
                                     int64_t reached) const {
  int64_t position = 0;
  for (const auto [signal, holdback] : bounds) {
    if (machine_.stage(spec_.signals[signal].stage).cursor().watermark >= watermark + holdback)
      continue;
    const size_t step = first_step_at(signal, watermark + holdback, reached);
    if (step == 0) return kNever;
    position = std::max(position, static_cast<int64_t>(2 * step + 1));
  }
  return position;
}

// Where AsofJoin::is_past comes to hold for its first left row.
int64_t SignalFollower::next_answer(const operators::Sleeper& sleeper, int64_t reached) const {
  const auto* const spec =
      dynamic_cast<const operators::AsofSpec*>(machine_.spec().stages[sleeper.stage]);
  if (spec == nullptr || !spec->answers_early) return kNever;
  const auto& join = machine_.stage<AsofJoin>(sleeper.stage);
  const Int128 time = join.cursor().first_held;
  if (time == kAfterAll) return kNever;
  const Int128 wanted = time - spec->least_distance;
  int64_t right = position_for(sleeper.sides[1], wanted, reached);
  if (static_cast<const operators::AsofCursor&>(join.cursor()).coming >= wanted) right = 0;
  if (const size_t step =
          sleeper.look_ahead ? first_step_at(*sleeper.look_ahead, wanted, reached) : 0)
    right = std::min(right, static_cast<int64_t>(2 * step));
  return std::max(right,
                  spec->left_is_ordered ? 0 : position_for(sleeper.sides[0], time - 1, reached));
}

int64_t SignalFollower::next_due(int64_t reached) const {
  if (round_.action() != nullptr)
    return reached < round_.last_position() ? round_.last_position() : kNever;
  int64_t first = kNever;
  for (const operators::Sleeper& sleeper : fragment_.sleepers) {
    const operators::Cursor& cursor = machine_.stage(sleeper.stage).cursor();
    const auto& [left, right] = sleeper.sides;
    if (cursor.deadline == kAfterAll || (left.empty() && right.empty())) continue;
    // A deadline that is already past waits for the watermark to move.
    const Int128 watermark = std::max(Int128{cursor.deadline}, Int128{cursor.watermark} + 1);
    first = std::min(first, std::max(position_for(left, watermark, reached),
                                     position_for(right, watermark, reached)));
    if (!right.empty()) first = std::min(first, next_answer(sleeper, reached));
  }
  return std::max(first, reached + 1);
}

void SignalFollower::move_to(int64_t position) const {
  for (size_t index = 0; index < spec_.signals.size(); ++index) {
    const operators::Signal& signal = spec_.signals[index];
    const size_t step = (signal.ahead_of ? position : position - 1) / 2;
    const int64_t watermark = round_.followed()[index][step] - signal.delay;
    if (!signal.ahead_of) {
      auto& time = machine_.stage<TimeSource>(signal.stage);
      time.own().greatest = round_.greatest_at(index, step);
      time.move_watermark(watermark);
    } else if (auto& join = machine_.stage<AsofJoin>(signal.stage);
               watermark > static_cast<const operators::AsofCursor&>(join.cursor()).coming) {
      join.look_ahead(watermark);
    }
  }
}

}  // namespace flowjit::exchange
