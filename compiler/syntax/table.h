#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// The tables of test blocks.
namespace flowjit::syntax {

struct TableLine {
  uint32_t offset = 0;                  // From the opening bracket.
  std::string_view text;                // Trimmed.
  std::vector<std::string_view> cells;  // Trimmed, with their quotes. None on a comment line.
};

// `table` has its brackets. Blank lines are left out.
std::vector<TableLine> split_table(std::string_view table);

}  // namespace flowjit::syntax
