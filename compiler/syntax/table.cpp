#include "compiler/syntax/table.h"

#include <algorithm>

#include "compiler/syntax/text.h"

namespace flowjit::syntax {

std::vector<TableLine> split_table(std::string_view table) {
  std::vector<TableLine> lines;
  const size_t end = table.size() - 1;
  for (size_t at = table.find_first_not_of(" \t\n", 1); at < end;
       at = table.find_first_not_of(" \t\n", at)) {
    TableLine line{static_cast<uint32_t>(at)};
    if (table[at] == '#') {
      at = std::min(table.find('\n', at), end);
    } else {
      size_t cell = at;
      for (bool quoted = false; at < end && (quoted || table[at] != '\n'); ++at) {
        if (table[at] == '"') quoted = !quoted;
        if (quoted || table[at] != ',') continue;
        line.cells.push_back(trim(table.substr(cell, at - cell)));
        cell = at + 1;
      }
      line.cells.push_back(trim(table.substr(cell, at - cell)));
    }
    line.text = trim(table.substr(line.offset, at - line.offset));
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace flowjit::syntax
