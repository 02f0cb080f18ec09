#include <deque>
#include <map>

#include "compiler/interpret/aggregate.h"
#include "compiler/interpret/stage.h"
#include "compiler/plan/properties.h"

namespace flowjit::interpret {
namespace {

// The joins that answer each left row in turn. It keeps every right row that is within reach, and
// tries them all, the nearest first.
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
      if (op_.asof.looks_forward) input_advanced();
    }
  }

  void look_ahead(int64_t watermark) override {
    coming_watermark_ = std::max(coming_watermark_, watermark);
    input_advanced();
  }

  int64_t next_event_timer() const override {
    if (left_.empty() || (op_.asof.looks_forward && !op_.asof.tolerance)) return kAfterAll;
    return first_time() + (op_.asof.looks_forward ? *op_.asof.tolerance : holdback_);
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

  int64_t first_time() const { return left_.begin()->first; }

  int64_t advance() override {
    if (op_.asof.looks_forward) answer_settled_rows();
    while (!op_.asof.looks_forward && !left_.empty() && next_event_timer() <= watermark())
      answer_first();
    const int64_t outgoing = outgoing_watermark_now();
    while (!right_keys_.empty() &&
           (has_ended() || is_too_old(right_keys_.begin()->first, outgoing))) {
      const auto rows = right_.find(right_keys_.extract(right_keys_.begin()).mapped());
      rows->second.erase(rows->second.begin());
      if (rows->second.empty()) right_.erase(rows);
    }
    return outgoing;
  }

  int64_t outgoing_watermark_now() const {
    return left_.empty() || !op_.asof.looks_forward ? held_back(watermark(), holdback_)
                                                    : std::min(watermark(), first_time() - 1);
  }

  // No right row up to here is still to come.
  int64_t right_progress() const { return std::max(watermark_of(Side::Right), coming_watermark_); }
  bool is_first_in_turn() const {
    return !left_.empty() && (left_is_ordered_ || first_time() - 1 <= watermark_of(Side::Left));
  }

  void input_advanced() override {
    if (op_.asof.looks_forward) return emit_watermark(advance());
    const Int128 reach = is_window() ? op_.offsets().last : -op_.asof.least_distance;
    while (answers_early_ && is_first_in_turn() && first_time() + reach <= right_progress())
      answer_first();
  }

  void answer_settled_rows() {
    while (is_first_in_turn() && is_settled(left_.begin()->second)) answer_first();
  }

  // Whether no right row that is still to come can be a better partner.
  bool is_settled(const Row& left) const {
    const plan::AsofSearch& search = op_.asof;
    const int64_t progress = right_progress();
    if (progress == kAfterAll || std::ranges::any_of(key_of(left, op_.left_keys), &Value::is_null))
      return true;
    if (search.looks_back && Int128{left.time} - search.least_distance > progress) return false;
    const Int128 reach = reach_ahead(left, earlier_partner(left));
    if (left.time + reach <= progress) return true;
    for (const Row* right : later_rows(left)) {
      if (right->time - 1 > progress) break;
      if (!search.tries_later_rows || meets_condition(paired(left, *right))) return true;
    }
    return false;
  }

  bool is_too_old(int64_t right_time, int64_t left_time) const {
    if (is_window()) return right_time < Int128{left_time} + op_.offsets().first;
    if (!op_.asof.looks_back) return right_time < left_time;
    return op_.asof.tolerance && Int128{left_time} - right_time > *op_.asof.tolerance;
  }

  bool is_window() const { return op_.kind == plan::JoinKind::Window; }

  bool may_meet_any(const Row& pair) const {
    try {
      return !op_.asof.right_condition || is_true(evaluate(*op_.asof.right_condition, pair));
    } catch (const Failure&) {
      return true;  // The whole condition decides.
    }
  }

  bool meets_condition(const Row& pair) const {
    return may_meet_any(pair) &&
           (!op_.condition || is_true(fatally([&] { return evaluate(*op_.condition, pair); })));
  }

  const Rows& rows_for(const Row& left) const {
    static const Rows kNone;
    const auto found = right_.find(key_of(left, op_.left_keys));
    return found != right_.end() ? found->second : kNone;
  }

  Row paired(Row left, const Row& right) const {
    for (const auto& [from, to] : op_.right_columns) left.values[to] = right.values[from];
    left.flushed = left.flushed || right.flushed;
    return left;
  }

  const Row* earlier_partner(const Row& left) const {
    if (!op_.asof.looks_back) return nullptr;
    const Rows& rows = rows_for(left);
    for (auto each =
             std::make_reverse_iterator(rows.upper_bound(left.time - (op_.asof.is_strict ? 1 : 0)));
         each != rows.rend() && !is_too_old(each->first, left.time); ++each) {
      if (meets_condition(paired(left, each->second))) return &each->second;
    }
    return nullptr;
  }

  // How far ahead a better partner may lie.
  Int128 reach_ahead(const Row& left, const Row* earlier) const {
    if (earlier != nullptr) return Int128{left.time} - earlier->time - 1;
    return op_.asof.tolerance ? Int128{*op_.asof.tolerance} : Int128{1} << 64;
  }

  // Those that the times and the condition on the right side allow.
  std::vector<const Row*> later_rows(const Row& left) const {
    std::vector<const Row*> later;
    const Rows& rows = rows_for(left);
    for (auto each = rows.lower_bound(saturated(Int128{left.time} + op_.asof.least_distance_ahead));
         each != rows.end(); ++each) {
      if (may_meet_any(paired(left, each->second))) later.push_back(&each->second);
    }
    return later;
  }

  const Row* partner(const Row& left) const {
    const Row* const earlier = earlier_partner(left);
    if (!op_.asof.looks_forward) return earlier;
    for (const Row* right : later_rows(left)) {
      if (Int128{right->time} - left.time > reach_ahead(left, earlier)) break;
      if (meets_condition(paired(left, *right))) return right;
    }
    return earlier;
  }

  void give_aggregates(Row left) {
    const Rows& rows = rows_for(left);
    const auto end = rows.upper_bound(left.time + op_.offsets().last);
    std::deque<Contribution> contributions;
    std::vector<const Contribution*> frame;
    for (auto each = rows.lower_bound(left.time + op_.offsets().first); each != end; ++each) {
      const Row right = paired(each->second, each->second);
      frame.push_back(&contributions.emplace_back(contribution_of(op_.aggregates, right)));
    }
    fatally(
        [&] { define(op_.results, left, {.aggregates = aggregate_all(op_.aggregates, frame)}); });
    emit(left);
  }

  void answer_first() {
    Row left = std::move(left_.extract(left_.begin()).mapped());
    if (is_window()) return give_aggregates(std::move(left));
    if (const Row* right = partner(left)) return emit(paired(left, *right));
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
  const int64_t holdback_ = properties_.holdback.value_or(0);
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
