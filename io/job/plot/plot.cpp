#include "io/job/plot/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"
#include "io/job/records.h"
#include "io/job/values.h"

namespace flowjit::job {
namespace {

constexpr size_t kMaxPanels = 6;
constexpr size_t kMaxKeys = 100;
constexpr size_t kMaxPoints = 2048;
constexpr size_t kSlots = 500;

bool is_number(flowjit_kind kind) {
  return kind == FLOWJIT_INT || kind == FLOWJIT_FLOAT || kind == FLOWJIT_DECIMAL ||
         kind == FLOWJIT_DURATION || kind == FLOWJIT_DURATION_NS;
}

// Keeps the lowest and highest point of each slot along x, so that no spike is lost.
void thin(Line& line) {
  std::ranges::stable_sort(line, {}, &Point::x);
  const double start = line.front().x;
  const double width = std::max((line.back().x - start) / kSlots, 1.0);
  const auto slot = [&](Point point) { return std::floor((point.x - start) / width); };
  Line kept;
  for (auto begin = line.begin(); begin != line.end();) {
    const auto end =
        std::find_if(begin, line.end(), [&](Point point) { return slot(point) != slot(*begin); });
    const auto [low, high] = std::ranges::minmax_element(begin, end, {}, &Point::y);
    kept.push_back(*std::min(low, high));
    if (low != high) kept.push_back(*std::max(low, high));
    begin = end;
  }
  line = std::move(kept);
}

std::string line_record(size_t panel, size_t line) {
  return fmt::format("line {} {}", panel, line);
}
std::string key_record(size_t line) { return fmt::format("key {}", line); }

}  // namespace

Plot::Plot(const flowjit_output& output, const Zone& zone, std::string title)
    : chart_{.title = std::move(title), .x_name = "row", .zone = zone.with(kMicros)}, zone_(zone) {
  for (size_t index = 0; index < output.column_count; ++index) {
    const flowjit_column& column = *output.columns[index];
    if (column.is_key) {
      chart_.key_name += fmt::format("{}{}", key_columns_.empty() ? "" : ", ", column.name);
      key_columns_.push_back(index);
    } else if (base_type(column.type) == kTime && !time_column_) {
      time_column_ = index;
      chart_.x_name = column.name;
      chart_.x_is_time = true;
    } else if (is_number(column.type.kind)) {
      number_columns_.push_back(index);
    }
  }
  if (number_columns_.empty()) {
    throw io::UsageError("--plot needs a column of numbers, and the result has none but its keys");
  }
  // What a query works out comes after the columns that it passes on.
  if (number_columns_.size() > kMaxPanels) {
    number_columns_.erase(number_columns_.begin(), number_columns_.end() - kMaxPanels);
  }
  for (const size_t index : number_columns_) chart_.panels.push_back({output.columns[index]->name});
}

bool Plot::suits(const flowjit_output& output) const {
  try {
    const Plot other(output, zone_, {});
    return other.time_column_ == time_column_ && other.key_columns_ == key_columns_ &&
           other.number_columns_ == number_columns_;
  } catch (const io::UsageError&) {
    return false;
  }
}

std::optional<size_t> Plot::line_of(const std::string& key) {
  if (const auto found = lines_.find(key); found != lines_.end()) return found->second;
  if (lines_.size() == kMaxKeys) return std::nullopt;
  chart_.keys.push_back(key);
  for (Panel& panel : chart_.panels) panel.lines.emplace_back();
  return lines_[key] = chart_.keys.size() - 1;
}

void Plot::add(const Rows& rows) {
  for (size_t row = 0; row < rows.size(); ++row) {
    ++rows_;
    std::string key;
    for (const size_t column : key_columns_) {
      const flowjit_value value = rows.value(row, column);
      if (column != key_columns_.front()) key += ", ";
      key += value.type.kind == FLOWJIT_NULL ? "null" : value_text(value, zone_);
    }
    const auto line = line_of(key);
    if (!line) {
      ++chart_.rows_left_out;
      continue;
    }
    const auto x =
        time_column_ ? value_number(rows.value(row, *time_column_)) : static_cast<double>(rows_);
    for (size_t panel = 0; x && panel < number_columns_.size(); ++panel) {
      const auto y = value_number(rows.value(row, number_columns_[panel]));
      Line& points = chart_.panels[panel].lines[*line];
      if (y && std::isfinite(*y)) points.push_back({*x, *y});
      if (points.size() >= kMaxPoints) thin(points);
    }
  }
}

std::string Plot::save() const {
  Records records{{"rows", std::to_string(rows_)},
                  {"left out", std::to_string(chart_.rows_left_out)}};
  for (size_t line = 0; line < chart_.keys.size(); ++line) {
    records[key_record(line)] = chart_.keys[line];
    for (size_t panel = 0; panel < chart_.panels.size(); ++panel) {
      const Line& points = chart_.panels[panel].lines[line];
      records[line_record(panel, line)].assign(reinterpret_cast<const char*>(points.data()),
                                               points.size() * sizeof(Point));
    }
  }
  return encode_records(records);
}

void Plot::restore(std::string_view saved) {
  Records records = decode_records(std::string(saved)).value();
  rows_ = std::stoull(records["rows"]);
  chart_.rows_left_out = std::stoull(records["left out"]);
  for (size_t line = 0; records.contains(key_record(line)); ++line) {
    line_of(records[key_record(line)]);
    for (size_t panel = 0; panel < chart_.panels.size(); ++panel) {
      const std::string& bytes = records[line_record(panel, line)];
      Line& points = chart_.panels[panel].lines.at(line);
      points.resize(bytes.size() / sizeof(Point));
      bytes.copy(reinterpret_cast<char*>(points.data()), points.size() * sizeof(Point));
    }
  }
}

}  // namespace flowjit::job
