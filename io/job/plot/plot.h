#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/job/library.h"
#include "io/job/plot/chart.h"

namespace flowjit::job {

// Gathers results into a chart, in bounded memory: a panel for each number, and a line for each
// key.
class Plot {
 public:
  // Throws UsageError if the output has no number.
  Plot(const flowjit_output& output, const Zone& zone, std::string title);

  // Whether that output would be drawn with the same axes and panels.
  bool suits(const flowjit_output& output) const;
  void set_zone(const Zone& zone) { zone_ = zone; }

  void add(const Rows& rows);
  const Chart& chart() const { return chart_; }

  std::string save() const;
  void restore(std::string_view saved);

 private:
  std::optional<size_t> line_of(const std::string& key);

  std::optional<size_t> time_column_;
  std::vector<size_t> key_columns_;
  std::vector<size_t> number_columns_;
  std::map<std::string, size_t> lines_;
  uint64_t rows_ = 0;
  Chart chart_;  // Its times count microseconds.
  Zone zone_;
};

}  // namespace flowjit::job
