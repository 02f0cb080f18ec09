// The stages that order rows or choose among them.
#include <map>
#include <set>

#include "compiler/interpret/stage.h"

namespace flowjit::interpret {
namespace {

struct RowOrder {
  std::span<const plan::SortKey> keys;

  bool operator()(const Row& a, const Row& b) const {
    for (const auto& [column, descending] : keys) {
      const Value& first = a.values[column];
      const Value& second = b.values[column];
      const int order = compare(first, second);
      if (order == 0) continue;
      return descending && !first.is_null() && !second.is_null() ? order > 0 : order < 0;
    }
    return false;
  }
};

class Reorder final : public StageOf<plan::Reorder> {
 public:
  using StageOf::StageOf;

  void take(const Row& row, Side /*side*/) override {
    if (row.time <= watermark())
      return op_.passes_late_rows ? emit(row) : handle_late(row, {}, op_.late);
    waiting_.emplace(row.time, row);
    advance();
  }
  int64_t next_event_timer() const override {
    return waiting_.empty() ? kAfterAll : waiting_.begin()->first - 1;
  }
  std::optional<StageUsage> usage() const override { return usage_of(waiting_.size(), 0); }

 private:
  int64_t advance() override {
    while (!waiting_.empty() && next_event_timer() <= watermark()) {
      emit(waiting_.extract(waiting_.begin()).mapped());
    }
    return watermark();
  }

  void take_state(const Stage& narrower, const Widening& widen) override {
    for (const auto& [time, row] : dynamic_cast<const Reorder&>(narrower).waiting_) {
      waiting_.emplace(widen.row_time(time, edge()), widen.row(row, edge()));
    }
  }

  std::multimap<int64_t, Row> waiting_;
};

class Sort final : public StageOf<plan::Sort> {
 public:
  using StageOf::StageOf;

  void take(const Row& row, Side /*side*/) override { rows_.push_back(row); }
  std::optional<StageUsage> usage() const override { return usage_of(rows_.size(), 0); }

 private:
  int64_t advance() override {
    if (!has_ended()) return kBeforeAll;
    std::ranges::stable_sort(rows_, RowOrder{op_.order});
    for (Row& row : std::exchange(rows_, {})) {
      row.time = greatest_time();
      emit(row);
    }
    return kAfterAll;
  }

  void take_state(const Stage& narrower, const Widening& widen) override {
    for (const Row& row : dynamic_cast<const Sort&>(narrower).rows_) {
      rows_.push_back(widen.row(row, edge()));
    }
  }

  std::vector<Row> rows_;
};

class Distinct final : public StageOf<plan::Distinct> {
 public:
  using StageOf::StageOf;

  void take(const Row& row, Side /*side*/) override {
    Key key = key_of(row, op_.keys);
    const int64_t forget_at = op_.within ? row.time + *op_.within - 1 : kAfterAll;
    if (forget_at <= watermark()) return handle_late(row, key, op_.late);
    if (!seen_.insert(key).second) return;
    expiries_.emplace(forget_at, std::move(key));
    emit(row);
  }
  std::optional<StageUsage> usage() const override { return usage_of(seen_.size(), 0); }

 private:
  int64_t advance() override {
    while (!expiries_.empty() && expiries_.begin()->first <= watermark()) {
      seen_.erase(expiries_.extract(expiries_.begin()).mapped());
    }
    return watermark();
  }

  void take_state(const Stage& narrower, const Widening& widen) override {
    const auto& old = dynamic_cast<const Distinct&>(narrower);
    Widening::require_match(old.op_.within.has_value() == op_.within.has_value());
    for (const auto& [old_time, old_key] : old.expiries_) {
      const int64_t time =
          op_.within ? widen.row_time(old_time + 1 - *old.op_.within, edge()) + *op_.within - 1
                     : kAfterAll;
      Key key = widen.key(old_key, op_.keys);
      if (seen_.insert(key).second) expiries_.emplace(time, std::move(key));
    }
  }

  std::set<Key, KeyOrder> seen_;
  std::multimap<int64_t, Key> expiries_;
};

class Top final : public StageOf<plan::Top> {
 public:
  using StageOf::StageOf;

  void take(const Row& row, Side /*side*/) override {
    if (op_.window)
      std::erase_if(held_, [&](const auto& old) { return replaces(row, old.second); });
    held_.emplace(op_.window ? row.time : kAfterAll, row);
  }
  int64_t next_event_timer() const override {
    return held_.empty() ? kAfterAll : held_.begin()->first;
  }
  std::optional<StageUsage> usage() const override { return usage_of(held_.size(), 0); }

 private:
  bool replaces(const Row& firing, const Row& old) const {
    const plan::RankedWindow& window = *op_.window;
    const auto order = [&](plan::ColumnId id) {
      return compare(firing.values[id], old.values[id]);
    };
    if (order(window.start) > 0 || order(window.end) < 0) return false;
    if (std::ranges::any_of(window.keys, order)) return false;
    if (order(window.start) != 0 || order(window.end) != 0) return window.merges;
    return !window.pane || order(*window.pane) != 0;
  }

  int64_t advance() override {
    std::vector<plan::ColumnId> columns = op_.keys;
    if (op_.window) columns.insert(columns.end(), {op_.window->start, op_.window->end});
    std::map<Key, size_t, KeyOrder> numbers;
    std::vector<std::vector<Row>> groups;
    while (!held_.empty() && next_event_timer() <= watermark()) {
      Row row = std::move(held_.extract(held_.begin()).mapped());
      const auto [entry, is_new] = numbers.emplace(key_of(row, columns), groups.size());
      if (is_new) groups.emplace_back();
      groups[entry->second].push_back(std::move(row));
    }
    for (std::vector<Row>& group : groups) rank(group);
    return op_.window || has_ended() ? watermark() : kBeforeAll;
  }

  void rank(std::vector<Row>& rows) {
    const RowOrder order{op_.order};
    std::ranges::stable_sort(rows, order);
    int64_t rank = 0;
    for (int64_t index = 0; index < std::ssize(rows); ++index) {
      Row& row = rows[index];
      if (index == 0 || !op_.with_ties || order(rows[index - 1], row)) rank = index + 1;
      if (rank > op_.count) return;
      row.values[op_.rank] = make_integer(kInt, rank);
      if (!op_.window) row.time = greatest_time();
      emit(row);
    }
  }

  void take_state(const Stage& narrower, const Widening& widen) override {
    for (const auto& [time, row] : dynamic_cast<const Top&>(narrower).held_) {
      held_.emplace(widen.last_tick(time), widen.row(row, edge()));
    }
  }

  std::multimap<int64_t, Row> held_;  // By the watermark that they wait for.
};

}  // namespace

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Reorder&) {
  return std::make_unique<Reorder>(world, stage);
}
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Sort&) {
  return std::make_unique<Sort>(world, stage);
}
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Distinct&) {
  return std::make_unique<Distinct>(world, stage);
}
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Top&) {
  return std::make_unique<Top>(world, stage);
}

}  // namespace flowjit::interpret
