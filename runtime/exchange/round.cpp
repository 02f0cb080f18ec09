#include "runtime/exchange/round.h"

#include <algorithm>

namespace flowjit::exchange {
namespace {

// Among the rows of `side`, the one that is next when the other side's rows up to this time have
// gone. Of equal times, the first side's go first.
size_t next_after(const TwoInputs::Side& rows, size_t side, int64_t time) {
  return std::find_if(rows.times + rows.next, rows.times + rows.end,
                      [=](int64_t own) { return side == 0 ? own > time : own >= time; }) -
         rows.times;
}

int64_t greatest_of(const TwoInputs::Side& rows, size_t end) {
  int64_t greatest = kBeforeAll;
  for (size_t row = rows.next; row < end; ++row) greatest = std::max(greatest, rows.times[row]);
  return greatest;
}

}  // namespace

Round::Round(const operators::MachineSpec& sharded, operators::Machine& home, size_t morsel_rows,
             size_t most_morsels)
    : spec_(sharded),
      signals_(sharded.exchange.value().signals),
      home_(home),
      morsel_rows_(morsel_rows),
      most_morsels_(most_morsels),
      series_(signals_.size()),
      greatest_(signals_.size()),
      moves_(signals_.size()),
      followed_(signals_.size()) {}

operators::TimeSource& Round::time_at_home(size_t signal) const {
  return downcast<operators::TimeSource>(home_.stage_with(stage_of(signal)));
}

bool Round::is_moved_by_host(size_t signal) const {
  return signals_[signal].ahead_of || time_at_home(signal).own().hosted != 0;
}

void Round::add(Item item, size_t steps) {
  if (is_empty() || morsels_.back().steps + steps > morsel_rows_) morsels_.push_back({steps_ + 1});
  morsels_.back().items.push_back(item);
  morsels_.back().steps += steps;
  steps_ += steps;
}

size_t Round::add(const Rows& rows, Morsels* source) {
  const size_t used = is_empty() || source != nullptr
                          ? 0
                          : std::min(morsels_.back().steps, morsel_rows_) % morsel_rows_;
  const size_t count = std::min(rows.end - rows.begin, morsel_rows_ - used);
  // Imported rows have a morsel to themselves.
  if (source != nullptr) morsels_.push_back({steps_ + 1});
  add(Rows{rows.input, rows.batch, rows.begin, rows.begin + count}, count);
  source_ = source;
  rows_ += count;
  return rows.begin + count;
}

void Round::add(TwoInputs& rows, std::array<size_t, 2> inputs) {
  std::array sides = rows.sides;
  for (TwoInputs::Side& side : sides)
    side.end = std::min(side.end, side.next + std::max<size_t>(morsel_rows_ / 2, 1));
  std::array ends{sides[0].end, sides[1].end};
  std::array greatest{greatest_of(sides[0], ends[0]), greatest_of(sides[1], ends[1])};
  const size_t longer = greatest[0] <= greatest[1] ? 1 : 0;
  ends[longer] = next_after(sides[longer], longer, greatest[1 - longer]);
  greatest[longer] = greatest_of(sides[longer], ends[longer]);

  Turns turns{};
  size_t count = 0;
  for (const size_t side : {0, 1}) {
    const TwoInputs::Side& own = sides.at(side);
    turns.sides.at(side) = {inputs.at(side), own.batch, own.next, ends.at(side)};
    turns.times.at(side) = own.times;
    count += ends.at(side) - own.next;
    rows.sides.at(side).next = ends.at(side);
    if (own.told == kAfterAll || ends.at(1 - side) == sides.at(1 - side).next) continue;
    rows.sides.at(side).told =
        std::max(own.told, own.times[next_after(own, side, greatest.at(1 - side))]);
    const auto signal = std::ranges::find(signals_, inputs.at(side), &operators::Signal::ahead_of);
    if (signal != signals_.end()) turns.told.at(side) = signal - signals_.begin();
  }
  add(turns, count);
  rows_ += count;
  last_steps_.at(1 - longer) = static_cast<int64_t>(steps_);
  if (const size_t taken = ends[longer] - sides[longer].next; taken != 0) {
    const size_t before =
        next_after(sides.at(1 - longer), 1 - longer, greatest[longer]) - sides.at(1 - longer).next;
    last_steps_[longer] = static_cast<int64_t>(steps_ - count + before + taken);
  }
}

bool Round::add_move(StageId stage, int64_t watermark) {
  for (size_t signal = 0; signal < signals_.size(); ++signal) {
    if (stage_of(signal) != stage || !is_moved_by_host(signal)) continue;
    add(Move{signal, watermark + signals_[signal].delay}, 1);
    return true;
  }
  return false;
}

void Round::add(Action action) {
  action_ = std::move(action);
  steps_ = 1;
}

void Round::begin() {
  origins_.reserve(steps_ + 1);
  for (size_t signal = 0; signal < signals_.size(); ++signal) {
    const auto start = [&](Buffer<int64_t>& series, int64_t value) {
      std::fill_n(series.reserve(steps_ + 2), 2, std::max(value, least(signal)));
      return series.data();
    };
    auto& [of_rows, of_host] = series_[signal];
    greatest_[signal] =
        signals_[signal].ahead_of ? nullptr : start(of_rows, time_at_home(signal).own().greatest);
    moves_[signal] = is_moved_by_host(signal) ? start(of_host, kBeforeAll) : nullptr;
    followed_[signal] = moves_[signal] != nullptr ? moves_[signal] : greatest_[signal];
  }
}

// Each morsel has started from the round's first values, and not from those of the one before.
void Round::join_morsels() {
  for (const std::vector<int64_t*>* kind : {&greatest_, &moves_}) {
    for (int64_t* const series : *kind) {
      for (size_t index = 1; series != nullptr && index < morsels_.size(); ++index) {
        const auto& [first, steps, items] = morsels_[index];
        for (size_t step = first; step < first + steps && series[step] < series[first - 1]; ++step)
          series[step] = series[first - 1];
      }
    }
  }
}

int64_t Round::greatest_at(size_t signal, size_t step) const {
  return greatest_[signal][step] == least(signal) ? kBeforeAll : greatest_[signal][step];
}

int64_t Round::greatest_before(StageId stage, size_t step) const {
  for (size_t signal = 0; signal < signals_.size(); ++signal) {
    if (stage_of(signal) == stage) return greatest_at(signal, step - 1);
  }
  return kBeforeAll;
}

void Round::end() {
  if (action_) action_->act(home_);
  for (size_t signal = 0; !action_ && signal < signals_.size(); ++signal) {
    if (signals_[signal].ahead_of) continue;
    time_at_home(signal).own().greatest = greatest_at(signal, steps_);
    time_at_home(signal).move_watermark(followed_[signal][steps_] - signals_[signal].delay);
  }
  if (source_ != nullptr) std::exchange(source_, nullptr)->release();
  morsels_.clear();
  action_.reset();
  steps_ = rows_ = 0;
  last_steps_ = {};
}

}  // namespace flowjit::exchange
