#pragma once

#include <set>

#include "compiler/interpret/aggregate.h"

namespace flowjit::interpret {

// Converts state from one plan to another of the same query, whose input types are wider. Whatever
// cannot be converted throws SnapshotError. Columns and edges are those of the wider plan.
//
// From microseconds to nanoseconds an instant gains 000, but the last tick before one, such as a
// watermark or a window's last, gains 999: 09:59:59.999999 becomes 09:59:59.999999999.
class Widening {
 public:
  Widening(const plan::Plan& narrow, const plan::Plan& wide, GuessedReadings& guessed);

  static void require_match(bool matches);
  static void require_new_key(bool is_new);

  int64_t instant(int64_t time) const { return scaled(time, 0); }
  int64_t last_tick(int64_t time) const { return scaled(time, factor_ - 1); }
  int64_t row_time(int64_t time, plan::Edge edge) const;

  Value value(const Value& value, Type type) const;
  std::vector<Value> values(std::span<const Value> values,
                            std::span<const plan::ExprPtr> exprs) const;
  Key key(const Key& key, std::span<const plan::ColumnId> columns) const;
  Row row(const Row& row, plan::Edge edge) const;
  Contribution contribution(const Contribution& contribution,
                            std::span<const plan::Aggregate> aggregates, plan::Edge edge) const;

 private:
  int64_t scaled(int64_t time, int64_t extra) const;
  bool has_last_ticks(plan::Edge edge) const;

  const plan::Plan& wide_;
  GuessedReadings& guessed_;
  int64_t factor_;
  TimeRange event_times_;
  std::vector<plan::Renaming> kept_columns_;
  std::vector<plan::Definition> added_columns_;
  std::set<std::pair<StageId, plan::Port>> edges_with_last_ticks_;
};

}  // namespace flowjit::interpret
