#include "flowjit/frames.h"

#include <gtest/gtest.h>

#include <array>

#include "tests/api/results.h"

namespace flowjit::testing {
namespace {

struct Reading {
  Timestamp ts;
  int64_t x;
};
constexpr Fields kReading{Field{"ts", &Reading::ts}, Field{"x", &Reading::x}};

// A batch of one column, with the given format and Arrow extension.
struct OneColumn {
  OneColumn(const char* format, const void* values, int64_t rows, std::string_view extension = {})
      : buffers{nullptr, values} {
    const auto put = [&](size_t size) {
      const auto number = static_cast<int32_t>(size);
      metadata.append(reinterpret_cast<const char*>(&number), sizeof number);
    };
    put(extension.empty() ? 0 : 1);
    for (const std::string_view text : {std::string_view("ARROW:extension:name"), extension}) {
      put(text.size());
      metadata += text;
    }
    field = {.format = format, .name = "x", .metadata = metadata.data()};
    schema = {.format = "+s", .n_children = 1, .children = &fields, .release = [](ArrowSchema*) {}};
    column = {.length = rows, .n_buffers = 2, .buffers = buffers.data()};
    batch = {.length = rows,
             .n_buffers = 1,
             .n_children = 1,
             .buffers = buffers.data(),
             .children = &columns,
             .release = [](ArrowArray*) {}};
  }

  Lines run(const std::string& query, const Options& options) const {
    Instance instance(Program(query, options));
    instance.push(schema, batch);
    instance.finish();
    return pull_all(instance);
  }
  Lines run(const std::string& query) const { return run(query, Options().schema(schema)); }

  std::string metadata;
  std::array<const void*, 2> buffers;
  ArrowSchema field{};
  ArrowSchema* fields = &field;
  ArrowSchema schema{};
  ArrowArray column{};
  ArrowArray* columns = &column;
  ArrowArray batch{};
};

TEST(ArrowImport, AnExtensionIsNotItsStorage) {
  constexpr std::array<int8_t, 3> kBytes{2, 0, 1};
  const OneColumn flags("c", kBytes.data(), 3, "arrow.bool8");
  EXPECT_EQ(flags.run("select y = string(x)"), (Lines{"true", "false", "true"}));
  constexpr int64_t kMonth = 648;
  const OneColumn periods("l", &kMonth, 1, "pandas.period");
  EXPECT_FAILS(periods.run("where x > 0"), FLOWJIT_WRONG_QUERY, "extension pandas.period");
  EXPECT_EQ(periods.run("window global count()"), Lines{"1"});
}

TEST(ArrowImport, OnlyADeclaredFloatRoundsAnInt) {
  constexpr std::array<int64_t, 2> kInts{int64_t{1} << 53, (int64_t{1} << 53) + 1};
  const OneColumn ints("l", kInts.data(), 2);
  const std::string query = "window global count_distinct(x)";
  EXPECT_FAILS(ints.run(query, Options().column("x", {FLOWJIT_FLOAT, 0})), FLOWJIT_BAD_DATA,
               "row 2: column x: 9007199254740993 does not fit float");
  EXPECT_EQ(ints.run("input rows(x: float) " + query), Lines{"1"});
}

TEST(ArrowImport, NumbersAreNotOrderedAsTextForWantOfAType) {
  constexpr std::array<int64_t, 2> kInts{9, 10};
  const OneColumn ints("l", kInts.data(), 2);
  EXPECT_FAILS(ints.run("window global max(x)", Options().column("x", {FLOWJIT_NULL, 0})),
               FLOWJIT_MISUSE, "declare the type with `input`");
}

TEST(BadRows, APushEndsAtOneAndTheRunGoesOn) {
  for (const int64_t interprets : {0, 1}) {
    Options options;
    options.schema(kReading).set(FLOWJIT_SURVIVE_BAD_ROWS).set(FLOWJIT_INTERPRET, interprets);
    Instance instance(Program("time ts | rolling all s = sum(x) | select s", options));
    const std::vector<Reading> rows{{at(5), 1}, {at(4), 10}, {at(6), 100}};
    EXPECT_FAILS(instance.push(kReading, rows), FLOWJIT_ROW_REFUSED,
                 "with Options::set(FLOWJIT_SORT_INPUTS)");
    EXPECT_EQ(instance.stats().inputs[0]->rows, 2U);
    EXPECT_EQ(instance.pull_reject()->label, 2);
    instance.push(kReading, std::span(rows).last(1));
    EXPECT_EQ(pull_all(instance), (Lines{"1", "101"}));
  }
}

TEST(Hints, NameWhatTheHostCanDo) {
  EXPECT_FAILS(Program("param n: int limit n"), FLOWJIT_WRONG_QUERY,
               R"(Options::param("n", VALUE))");
  Options options;
  options.schema(kReading).set(FLOWJIT_HOST_WATERMARK);
  Instance instance(Program("time ts | rolling all sum(x)", options), options);
  instance.advance_watermark(at(5));
  EXPECT_FAILS(instance.push_row(at(4), 1), FLOWJIT_BAD_DATA, "advance the watermark only once");
}

TEST(Frames, RowNumbersStandForTheColumnsThatOnlyPass) {
  Options options;
  options.schema(kReading).column(FLOWJIT_ROW_NUMBER, {FLOWJIT_INT, 0}).set(FLOWJIT_FOLLOW_COLUMNS);
  const Program program("sort by x | let y = x * 2", options);
  const flowjit_provenance& found = *flowjit_describe_provenance(program.handle(), 0);
  ASSERT_EQ(found.passage_count, 2U);
  EXPECT_STREQ(found.passages[1]->name, "x");
  EXPECT_TRUE(found.passages[1]->is_left_out);
  EXPECT_FALSE(found.routes[0]->is_prompt);
  EXPECT_FALSE(flowjit_describe_uses(program.handle(), 0)->columns[0]->is_read);
  EXPECT_TRUE(flowjit_describe_uses(program.handle(), 0)->columns[1]->is_ordered);

  Instance instance(program);
  for (const int64_t x : {7, 3}) instance.push_row(std::nullopt, x, std::nullopt);
  instance.finish();
  EXPECT_EQ(pull_all(instance), (Lines{"6,1", "14,0"}));
}

TEST(Frames, ASnapshotKnowsTheDefaultZone) {
  const auto in_zone = [](const char* zone) {
    Options options;
    flowjit_options_set_default_zone(options.schema(kReading).handle(), zone);
    return Instance(Program("time ts | window tumble 1d count()", options));
  };
  EXPECT_FAILS(in_zone("UTC").restore(in_zone("Asia/Tokyo").snapshot()), FLOWJIT_BAD_SNAPSHOT,
               "Asia/Tokyo");
}

}  // namespace
}  // namespace flowjit::testing
