#include "tests/bench/driver.h"

#include <algorithm>
#include <deque>
#include <optional>

namespace bench {
namespace {

constexpr size_t kBatchRows = 65'536;

std::optional<size_t> find_column(const flowjit::Rows& rows, std::string_view name) {
  for (size_t column = 0; column < rows.columns().size(); ++column) {
    if (rows.columns()[column]->name == name) return column;
  }
  return std::nullopt;
}

}  // namespace

flowjit::Program compile(const std::string& query, const Tables& tables) {
  flowjit::Options options;
  for (const Table& table : tables) {
    options.schema(ArrowView(table).schema(), tables.size() == 1 ? "" : table.name);
  }
  return flowjit::Program(query, options);
}

void feed(flowjit::Instance& instance, const Tables& tables) {
  std::deque<ArrowView> views(tables.begin(), tables.end());
  std::vector<size_t> done(tables.size());
  for (bool pushed = true; pushed;) {
    pushed = false;
    for (size_t input = 0; input < tables.size(); ++input) {
      const size_t rows = tables[input].rows;
      const bool must_wait =
          instance.demand({input}) != FLOWJIT_WANTED && done.back() < tables.back().rows;
      if (done[input] == rows || must_wait) continue;
      const size_t begin = std::exchange(done[input], std::min(done[input] + kBatchRows, rows));
      instance.push(views[input].schema(), views[input].slice(begin, done[input]), {input});
      if (done[input] == rows && input + 1 < tables.size()) instance.finish(input);
      pushed = true;
    }
  }
}

void feed_row_by_row(flowjit::Instance& instance, const Tables& tables) {
  const int64_t* times = tables[0]["ts"].ints.data();
  const int64_t* keys = tables[0]["key"].ints.data();
  const double* values = tables[0]["value"].floats.data();
  for (size_t row = 0; row < tables[0].rows; ++row) {
    instance.push_row(flowjit::Timestamp(flowjit::Duration(times[row])), keys[row], values[row]);
  }
}

void weigh(const flowjit::Rows& rows, Digest& digest) {
  const auto key = find_column(rows, "key");
  const auto total = find_column(rows, "total");
  const auto n = find_column(rows, "n");
  for (size_t row = 0; row < rows.size(); ++row) {
    digest.weigh(key ? rows.get<int64_t>(row, *key) : 0,
                 (total ? rows.get<std::optional<double>>(row, *total).value_or(0) : 0) +
                     static_cast<double>(n ? rows.get<int64_t>(row, *n) : 0));
  }
}

}  // namespace bench
