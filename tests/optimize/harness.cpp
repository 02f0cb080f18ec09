#include "tests/optimize/harness.h"

#include <fmt/format.h>

#include <deque>
#include <random>

#include "compiler/check/query.h"
#include "compiler/interpret/interpreter.h"

namespace flowjit::optimize {
namespace {

std::vector<Type> types_of(const std::vector<plan::Column>& columns) {
  std::vector<Type> types(columns.size());
  for (size_t i = 0; i < types.size(); ++i) types[i] = columns[i].type;
  return types;
}

class Log final : public Effects {
 public:
  explicit Log(const plan::Plan& plan) {
    for (const plan::Output& output : plan.outputs) {
      const std::vector<Type> types = types_of(output.columns);
      outputs_.emplace_back(types, [this, types](const OwnedBatch& batch) { add(types, batch); });
    }
  }

  BatchBuilder& output(size_t index) override { return outputs_[index]; }
  void bad_row(Origin origin, Span /*span*/, const std::string& cause) override {
    text += fmt::format("bad {}: {}\n", origin.bits, cause);
  }
  void late_row(StageId stage, Origin origin, int64_t time, int64_t watermark) override {
    text += fmt::format("late {} in {}: {} {}\n", origin.bits, stage, time, watermark);
  }
  bool tracing() const override { return false; }
  void trace(StageId /*stage*/, std::string_view /*key*/, std::string_view /*event*/) override {}

  void flush() {
    for (BatchBuilder& output : outputs_) output.flush();
  }

  std::string text;

 private:
  void add(const std::vector<Type>& types, const OwnedBatch& batch) {
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t i = 0; i < types.size(); ++i) {
        text += to_text(types[i], batch.columns[i].at(types[i], row), Zone()) + ",";
      }
      text += "\n";
    }
  }

  std::deque<BatchBuilder> outputs_;
};

Datum value_of(const std::string& column, int64_t row, std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  if (column == "ts") return Datum::of_int((row - below(4)) * 1'000'000);
  if (below(12) == 0) return {};
  if (column == "k") return Datum::of_int(below(4));
  if (column == "f") return Datum::of_float(static_cast<double>(below(9) - 4) / 2);
  if (column == "s") return Datum::of_text(std::array{"1", "22", "-3", "Ab"}[below(4)]);
  return Datum::of_int(column == "x" && below(12) == 0 ? int64_t{1} << 40 : below(7) - 2);
}

void push_row(Engine& engine, const plan::Plan& plan, size_t input, int64_t row) {
  std::mt19937 random(row * 3 + input);
  std::vector<Type> types;
  std::vector<Datum> values;
  for (const plan::InputColumn& column : plan.inputs[input].columns) {
    types.push_back(plan.columns[column.column].type);
    values.push_back(value_of(column.name, row, random));
  }
  BatchBuilder builder(types, [&](const OwnedBatch& batch) {
    engine.push(input, {.rows = 1, .columns = batch.columns.data(), .first_label = row}, 0, 1);
  });
  builder.append(values);
  builder.flush();
}

}  // namespace

plan::Plan plan_of(const std::string& query) {
  const Query parsed =
      parse_query({.file_name = "test", .text = "table t(k: int, v: int)\n" + query});
  const Schema stream{{{"ts", kTime}, {"k", kInt}, {"x", kInt}, {"f", kFloat}, {"s", kString}}};
  const Schema table{{{"k", kInt}, {"v", kInt}}};
  CheckOptions options;
  for (const QueryInput& input : parsed.inputs) {
    options.schemas.emplace_back(input.is_table ? table : stream);
  }
  CheckedQuery checked = check_query(parsed, options);
  if (!checked.plan)
    throw std::invalid_argument(checked.diagnostics.at(0).message + " in " + query);
  return std::move(*checked.plan);
}

std::string behaviour(const plan::Plan& plan) {
  const auto executable = interpret::prepare(std::make_shared<const plan::Plan>(plan));
  Log log(plan);
  const auto engine = executable->start(log);
  try {
    for (int64_t row = 0; row < 6; ++row) push_row(*engine, plan, 0, row);
    engine->finish(0);
    for (int64_t row = 0; row < 40; ++row) {
      for (size_t input = 1; input < plan.inputs.size(); ++input)
        push_row(*engine, plan, input, row);
      log.flush();
    }
    for (size_t input = 1; input < plan.inputs.size(); ++input) engine->finish(input);
  } catch (const RunError& error) {
    log.text += fmt::format("stopped: {}\n", error.what());
  }
  log.flush();
  return log.text;
}

}  // namespace flowjit::optimize
