#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compiler/plan/plan.h"
#include "embed/convert.h"
#include "hosts/flink/native/columns.h"

namespace flowjit::flink {

// Takes one input's rows as Java sends them, and lays them out key group by key group.
class Intake {
 public:
  using Reject = std::function<void(size_t row, const std::string& cause)>;

  Intake(const plan::Plan& plan, size_t input, std::vector<Type> sent);

  // To be filled before `arrange`.
  Columns& arrivals();
  // Converts values to the plan's types, and leaves out rows that have a misfit. `groups` has each
  // row's; it is empty if there is only one. Group g's rows are [start(g), start(g + 1)).
  Batch arrange(std::span<const int32_t> groups, size_t group_count, const Reject& reject);
  size_t start(size_t group) const { return starts_[group]; }

  // "ts=..., shop=..." for a row of the present batch, or nothing.
  std::string describe(int64_t label) const;
  int64_t label_of(size_t row) const { return first_label_ + static_cast<int64_t>(row); }
  // A held row keeps its label, which after a restore must not be taken for a new row's.
  int64_t next_label() const { return label_of(rows_.rows); }
  void skip_labels(int64_t next) { first_label_ = std::max(first_label_, next); }

 private:
  void convert(const Reject& reject);

  const plan::Plan& plan_;
  const plan::Input& input_;
  std::vector<Type> sent_;
  std::vector<embed::Converter> converters_;
  Columns rows_;
  int64_t first_label_ = 0;
  std::vector<uint8_t> is_bad_;
  std::vector<size_t> starts_;
  std::vector<int64_t> order_;
  Gatherer gatherer_;
};

}  // namespace flowjit::flink
