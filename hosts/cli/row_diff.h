#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace flowjit::cli {

using TextRow = std::vector<std::string>;

struct RowComparison {
  TextRow header;
  std::vector<TextRow> expected;
  std::vector<TextRow> actual;
  std::function<bool(size_t expected, size_t actual)> matches;
  bool any_order = false;
};

// An aligned table with "-" before missing rows and "+" before unexpected ones, or nothing if the
// rows agree.
std::string diff_rows(const RowComparison& rows);

}  // namespace flowjit::cli
