#include "tests/properties/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace flowjit::properties {
namespace {

using Table = std::vector<Cells>;
using CellTest = bool (*)(const Value&, const Value&);

bool both_floats(const Value& a, const Value& b) {
  return a.type() == kFloat && !a.is_null() && !b.is_null();
}

int order(const Value& a, const Value& b) { return compare(a.type(), a.datum(), b.datum()); }

// A NaN's sign and payload cannot be seen from the language.
bool identical(const Value& a, const Value& b) {
  if (order(a, b) != 0) return false;
  return !both_floats(a, b) || std::isnan(a.datum().real) ||
         std::signbit(a.datum().real) == std::signbit(b.datum().real);
}

bool close(const Value& a, const Value& b) {
  if (order(a, b) == 0) return true;
  if (!both_floats(a, b) || !std::isfinite(a.datum().real)) return false;
  return std::abs(a.datum().real - b.datum().real) <=
         1e-9 * std::max(1.0, std::abs(a.datum().real));
}

// Floats are left out, since rounding could change their order.
bool exactly_before(const Cells& a, const Cells& b) {
  for (size_t column = 0; column < a.size(); ++column) {
    if (a[column].type() == kFloat) continue;
    if (const int result = order(a[column], b[column]); result != 0) return result < 0;
  }
  return false;
}

// Rearranges both so that rows that match stand at the same index.
void align(Table& expected, Table& actual) {
  std::ranges::stable_sort(expected, exactly_before);
  std::ranges::stable_sort(actual, exactly_before);
  for (size_t row = 0; row < std::min(expected.size(), actual.size()); ++row) {
    const auto match = std::find_if(actual.begin() + row, actual.end(), [&](const Cells& cells) {
      return std::ranges::equal(expected[row], cells, close);
    });
    if (match == actual.end()) return;
    std::swap(actual[row], *match);
  }
}

std::string excerpt(const Table& table, size_t row) {
  std::string text;
  for (size_t index = row - std::min<size_t>(row, 2); index < std::min(row + 4, table.size());
       ++index) {
    text += fmt::format("{} {}\n", index == row ? '>' : ' ', describe(table[index]));
  }
  return text;
}

std::string first_mismatch(const Scenario& scenario, const Outcome& expected, const Outcome& actual,
                           CellTest same) {
  for (size_t output = 0; output < expected.rows.size(); ++output) {
    const Table& wanted = expected.rows[output];
    const Table& given = actual.rows[output];
    const auto [at, other] = std::ranges::mismatch(
        wanted, given,
        [&](const Cells& a, const Cells& b) { return std::ranges::equal(a, b, same); });
    if (at == wanted.end() && other == given.end()) continue;
    const size_t row = at - wanted.begin();
    return fmt::format("output \"{}\" differs at row {}\nexpected, of {}:\n{}actual, of {}:\n{}",
                       scenario.outputs[output].name, row, wanted.size(), excerpt(wanted, row),
                       given.size(), excerpt(given, row));
  }
  if (expected.rejects != actual.rejects) {
    return fmt::format("other rows were rejected: expected {}, actual {}\n",
                       expected.rejects.size(), actual.rejects.size());
  }
  if (expected.late_rows != actual.late_rows) {
    return fmt::format("late rows: expected {}, actual {}\n", expected.late_rows, actual.late_rows);
  }
  return actual.leftovers.empty() ? "" : "state is left after the end:\n" + actual.leftovers;
}

std::string errors(const Outcome& expected, const Outcome& actual) {
  return fmt::format("expected the error: {}\nactual error: {}\n", expected.error, actual.error);
}

}  // namespace

std::string disagreement(const Scenario& scenario, Outcome expected, Outcome actual) {
  if (expected.error.empty() != actual.error.empty()) return errors(expected, actual);
  for (Outcome* outcome : {&expected, &actual}) std::ranges::sort(outcome->rejects);
  // How much of the failing step comes out depends on the order of windows.
  if (!expected.error.empty()) {
    for (Outcome* outcome : {&expected, &actual}) {
      outcome->rejects.clear();
      for (Table& table : outcome->rows) {
        std::erase_if(
            table, [&](const Cells& row) { return row[0].datum().integer >= expected.last_step; });
      }
    }
  }
  for (size_t output = 0; output < expected.rows.size(); ++output) {
    if (!scenario.outputs[output].ordered) align(expected.rows[output], actual.rows[output]);
  }
  return first_mismatch(scenario, expected, actual, close);
}

std::string difference(const Scenario& scenario, const Outcome& expected, const Outcome& actual) {
  if (expected.error != actual.error) return errors(expected, actual);
  if (expected.rejects == actual.rejects && expected.reasons != actual.reasons)
    return "rows were rejected for other reasons\n";
  return first_mismatch(scenario, expected, actual, identical);
}

}  // namespace flowjit::properties
