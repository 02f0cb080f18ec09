#include "tests/bench/data.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <random>
#include <stdexcept>

namespace bench {
namespace {

constexpr int64_t kStart = 1'704'067'200 * kSecond;  // 2024-01-01
constexpr int64_t kAds = 1000;

Column times(size_t rows, int64_t spacing) {
  Column column{"ts", "tsu:UTC", std::vector<int64_t>(rows)};
  for (size_t row = 0; row < rows; ++row) column.ints[row] = kStart + row * spacing;
  return column;
}

Column random_ints(std::string name, size_t rows, int64_t limit, std::mt19937_64& random) {
  Column column{std::move(name), "l", std::vector<int64_t>(rows)};
  for (int64_t& value : column.ints) value = random() % limit;
  return column;
}

void write_file(const std::string& path, const auto& values) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

template <typename Struct>
void release(Struct* borrowed) {
  borrowed->release = nullptr;
}

}  // namespace

const Column& Table::operator[](std::string_view column) const {
  return *std::ranges::find(columns, column, &Column::name);
}

void Table::shift_times(int64_t micros) {
  for (int64_t& time : columns[0].ints) time += micros;
}

void Table::dump(const std::string& folder) const {
  for (const Column& column : columns) {
    const std::string path = folder + "/" + name + "." + column.name;
    column.format == "g" ? write_file(path, column.floats) : write_file(path, column.ints);
    if (column.format == "U") write_file(path + ".text", column.text);
  }
}

Table load(const std::string& folder, std::string name, const std::vector<std::string>& columns) {
  Table table{std::move(name)};
  const std::string prefix = folder + "/" + table.name + ".";
  for (const std::string& column : columns) {
    std::ifstream file(prefix + column, std::ios::binary | std::ios::ate);
    if (!file) throw std::runtime_error("run.py has not yet written " + prefix + column);
    table.rows = static_cast<size_t>(file.tellg()) / sizeof(int64_t);
    std::vector<int64_t> values(table.rows);
    file.seekg(0).read(reinterpret_cast<char*>(values.data()), table.rows * sizeof(int64_t));
    table.columns.push_back({column, table.columns.empty() ? "tsu:UTC" : "l", std::move(values)});
  }
  return table;
}

Table make_events(std::string name, size_t rows, int64_t keys, int64_t spacing) {
  std::mt19937_64 random(keys + spacing);
  Table table{std::move(name), rows};
  table.columns.push_back(times(rows, spacing));
  table.columns.push_back(random_ints("key", rows, keys, random));
  table.columns.push_back({.name = "value", .format = "g", .floats = std::vector<double>(rows)});
  for (double& value : table.columns[2].floats)
    value = static_cast<double>(random() % 10'000) / 100;
  return table;
}

void disorder(Column& times) {
  std::mt19937_64 random(1);
  for (int64_t& time : times.ints) {
    if (random() % 20 == 0) time -= random() % kSecond;
  }
}

void add_nulls(Column& floats) {
  std::mt19937_64 random(2);
  floats.validity.resize(floats.floats.size() / 8 + 1);
  for (size_t row = 0; row < floats.floats.size(); ++row) {
    if (random() % 20 != 0) floats.validity[row / 8] |= 1 << row % 8;
  }
}

Table make_ad_events(size_t rows) {
  constexpr std::array kTypes{"view", "click", "purchase"};
  std::mt19937_64 random(3);
  Table table{"ad_events", rows};
  table.columns.push_back(times(rows, kRowSpacing));
  table.columns.push_back(random_ints("ad_id", rows, kAds, random));
  Column& types = table.columns.emplace_back(Column{"event_type", "U", {0}});
  for (size_t row = 0; row < rows; ++row) {
    types.text += kTypes[random() % kTypes.size()];
    types.ints.push_back(std::ssize(types.text));
  }
  return table;
}

Table make_ads() {
  Table table{"ads", kAds, {{"ad_id", "l"}, {"campaign_id", "l"}}};
  for (int64_t ad = 0; ad < kAds; ++ad) {
    table.columns[0].ints.push_back(ad);
    table.columns[1].ints.push_back(ad / 10);
  }
  return table;
}

ArrowView::ArrowView(const Table& table) : table_(table), children_(table.columns.size()) {
  for (size_t i = 0; i < children_.size(); ++i) {
    const Column& column = table.columns[i];
    Child& child = children_[i];
    child.schema = {.format = column.format.c_str(),
                    .name = column.name.c_str(),
                    .flags = ARROW_FLAG_NULLABLE,
                    .release = release};
    child.array = {.null_count = column.validity.empty() ? 0 : -1,
                   .n_buffers = column.format == "U" ? 3 : 2,
                   .buffers = child.buffers,
                   .release = release};
    child_schemas_.push_back(&child.schema);
    child_arrays_.push_back(&child.array);
  }
  schema_ = {.format = "+s",
             .name = "",
             .n_children = std::ssize(children_),
             .children = child_schemas_.data(),
             .release = release};
  array_ = {.n_buffers = 1,
            .n_children = std::ssize(children_),
            .buffers = &no_validity_,
            .children = child_arrays_.data(),
            .release = release};
}

const ArrowArray& ArrowView::slice(size_t begin, size_t end) {
  array_.length = static_cast<int64_t>(end - begin);
  for (size_t i = 0; i < children_.size(); ++i) {
    const Column& column = table_.columns[i];
    Child& child = children_[i];
    child.array.length = array_.length;
    child.buffers[0] = column.validity.empty() ? nullptr : &column.validity[begin / 8];
    child.buffers[1] = column.format == "g" ? static_cast<const void*>(&column.floats[begin])
                                            : &column.ints[begin];
    child.buffers[2] = column.text.data();
  }
  return array_;
}

}  // namespace bench
