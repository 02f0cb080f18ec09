#include <list>
#include <map>

#include "compiler/interpret/stage.h"

namespace flowjit::interpret {
namespace {

using plan::JoinKind;

class Join final : public StageOf<plan::Join> {
 public:
  using StageOf::StageOf;

  void validate(const Row& row, Side side) override {
    if (op_.kind != JoinKind::Table || side == Side::Right) return;
    for (const Row& result : look_up(row)) validate_readers(result);
  }

  void take(const Row& row, Side side) override {
    const bool is_left = side == Side::Left;
    if (op_.kind == JoinKind::Within && row.time <= watermark_of(side)) {
      return handle_late(row, key(row, side), is_left ? op_.left_late : op_.right_late, side);
    }
    if (op_.kind == JoinKind::Table && is_left) {
      for (const Row& result : look_up(row)) emit(result);
      return;
    }
    Held& held = hold(row, side);
    if (op_.kind != JoinKind::Table) give_pairs(held, side);
    advance();
  }

  int64_t next_event_timer() const override {
    return releases_.empty() ? kAfterAll : releases_.begin()->first.first;
  }
  int64_t greatest_time() const override {
    return op_.kind == JoinKind::Table ? input()->greatest_time() : Stage::greatest_time();
  }
  std::optional<StageUsage> usage() const override { return usage_of(releases_.size(), 0); }

 private:
  struct Held {
    Row row;
    bool matched = false;
  };
  using Rows = std::list<Held>;  // In arrival order.
  using Table = std::map<Key, Rows, KeyOrder>;

  Key key(const Row& row, Side side) const {
    return key_of(row, side == Side::Left ? op_.left_keys : op_.right_keys);
  }
  Table& table(Side side) { return side == Side::Left ? left_ : right_; }

  // The other side's rows with the same key.
  std::vector<Held*> partners(const Row& row, Side side) {
    const Key wanted = key(row, side);
    Table& other = side == Side::Left ? right_ : left_;
    const auto found = other.find(wanted);
    std::vector<Held*> rows;
    if (found == other.end() || std::ranges::any_of(wanted, &Value::is_null)) return rows;
    for (Held& held : found->second) rows.push_back(&held);
    return rows;
  }

  // The watermark at which a row has met all its partners.
  int64_t release_time(const Row& row, Side side) const {
    if (op_.kind != JoinKind::Within) return kAfterAll;
    return side == Side::Left ? row.time + op_.offsets().last : row.time - op_.offsets().first;
  }

  Held& hold(const Row& row, Side side) {
    Rows& rows = table(side)[key(row, side)];
    const auto held = rows.insert(rows.end(), {row});
    if (op_.kind != JoinKind::Table) held->row.origin = {};
    releases_.emplace(std::pair(release_time(row, side), side), held);
    return *held;
  }

  // Nothing if the condition does not hold.
  std::optional<Row> pair(const Row& left, const Row& right) const {
    Row row = left;
    for (const auto& [from, to] : op_.right_columns) row.values[to] = right.values[from];
    if (op_.kind != JoinKind::Table) {
      row.flushed = left.flushed || right.flushed;
      row.time = std::max(left.time, right.time);
    }
    if (op_.condition && !is_true(evaluate(*op_.condition, row))) return std::nullopt;
    return row;
  }

  Row unmatched(Row row) const {
    for (const auto& [from, to] : op_.right_columns) {
      row.values[to] = Value(world_.plan.columns[to].type);
    }
    row.flushed = row.flushed || has_ended();
    return row;
  }

  std::vector<Row> look_up(const Row& left) {
    std::vector<Row> rows;
    for (const Held* right : partners(left, Side::Left)) {
      if (auto row = pair(left, right->row)) rows.push_back(std::move(*row));
    }
    if (rows.empty() && op_.keep_unmatched) rows.push_back(unmatched(left));
    return rows;
  }

  void give_pair(Held& left, const Row& right) {
    const auto row = fatally([&] { return pair(left.row, right); });
    if (!row) return;
    left.matched = true;
    emit(*row);
  }

  void give_pairs(Held& held, Side side) {
    for (Held* partner : partners(held.row, side)) {
      Held& left = side == Side::Left ? held : *partner;
      const Held& right = side == Side::Left ? *partner : held;
      const Int128 apart = Int128{right.row.time} - left.row.time;
      if (op_.kind == JoinKind::Within &&
          (apart < op_.offsets().first || apart > op_.offsets().last))
        continue;
      give_pair(left, right.row);
    }
  }

  void release(Rows::iterator held, Side side) {
    if (side == Side::Left && op_.keep_unmatched && !held->matched) emit(unmatched(held->row));
    const auto entry = table(side).find(key(held->row, side));
    entry->second.erase(held);
    if (entry->second.empty()) table(side).erase(entry);
  }

  int64_t combined_watermark() const override {
    return op_.kind == JoinKind::Table ? watermark_of(Side::Left) : Stage::combined_watermark();
  }

  int64_t advance() override {
    while (!releases_.empty() && next_event_timer() <= watermark()) {
      const auto next = releases_.extract(releases_.begin());
      release(next.mapped(), next.key().second);
    }
    if (!op_.keep_unmatched || has_ended()) return watermark();
    if (op_.kind == JoinKind::Unbounded) return kBeforeAll;
    return held_back(watermark(),
                     op_.kind == JoinKind::Within ? std::max<int64_t>(op_.offsets().last, 0) : 0);
  }

  void take_state(const Stage& narrower, const Widening& widen) override {
    const auto& old = dynamic_cast<const Join&>(narrower);
    std::map<const Held*, Rows::iterator> moved;
    for (const Side side : {Side::Left, Side::Right}) {
      for (const auto& [old_key, old_rows] : side == Side::Left ? old.left_ : old.right_) {
        for (const Held& held : old_rows) {
          Row row = widen.row(held.row, edge(side));
          Rows& rows = table(side)[key(row, side)];
          moved[&held] = rows.insert(rows.end(), {std::move(row), held.matched});
        }
      }
    }
    for (const auto& [when, old_held] : old.releases_) {
      const auto held = moved.at(&*old_held);
      releases_.emplace(std::pair(release_time(held->row, when.second), when.second), held);
    }
  }

  Table left_;
  Table right_;
  std::multimap<std::pair<int64_t, Side>, Rows::iterator> releases_;
};

}  // namespace

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Join& join) {
  if (join.answers_left_rows()) return make_asof_join(world, stage);
  return std::make_unique<Join>(world, stage);
}

}  // namespace flowjit::interpret
