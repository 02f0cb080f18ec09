#include "hosts/cli/test_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/epoch.h"
#include "base/plain_text.h"
#include "base/unicode.h"
#include "base/value_text.h"
#include "compiler/syntax/text.h"
#include "hosts/cli/row_diff.h"
#include "io/formats/escape.h"
#include "io/inference/json_outline.h"
#include "io/job/typing.h"
#include "io/job/values.h"
#include "io/text.h"
#include "runtime/nested/json_text.h"

namespace flowjit::cli {
namespace {

using Cell = std::optional<std::string>;
using Columns = std::span<const flowjit_column* const>;

constexpr double kFloatTolerance = 1e-9;

std::optional<flowjit_value> cell_value(const Cell& cell, flowjit_type type, const Zone& zone) {
  if (!cell || (type.kind != FLOWJIT_STRING && is_null_word(*cell))) return flowjit_value{};
  if (type.kind != FLOWJIT_BYTES) return job::parse_value(*cell, type, zone);
  static std::set<std::string> decoded;  // Values only borrow their bytes.
  const std::optional<std::string> bytes = from_base64(*cell);
  if (!bytes) return std::nullopt;
  const std::string& kept = *decoded.insert(*bytes).first;
  return flowjit_value{type, {.text = {kept.data(), kept.size()}}};
}

// Digits with a leading zero, or too many for an int, are a code and not a number.
bool is_code(const std::string& text, const Zone& zone) {
  if (text.size() < 2 || text.find_first_not_of("0123456789") != std::string::npos) return false;
  return text[0] == '0' || !job::parse_value(text, {FLOWJIT_INT, 0}, zone);
}

bool is_finer_than_micros(const std::string& cell, const Zone& zone) {
  if (const auto time = read_iso_time(cell, zone)) return time->is_finer_than_micros();
  const auto number = parse_decimal(cell, 9);
  if (!number) return false;
  const EpochNumber epoch{*number, 9};
  return epoch.likely_unit() != 0 ? epoch.is_finer_than_micros() : *number % 1000 != 0;
}

void infer_type(io::Column& column, std::vector<std::string> cells, const Zone& zone) {
  column.has_markers = std::erase_if(cells, is_null_word) > 0;
  column.finer_than_micros =
      std::ranges::any_of(cells, [&](auto& cell) { return is_finer_than_micros(cell, zone); });
  if (cells.empty()) return;
  column.type = kString;
  io::JsonOutline outline;
  if (std::ranges::all_of(cells, [&](auto& cell) {
        return io::is_json_container(cell) && outline.add(cell, zone);
      })) {
    column.type = outline.type();
    column.likely = kString;
    column.keeps_type = true;
    return;
  }
  if (std::ranges::any_of(cells, [&](auto& cell) { return is_code(cell, zone); })) return;
  for (const flowjit_kind kind : {FLOWJIT_BOOL, FLOWJIT_INT, FLOWJIT_FLOAT, FLOWJIT_TIME}) {
    const size_t fitting = std::ranges::count_if(cells, [&](const std::string& cell) {
      return job::parse_value(cell, {kind, 0}, zone.with(Precision::DropsDigits)).has_value();
    });
    if (fitting == cells.size()) {
      column.type = job::base_type({kind, 0});
      column.likely.reset();
      return;
    }
    if (kind >= FLOWJIT_FLOAT && 2 * fitting >= cells.size())
      column.likely = job::base_type({kind, 0});
  }
}

size_t find_column(Columns columns, std::string_view name) {
  auto found = std::ranges::find(columns, name, &flowjit_column::name);
  if (found == columns.end()) {
    found = std::ranges::find(columns, fold_case(name),
                              [](auto* each) { return fold_case(each->name); });
  }
  if (found != columns.end()) return found - columns.begin();
  std::vector<std::string> names;
  for (const flowjit_column* column : columns) names.emplace_back(column->name);
  throw std::runtime_error(
      fmt::format("there is no column `{}` among {}", name, io::joined(names)));
}

bool agree(const Cell& expected, const flowjit_value& actual, flowjit_type type, const Zone& zone) {
  const std::optional<flowjit_value> value = cell_value(expected, type, zone);
  if (!value || value->type.kind != actual.type.kind) return false;
  if (job::value_text(*value, zone) == job::value_text(actual, zone)) return true;
  if (actual.type.kind != FLOWJIT_FLOAT) return false;
  const double size = std::max(std::abs(value->as.real), std::abs(actual.as.real));
  return std::isfinite(size) && std::abs(value->as.real - actual.as.real) <= kFloatTolerance * size;
}

// A null is blank, so an empty string needs its quotes.
std::string shown(const flowjit_value& value, const Zone& zone) {
  const std::string text = job::value_text(value, zone);
  const bool needs_quotes =
      value.type.kind == FLOWJIT_STRING && (text.empty() || trim(text) != text);
  return needs_quotes ? '"' + text + '"' : text;
}

}  // namespace

std::vector<io::Column> infer_columns(const std::vector<const TestTable*>& tables,
                                      const Zone& zone) {
  std::vector<io::Column> columns;
  std::vector<std::vector<std::string>> cells;
  const auto index_of = [&](const std::string& name) {
    const size_t index = std::ranges::find(columns, name, &io::Column::name) - columns.begin();
    if (index == columns.size()) columns.push_back({.name = name});
    cells.resize(columns.size());
    return index;
  };
  for (const TestTable* table : tables) {
    for (size_t place = 0; place < table->header.size(); ++place) {
      const size_t index = index_of(table->header[place]);
      for (const auto& row : table->rows) {
        if (row[place]) cells[index].push_back(*row[place]);
      }
    }
  }
  for (size_t index = 0; index < columns.size(); ++index) {
    infer_type(columns[index], std::move(cells[index]), zone);
  }
  return columns;
}

std::vector<flowjit_value> table_values(const TestTable& table, const flowjit_input& input,
                                        const Zone& zone) {
  const Columns columns(input.columns, input.column_count);
  std::vector<flowjit_value> values(table.rows.size() * columns.size());
  for (size_t place = 0; place < table.header.size(); ++place) {
    const size_t index = find_column(columns, table.header[place]);
    for (size_t row = 0; row < table.rows.size(); ++row) {
      const Cell& cell = table.rows[row][place];
      const auto value = cell_value(cell, columns[index]->type, zone);
      if (!value) {
        throw std::runtime_error(fmt::format("row {}, column `{}`: {} is not of the type {}",
                                             row + 1, table.header[place], io::in_quotes(*cell),
                                             job::type_text(columns[index]->type)));
      }
      values[row * columns.size() + index] = *value;
    }
  }
  return values;
}

std::string compare_rows(const TestStep& expected, const flowjit_output& output,
                         const std::vector<Rows>& actual, const Zone& zone) {
  const Columns columns(output.columns, output.column_count);
  RowComparison rows{.header = expected.table.header, .any_order = expected.any_order};
  if (rows.header.empty()) {
    for (const flowjit_column* column : columns) rows.header.emplace_back(column->name);
  }
  std::vector<size_t> compared;
  compared.reserve(rows.header.size());
  for (const std::string& name : rows.header) compared.push_back(find_column(columns, name));

  for (const auto& cells : expected.table.rows) {
    TextRow& row = rows.expected.emplace_back();
    for (size_t place = 0; place < cells.size(); ++place) {
      const auto value = cell_value(cells[place], columns[compared[place]]->type, zone);
      row.push_back(value ? shown(*value, zone) : *cells[place]);
    }
  }
  std::vector<flowjit_value> values;
  for (const Rows& batch : actual) {
    for (size_t index = 0; index < batch.size(); ++index) {
      TextRow& row = rows.actual.emplace_back();
      for (const size_t column : compared) {
        row.push_back(shown(values.emplace_back(batch.value(index, column)), zone));
      }
    }
  }
  rows.matches = [&](size_t left, size_t right) {
    for (size_t place = 0; place < compared.size(); ++place) {
      if (!agree(expected.table.rows[left][place], values[right * compared.size() + place],
                 columns[compared[place]]->type, zone)) {
        return false;
      }
    }
    return true;
  };
  return diff_rows(rows);
}

}  // namespace flowjit::cli
