#include "tests/properties/edits.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace flowjit::properties {
namespace {

void add_filter(Edit& edit, const std::string& before, const std::string& after) {
  if (before != "true") edit.before += "where " + before + "\n";
  if (after != "true") edit.after += "where " + after + "\n";
  edit.switching += fmt::format("where if edited() then ({}) else ({})\n", after, before);
}

// The filter is added, removed or turned round.
void edit_filter(Edit& edit, const std::string& condition, Random& random) {
  const int64_t how = random.between(0, 2);
  add_filter(edit, how == 0 ? "true" : condition,
             how == 0   ? condition
             : how == 1 ? "true"
                        : "not (" + condition + ")");
}

bool starts_with_any(const std::string& line, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [&](const char* word) { return line.starts_with(word); });
}

}  // namespace

Edit edit_at_random(const std::string& query, Random& random) {
  Edit edit;
  std::istringstream lines(query);
  std::string previous;
  // Inputs are merged by times that are worked out ahead, before `edited()` would tell.
  const bool has_several_inputs = query.find("from others") != std::string::npos;
  bool is_peeked = false;
  // A function of the host can fail, which keeps an `asof` or window join from answering early.
  size_t asof_joins = 0;
  for (size_t at = 0; (at = query.find(" asof", at + 1)) != std::string::npos;) ++asof_joins;
  for (size_t at = 0; (at = query.find("\nwith ", at + 1)) != std::string::npos;) ++asof_joins;
  for (std::string line; std::getline(lines, line); previous = line) {
    if (starts_with_any(line, {"from rows", "from others"})) is_peeked = has_several_inputs;
    if (line.starts_with("time ")) is_peeked = false;
    if (line.starts_with("where ") && !is_peeked && asof_joins == 0 && random.percent(60)) {
      edit_filter(edit, line.substr(line.find(' ')), random);
      continue;
    }
    for (std::string* text : {&edit.before, &edit.after, &edit.switching}) *text += line + "\n";
    if (line.find(" asof") != std::string::npos || line.starts_with("with ")) --asof_joins;
    if (asof_joins != 0) continue;
    if (line.starts_with("time ") && starts_with_any(previous, {"from rows", "from others"})) {
      if (random.percent(50)) edit_filter(edit, "id % 3 != 0", random);
      if (!random.percent(50)) continue;
      edit.after += "let v = v % 5, x = x / 2\n";
      edit.switching +=
          "let v = if edited() then v % 5 else v, x = if edited() then x / 2 else x\n";
    } else if (starts_with_any(line, {"window ", "rolling ", "join ", "left join ", "union ",
                                      "distinct ", "sort "}) &&
               random.percent(30)) {
      edit_filter(edit, "to_epoch(row_time(), 1s) % 3 != 1", random);
    }
  }
  return edit;
}

}  // namespace flowjit::properties
