#include <deque>
#include <map>

#include "compiler/interpret/aggregate.h"
#include "compiler/interpret/stage.h"

namespace flowjit::interpret {
namespace {

class Rolling final : public StageOf<plan::Rolling> {
 public:
  using StageOf::StageOf;

  void validate(const Row& row, Side /*side*/) override { entry_of(row); }

  void take(const Row& row, Side /*side*/) override {
    Entry entry = entry_of(row);
    const Key key = key_of(row, op_.keys);
    History& history = histories_[key];
    if (op_.is_ordered_by_key && !history.empty() &&
        is_late_for_key(row.time, history.back().time(), history.back().watermark, op_.expire)) {
      return handle_late(row, key, plan::LatePolicy::Stop);
    }
    if (op_.expire && !history.empty() && row.time - *op_.expire >= history.back().time()) {
      history.clear();
    }
    history.push_back(std::move(entry));
    while (is_spent(history)) history.pop_front();

    const std::vector<Value> aggregates = fatally(
        [&] { return aggregate_all(op_.aggregates, frame(history), op_.min_rows); }, row.origin);
    const std::vector<Value> previous = previous_values(history);
    Row result = row;
    define(op_.results, result, {.aggregates = aggregates, .previous = previous});
    emit(result);
  }

  std::optional<StageUsage> usage() const override {
    size_t rows = 0;
    for (const auto& [key, history] : histories_) rows += history.size();
    return usage_of(histories_.size(), rows);
  }

 private:
  struct Entry {
    Contribution contribution;
    std::vector<Value> previous;
    int64_t watermark = kBeforeAll;  // When it came.
    int64_t time() const { return contribution.time; }
  };
  using History = std::deque<Entry>;  // The current row is last.

  int64_t advance() override {
    if (has_ended()) histories_.clear();
    return watermark();
  }

  void take_state(const Stage& narrower, const Widening& widen) override {
    std::vector<plan::ExprPtr> previous;
    for (const auto& each : op_.previous) previous.push_back(each.value);
    for (const auto& [key, history] : dynamic_cast<const Rolling&>(narrower).histories_) {
      History wide;
      for (const Entry& entry : history) {
        wide.push_back({widen.contribution(entry.contribution, op_.aggregates, edge()),
                        widen.values(entry.previous, previous), widen.last_tick(entry.watermark)});
      }
      Widening::require_new_key(
          histories_.emplace(widen.key(key, op_.keys), std::move(wide)).second);
    }
  }

  Entry entry_of(const Row& row) const {
    Entry entry{contribution_of(op_.aggregates, row), {}, watermark()};
    for (const auto& previous : op_.previous)
      entry.previous.push_back(evaluate(*previous.value, row));
    return entry;
  }

  // How far a row is behind the current one, in the unit of the frame.
  int64_t distance(const History& history, size_t index) const {
    if (op_.frame == plan::Frame::Span) return history.back().time() - history[index].time();
    return static_cast<int64_t>(history.size() - 1 - index);
  }

  // Whether the oldest row can never matter again.
  bool is_spent(const History& history) const {
    for (const auto& previous : op_.previous) {
      if (std::ssize(history) - 1 <= previous.rows_back) return false;
    }
    if (op_.aggregates.empty()) return history.size() > 1;
    return op_.frame != plan::Frame::All && distance(history, 0) > op_.size;
  }

  std::vector<const Contribution*> frame(const History& history) const {
    std::vector<const Contribution*> rows;
    for (size_t index = 0; index < history.size(); ++index) {
      const int64_t back = distance(history, index);
      const bool near_enough =
          op_.frame == plan::Frame::All || back < op_.size || (op_.closed_left && back == op_.size);
      if (near_enough && (op_.closed_right || back > 0))
        rows.push_back(&history[index].contribution);
    }
    return rows;
  }

  std::vector<Value> previous_values(const History& history) const {
    std::vector<Value> values;
    for (const auto& [value, rows_back, labels, kind] : op_.previous) {
      const int64_t index = std::ssize(history) - 1 - rows_back;
      values.push_back(index < 0 ? Value(value->type) : history[index].previous[values.size()]);
    }
    return values;
  }

  std::map<Key, History, KeyOrder> histories_;
};

}  // namespace

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Rolling& op) {
  if (op.looks_ahead) return make_look_ahead(world, stage);
  return std::make_unique<Rolling>(world, stage);
}

}  // namespace flowjit::interpret
