// A run that moves to wider types part way goes on as one that had them from the start.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "compiler/check/query.h"
#include "compiler/interpret/interpreter.h"
#include "compiler/optimize/optimize.h"
#include "tests/interpret/widening_queries.h"

namespace flowjit::interpret {
namespace {

using namespace widening;

Schema schema_of(Widths wide) {
  return {{{"ts", kTime, "", wide[kInNanos]},
           {"k", wide[kKeyIsText] ? kString : kInt},
           {"x", wide[kXIsFloat] ? kFloat : kInt},
           {"f", wide[kFIsText] ? kString : kFloat},
           {"blank", wide[kBlankIsInt] ? kInt : Type{}},
           {"n", kInt}}};
}

class Job final : public Effects {
 public:
  Job(const std::string& text, Widths wide) {
    const Query query = parse_query({.file_name = "test", .text = text});
    CheckOptions options;
    options.schemas.assign(query.inputs.size(), schema_of(wide));
    CheckedQuery checked = check_query(with_precision_of_inputs(query, options), options);
    if (!checked.plan) throw std::invalid_argument(checked.diagnostics.at(0).message);
    optimize::prune_columns(*checked.plan);
    plan_ = std::make_shared<const plan::Plan>(std::move(*checked.plan));
    std::vector<Type> types;
    for (const plan::Column& column : plan_->outputs[0].columns) types.push_back(column.type);
    output_.emplace(types, [this, types](const OwnedBatch& batch) { note(types, batch); });
    engine = prepare(plan_)->start(*this);
  }

  // Rows before `widened_at` fit the narrow types. The others have fractions where they can.
  void push(int64_t begin, int64_t end, int64_t widened_at, int64_t start = kStart) {
    const Precision precision = plan_->zone.precision();
    for (int64_t row = begin; row < end; ++row) {
      std::mt19937 random(row);
      const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
      const bool is_wide = row >= widened_at;
      const int64_t second = start + row - below(5);
      const int64_t finer = below(2) * (is_wide && precision.is_nanos() ? -1 : 0);
      const std::string key = std::to_string(4 * below(4));
      const double x = static_cast<double>(below(6)) + (below(4) == 0 && is_wide ? 0.5 : 0);
      const std::string f = fmt::format("{}.5", below(12));
      const size_t input = below(plan_->inputs.size());

      std::vector<Type> types;
      for (const auto& column : plan_->inputs[input].columns) {
        types.push_back(plan_->columns[column.column].type);
      }
      const std::vector values{
          Datum::of_int(second * precision.second() + finer),
          types[1] == kInt ? Datum::of_int(std::stoi(key)) : Datum::of_text(key),
          types[2] == kInt ? Datum::of_int(static_cast<int64_t>(x)) : Datum::of_float(x),
          types[3] == kFloat ? Datum::of_float(std::stod(f)) : Datum::of_text(f),
          is_wide && types[4] == kInt ? Datum::of_int(row) : Datum(),
          below(9) == 0 ? Datum() : Datum::of_int(below(6))};
      engine->advance_clock((kStart + row) * precision.second());
      BatchBuilder builder(types, [&](const OwnedBatch& batch) {
        engine->push(input, {.rows = 1, .columns = batch.columns.data(), .first_label = row}, 0, 1);
      });
      builder.append(values);
      builder.flush();
      output_->flush();
      log += fmt::format("after row {}\n", row);
    }
  }

  std::string finish() {
    for (size_t input = 0; input < plan_->inputs.size(); ++input) engine->finish(input);
    output_->flush();
    return log;
  }

  std::string log;
  size_t results = 0;

 private:
  BatchBuilder& output(size_t /*index*/) override { return *output_; }
  void bad_row(Origin origin, Span /*span*/, const std::string& cause) override {
    log += fmt::format("bad {}: {}\n", origin.bits, cause);
  }
  void late_row(StageId /*stage*/, Origin origin, int64_t time, int64_t watermark) override {
    log += fmt::format("late {}: {} {}\n", origin.bits, time, watermark);
  }
  bool tracing() const override { return false; }
  void trace(StageId /*stage*/, std::string_view /*key*/, std::string_view /*event*/) override {}

  void note(const std::vector<Type>& types, const OwnedBatch& batch) {
    for (size_t row = 0; row < batch.rows; ++row, ++results) {
      for (size_t i = 0; i < types.size(); ++i) {
        log += to_text(types[i], batch.columns[i].at(types[i], row), plan_->zone) + ",";
      }
      log += "\n";
    }
  }

  std::shared_ptr<const plan::Plan> plan_;
  std::optional<BatchBuilder> output_;

 public:
  std::unique_ptr<Engine> engine;  // Last, since it reads the plan while it lives.
};

TEST(Widening, GivesTheRowsOfARunThatWasWideFromTheStart) {
  std::mt19937 random(1);
  for (const std::string& query : kQueries) {
    SCOPED_TRACE(query);
    for (int turn = 0; turn < 6; ++turn) {
      const Widths wide = turn < 2 ? Widths().set() : Widths(random());
      const Widths narrow = turn < 2 ? Widths() : wide & Widths(random());
      const auto at = static_cast<int64_t>(random() % (kRows / 2));
      Job whole(query, wide);
      whole.push(0, at, at);
      whole.log.clear();
      whole.push(at, kRows, at);

      Job after(query, wide);
      {
        Job before(query, narrow);
        before.push(0, at, at);
        after.engine->continue_from(*before.engine);
      }
      after.push(at, kRows, at);
      EXPECT_EQ(after.finish(), whole.finish()) << narrow << " to " << wide << " at row " << at;
      EXPECT_GT(after.results, 0U);
    }
  }
}

void expect_refusal(const std::string& query, Widths before, const std::string& other, Widths after,
                    const std::string& words, int64_t start = kStart) {
  Job refused(query, before);
  Job undisturbed(query, before);
  for (Job* job : {&refused, &undisturbed}) job->push(0, 20, kRows, start);
  try {
    Job(other, after).engine->continue_from(*refused.engine);
    ADD_FAILURE() << "not refused: " << words;
  } catch (const SnapshotError& error) {
    EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
  }
  for (Job* job : {&refused, &undisturbed}) job->push(20, kRows, kRows, start);
  EXPECT_EQ(refused.finish(), undisturbed.finish());
}

TEST(Widening, IsRefusedAndTheOldRunGoesOn) {
  const std::string query = kKeyed + "window tumble 1h sum(x)";
  const Widths nanos = Widths().set(kInNanos);
  const Widths floats = Widths().set(kXIsFloat);
  expect_refusal(query, {}, query, nanos, "does not fit in nanoseconds", 10 * kStart);
  expect_refusal(query, nanos, query, {}, "cannot become microseconds");
  expect_refusal(query, floats, query, {}, "float cannot become int");
  expect_refusal(query, {}, kKeyed + "rolling 1h sum(x)", {}, "other stages");
  expect_refusal(query, {}, kKeyed + "window global sum(x)", {}, "other stages");
  const std::string vast = kTimed + "key by big = x + 4611686018427387904 | rolling 2 count()";
  expect_refusal(vast, {}, vast, floats, "two keys");
}

}  // namespace
}  // namespace flowjit::interpret
