#include <map>

#include "compiler/interpret/stage.h"
#include "compiler/plan/properties.h"

namespace flowjit::interpret {
namespace {

// Keeps every right row that is within the tolerance, and tries them all, the latest first.
class AsofJoin final : public StageOf<plan::Join> {
 public:
  using StageOf::StageOf;

  void take(const Row& row, Side side) override {
    const bool is_left = side == Side::Left;
    const Key key = key_of(row, is_left ? op_.left_keys : op_.right_keys);
    if (row.time <= watermark_of(side)) {
      handle_late(row, key, is_left ? op_.left_late : op_.right_late, side);
      if (is_left || !op_.asof.keeps_late_right_rows) return;
    }
    if (is_left) {
      left_.emplace(row.time, row)->second.origin = {};
      input_advanced();
    } else if (std::ranges::none_of(key, &Value::is_null)) {
      hold_right(row);
    }
  }

  void look_ahead(int64_t watermark) override {
    coming_watermark_ = std::max(coming_watermark_, watermark);
    input_advanced();
  }

  int64_t next_event_timer() const override {
    return left_.empty() ? kAfterAll : left_.begin()->first;
  }
  std::optional<StageUsage> usage() const override {
    return usage_of(left_.size() + right_keys_.size(), 0);
  }

 private:
  using Rows = std::multimap<int64_t, Row>;  // By time, and then by arrival.

  void hold_right(const Row& row) {
    const Key key = key_of(row, op_.right_keys);
    right_[key].emplace(row.time, row);
    right_keys_.emplace(row.time, key);
  }

  int64_t advance() override {
    while (!left_.empty() && next_event_timer() <= watermark()) answer_first();
    while (!right_keys_.empty() &&
           (has_ended() || is_too_old(right_keys_.begin()->first, watermark()))) {
      const auto rows = right_.find(right_keys_.extract(right_keys_.begin()).mapped());
      rows->second.erase(rows->second.begin());
      if (rows->second.empty()) right_.erase(rows);
    }
    return watermark();
  }

  void input_advanced() override {
    const int64_t right = std::max(watermark_of(Side::Right), coming_watermark_);
    while (answers_early_ && !left_.empty() &&
           (left_is_ordered_ || next_event_timer() - 1 <= watermark_of(Side::Left)) &&
           Int128{next_event_timer()} - op_.asof.least_distance <= right) {
      answer_first();
    }
  }

  bool is_too_old(int64_t right_time, int64_t left_time) const {
    return op_.asof.tolerance && Int128{left_time} - right_time > *op_.asof.tolerance;
  }

  bool meets_condition(const Row& pair) const {
    try {
      if (op_.asof.right_condition && !is_true(evaluate(*op_.asof.right_condition, pair))) {
        return false;
      }
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the whole condition decides.
    }
    return !op_.condition || is_true(fatally([&] { return evaluate(*op_.condition, pair); }));
  }

  std::optional<Row> latest_pair(const Row& left) const {
    const auto found = right_.find(key_of(left, op_.left_keys));
    if (found == right_.end()) return std::nullopt;
    const Rows& rows = found->second;
    for (auto each = std::make_reverse_iterator(rows.upper_bound(left.time));
         each != rows.rend() && !is_too_old(each->first, left.time); ++each) {
      Row pair = left;
      for (const auto& [from, to] : op_.right_columns) pair.values[to] = each->second.values[from];
      pair.flushed = left.flushed || each->second.flushed;
      if (meets_condition(pair)) return pair;
    }
    return std::nullopt;
  }

  void answer_first() {
    Row left = std::move(left_.extract(left_.begin()).mapped());
    if (const std::optional<Row> pair = latest_pair(left)) return emit(*pair);
    if (!op_.keep_unmatched) return;
    for (const auto& [from, to] : op_.right_columns) {
      left.values[to] = Value(world_.plan.columns[to].type);
    }
    left.flushed = left.flushed || has_ended();
    emit(left);
  }

  void take_state(const Stage& narrower, const Widening& widen) override {
    const auto& old = dynamic_cast<const AsofJoin&>(narrower);
    coming_watermark_ = widen.last_tick(old.coming_watermark_);
    for (const auto& [time, row] : old.left_) {
      left_.emplace(widen.row_time(time, edge()), widen.row(row, edge()));
    }
    for (const auto& [old_key, rows] : old.right_) {
      for (const auto& [time, row] : rows) hold_right(widen.row(row, edge(Side::Right)));
    }
  }

  const plan::StageProperties properties_ =
      properties_of(world_.plan)[&stage_ - world_.plan.stages.data()];
  const bool answers_early_ = properties_.answers_early;
  const bool left_is_ordered_ = properties_.input_order[0].is_sorted;
  int64_t coming_watermark_ = kBeforeAll;
  Rows left_;
  std::map<Key, Rows, KeyOrder> right_;
  std::multimap<int64_t, Key> right_keys_;  // One for each right row.
};

}  // namespace

StagePtr make_asof_join(World& world, const plan::Stage& stage) {
  return std::make_unique<AsofJoin>(world, stage);
}

}  // namespace flowjit::interpret
