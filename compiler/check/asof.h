#pragma once

#include <map>
#include <vector>

#include "compiler/plan/plan.h"

namespace flowjit::check {

// The columns of a joined row that hold each side's time, and how far each is ahead of it.
struct JoinedTimes {
  std::map<plan::ColumnId, int64_t> columns;
  plan::ColumnId first_right_column = 0;
  bool has_one_unit = false;  // Whether the right side's numeric times all count the same unit.
};

// Works out, from the parts of `on`, how much history an `asof` join needs.
class AsofAnalysis {
 public:
  // With a `sign` of -1 time runs backwards, so that it is about later rows instead.
  AsofAnalysis(JoinedTimes times, int sign) : times_(std::move(times)), sign_(sign) {}

  // False if only trying earlier rows can find the latest that meets this condition.
  bool add(const plan::ExprPtr& condition);

  std::vector<plan::ExprPtr> right_conditions;
  int64_t least_distance = 0;
  int64_t least_units = 0;
  bool reads_more_than_times = false;  // Of both sides.

 private:
  struct Sum;

  bool is_right(const plan::Expr& expr) const;
  bool bound_distance(Function relation, const plan::Expr& a, const plan::Expr& b);
  std::optional<Sum> as_sum(const plan::Expr& expr) const;
  std::optional<int> trend(const plan::Expr& expr) const;

  JoinedTimes times_;
  int sign_;
};

}  // namespace flowjit::check
