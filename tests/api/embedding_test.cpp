#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>

#include <fstream>

#include "tests/api/results.h"

namespace flowjit::testing {
namespace {

using namespace std::chrono_literals;

constexpr const char* kDoubling = "input rows(x: int) select y = x * 2";

TEST(Embedding, NestedValuesAreJsonOrArrow) {
  flowjit_type items{};
  ASSERT_EQ(flowjit_parse_type("list({sku: string, qty: int})", &items, nullptr), FLOWJIT_OK);
  EXPECT_EQ(flowjit_parse_type("list(", &items, nullptr), FLOWJIT_WRONG_QUERY);
  Options options;
  options.column("items", items).column("raw", {FLOWJIT_BYTES, 0}).set(FLOWJIT_KEEP_REJECTS);
  options.function("wrap", [](const Json& value) { return Json{"[" + value.text + "]"}; });
  const Program first("select items, raw, wrapped = wrap(items[-1])", options);
  Instance instance(first, options);
  instance.push_row(Json{R"([{"qty": "many"}])"}, Bytes{});
  instance.push_row(Json{R"([{"sku": "a", "qty": 2}, null, {"sku": "b", "qty": 3}])"},
                    Bytes{"\xff"});
  const Rows rows = instance.pull().value();
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows.get<Json>(0, "items").text, R"([{"sku":"a","qty":2},null,{"sku":"b","qty":3}])");
  EXPECT_EQ(rows.get<Bytes>(0, "raw").text, "\xff");
  EXPECT_EQ(rows.get<Json>(0, "wrapped").text, R"([{"sku":"b","qty":3}])");

  ArrowSchema schema = first.output_schema(0);
  EXPECT_STREQ(schema.children[0]->format, "+L");
  Instance second(
      Program("unnest items select n = items.qty + wrapped[1].qty", Options().schema(schema)));
  second.push(schema, rows.arrow());
  EXPECT_EQ(pull_all(second), (Lines{"5.000000", "", "6.000000"}));
  schema.release(&schema);
}

TEST(Embedding, EveryTypeGoesInAndComesOut) {
  struct Row {
    bool flag;
    std::optional<int32_t> count;
    float ratio;
    Decimal<2> price;
    std::string name;
    Timestamp ts;
    std::chrono::seconds wait;
  };
  constexpr Fields fields{Field{"flag", &Row::flag},   Field{"count", &Row::count},
                          Field{"ratio", &Row::ratio}, Field{"price", &Row::price},
                          Field{"name", &Row::name},   Field{"ts", &Row::ts},
                          Field{"wait", &Row::wait}};
  Instance instance(Program("where true", Options().schema(fields)));
  const std::vector<Row> many(1000, {true, 7, 0.5F, {-199}, "tea", at(5), 3s});
  instance.push(fields, many);
  EXPECT_EQ(pull_all(instance), Lines(1000, "1,7,0.500000,-199,tea,5,3000000"));

  instance.push_row(false, std::nullopt, 2.0, Decimal<2>{250}, "", at(6), 1ms);
  instance.push_row(true, 1, 2, 0.1, std::nullopt, "1970-01-01T00:00:07Z", 2);  // Converted.
  const Rows rows = *instance.pull();
  EXPECT_FALSE(rows.get<bool>(0, "flag"));
  EXPECT_EQ(rows.get<std::optional<int64_t>>(0, "count"), std::nullopt);
  EXPECT_EQ(rows.get<Timestamp>(1, "ts"), at(7));
  EXPECT_EQ(rows.get<Duration>(1, "wait"), 2s);
  EXPECT_TRUE(rows.get<Decimal<2>>(1, "price").digits == 10);
  EXPECT_THROW(rows.get<int64_t>(0, "count"), std::invalid_argument);
  EXPECT_THROW(rows.get<double>(0, "name"), std::invalid_argument);
  EXPECT_THROW(rows.value(2, 0), std::out_of_range);
}

TEST(Embedding, AWrongQueryGivesItsSpan) {
  const Query query("input rows(amount: int)\nwhere amuont > 0", Options().file_name("q.flow"));
  const Error report = query.check(Options().column("amount", {FLOWJIT_INT}));
  ASSERT_EQ(report.status(), FLOWJIT_WRONG_QUERY);
  const flowjit_diagnostic& diagnostic = *report.diagnostics()[0];
  EXPECT_STREQ(diagnostic.file, "q.flow");
  EXPECT_EQ(std::tuple(diagnostic.line, diagnostic.column, diagnostic.end - diagnostic.begin),
            std::tuple(2U, 7U, 6U));
  EXPECT_EQ(query.check().status(), FLOWJIT_OK);  // The data may yet have such a column.
  EXPECT_FAILS(Program{query}, FLOWJIT_WRONG_QUERY, "amuont");
}

TEST(Embedding, DescribesItsInputsAndOutputs) {
  const Program program(
      "input rows(ts: time, shop: string, note: string)\n"
      "time ts | key by shop | window tumble 1m late into tardy count()",
      Options().output(""));
  const flowjit_input& input = *program.inputs()[0];
  EXPECT_TRUE(input.has_event_time && input.columns[1]->is_used);
  EXPECT_FALSE(input.columns[2]->is_used || program.info().reads_clock);
  EXPECT_TRUE(program.outputs()[0]->columns[0]->is_key);
  EXPECT_FALSE(program.outputs()[0]->columns[1]->is_key);

  const Program untimed("input rows(x: int) window tumble 1m count()");
  EXPECT_TRUE(untimed.info().reads_clock && untimed.info().uses_arrival_time);
  EXPECT_FALSE(Program("input rows(x: int) rolling 2 sum(x)").info().reads_clock);
}

TEST(Embedding, OutputsAreNumberedAsAsked) {
  Instance instance(
      Program("input rows(x: int) from rows where x < 0 into low from rows where x > 0",
              Options().output("low").output("")));
  instance.push_row(-1);
  instance.push_row(1);
  EXPECT_EQ(pull_all(instance, 0), Lines{"-1"});
  EXPECT_EQ(pull_all(instance, 1), Lines{"1"});
}

TEST(Embedding, ImportsParamsAndHostFunctions) {
  const auto state = std::make_shared<std::string>("#");
  {
    Options options;
    options.param("n", "3").set(FLOWJIT_KEEP_REJECTS);
    options.importer([](const std::string&, const std::string& path) {
      return Import{path, "fn next(x: int) = x + 1"};
    });
    options.function("tag", [state](int64_t x) {
      if (x < 0) throw std::runtime_error("no negatives");
      return *state + std::to_string(x);
    });
    Instance instance(
        Program("import \"lib\" param n: int = 1 input rows(x: int) select y = tag(next(x) * n)",
                options),
        options);
    options = {};
    instance.push_row(1);
    instance.push_row(-5);
    instance.push_row(std::nullopt);
    EXPECT_EQ(pull_all(instance), (Lines{"#6", ""}));
    const flowjit_reject* reject = instance.pull_reject();
    ASSERT_NE(reject, nullptr);
    EXPECT_EQ(reject->label, 2);
    EXPECT_STREQ(reject->reason, "tag failed: no negatives");
    EXPECT_EQ(instance.pull_reject(), nullptr);
  }
  EXPECT_EQ(state.use_count(), 1);
}

TEST(Embedding, ABadRowEndsTheRunButKeepsEarlierResults) {
  constexpr struct Row {
    int64_t x;
  } rows[] = {{1}, {INT64_MAX}, {3}};
  Lines lines;
  Instance instance{Program(kDoubling)};
  instance.on_result([&](const Rows& batch) { append(batch, lines); });
  EXPECT_FAILS(instance.push(Fields{Field{"x", &Row::x}}, rows), FLOWJIT_BAD_DATA, "row 2 of rows");
  EXPECT_EQ(lines, Lines{"2"});
  EXPECT_FAILS(instance.push_row(1), FLOWJIT_BAD_DATA, "overflow");
  EXPECT_EQ(instance.stats().outputs[0]->rows, 1U);
}

TEST(Embedding, OneCallDeliversInBoundedPieces) {
  Instance instance(Program("input rows(x: int) key by x | window global count()"));
  for (int key = 0; key < 20'000; ++key) instance.push_row(key);
  std::vector<size_t> sizes;
  instance.on_result([&](const Rows& rows) { sizes.push_back(rows.size()); });
  instance.finish();
  EXPECT_EQ(sizes, (std::vector<size_t>{8192, 8192, 3616}));
}

TEST(Embedding, TheMemoryLimitNamesTheStage) {
  Instance instance(Program("input rows(x: int) key by x | window global count()"),
                    Options().set(FLOWJIT_MEMORY_LIMIT, 200'000));
  EXPECT_FAILS(for (int key = 0; key < 100'000; ++key) instance.push_row(key),
               FLOWJIT_OUT_OF_MEMORY, "`window global count()` holds");
}

TEST(Misuse, LeavesTheInstanceAsItWas) {
  Instance instance{Program(kDoubling)};
  EXPECT_FAILS(instance.push_row(1, 2), FLOWJIT_MISUSE, "a row has 2 values");
  EXPECT_FAILS(instance.push_row("one"), FLOWJIT_MISUSE, "column x has the type string");
  EXPECT_FAILS(instance.push_row(at(1)), FLOWJIT_MISUSE, "column x has the type time");
  EXPECT_FAILS(instance.push_row(Inlet{1}, 1), FLOWJIT_MISUSE, "no input 1");
  EXPECT_FAILS(instance.push_row(Inlet{0, 1}, 1), FLOWJIT_MISUSE, "no such partition");
  EXPECT_FAILS(instance.push(ArrowSchema{}, ArrowArray{}), FLOWJIT_MISUSE, "released");
  EXPECT_FAILS(instance.set_partitions(0, 0), FLOWJIT_MISUSE, "only grow");
  EXPECT_FAILS(instance.advance_clock(Timestamp::max()), FLOWJIT_MISUSE, "microseconds");
  instance.push_row(21);
  instance.finish();
  instance.finish();
  EXPECT_FAILS(instance.push_row(1), FLOWJIT_MISUSE, "finished");
  EXPECT_EQ(pull_all(instance), Lines{"42"});
  EXPECT_FALSE(instance.pull(1));
}

TEST(Misuse, BatchesThatDoNotMatchTheirSchema) {
  const Program source("input rows(x: int) select x");
  Instance feeder(source);
  feeder.push_row(4);
  Rows rows = *feeder.pull();
  ArrowSchema schema = source.output_schema();
  ArrowArray& batch = rows.arrow();

  Instance instance{Program(kDoubling)};
  const auto push_with = [&]<typename T>(T& field, std::type_identity_t<T> value) {
    const T before = std::exchange(field, value);
    const std::string failure = failure_of([&] { instance.push(schema, batch); });
    field = before;
    return failure[0] - '0';
  };
  EXPECT_EQ(push_with(batch.length, 2), FLOWJIT_MISUSE);
  EXPECT_EQ(push_with(batch.length, -1), FLOWJIT_MISUSE);
  EXPECT_EQ(push_with(batch.offset, 1), FLOWJIT_MISUSE);
  EXPECT_EQ(push_with(batch.n_children, 0), FLOWJIT_MISUSE);
  EXPECT_EQ(push_with(batch.children, nullptr), FLOWJIT_MISUSE);
  EXPECT_EQ(push_with(batch.children[0]->buffers[1], nullptr), FLOWJIT_MISUSE);
  EXPECT_EQ(push_with(schema.format, "l"), FLOWJIT_MISUSE);
  EXPECT_EQ(push_with(schema.children[0]->name, "z"), FLOWJIT_MISUSE);
  EXPECT_EQ(push_with(schema.children[0]->format, "+l"), FLOWJIT_MISUSE);
  const int64_t label = -1;
  EXPECT_FAILS(instance.push(schema, batch, {}, &label), FLOWJIT_MISUSE, "label");
  instance.push(schema, batch);
  EXPECT_EQ(pull_all(instance), Lines{"8"});
  schema.release(&schema);
}

TEST(Misuse, NullHandles) {
  flowjit_text text{};
  flowjit_program* program = nullptr;
  flowjit_instance* instance = nullptr;
  for (const flowjit_status status : {
           flowjit_parse({nullptr, 1}, nullptr, nullptr, nullptr),
           flowjit_check(nullptr, nullptr, nullptr),
           flowjit_compile(nullptr, nullptr, &program, nullptr),
           flowjit_output_schema(nullptr, 0, nullptr, nullptr),
           flowjit_explain(nullptr, FLOWJIT_LLVM_IR, &text, nullptr),
           flowjit_start(nullptr, nullptr, &instance, nullptr),
           flowjit_set_partitions(nullptr, 0, 2, nullptr),
           flowjit_push(nullptr, 0, 0, nullptr, nullptr, nullptr, nullptr),
           flowjit_push_rows(nullptr, 0, 0, nullptr, 1, 1, nullptr),
           flowjit_finish(nullptr, 0, 0, nullptr),
           flowjit_advance_clock(nullptr, 0, nullptr),
           flowjit_advance_watermark(nullptr, 0, 0, nullptr),
           flowjit_snapshot(nullptr, &text, nullptr),
           flowjit_restore(nullptr, text, nullptr),
       }) {
    EXPECT_EQ(status, FLOWJIT_MISUSE);
  }
  EXPECT_FALSE(flowjit_pull(nullptr, 0, nullptr) || flowjit_pull_reject(nullptr) ||
               flowjit_get_stats(nullptr) || flowjit_query_describe(nullptr) ||
               flowjit_program_describe(nullptr));
  EXPECT_EQ(flowjit_next_deadline(nullptr), FLOWJIT_NEVER);
  EXPECT_EQ(flowjit_input_demand(nullptr, 0, 0), FLOWJIT_FINISHED);

  const Options options;
  flowjit_options_set_schema(options.handle(), nullptr, nullptr);
  EXPECT_FAILS(Query(kDoubling, options), FLOWJIT_MISUSE, "null");
}

TEST(Misuse, AReceiverCannotDriveItsInstance) {
  Instance instance{Program(kDoubling)};
  instance.on_result([&](const Rows&) { instance.push_row(2); });
  EXPECT_FAILS(instance.push_row(1), FLOWJIT_MISUSE, "its own callback");
  EXPECT_FAILS(instance.finish(), FLOWJIT_STOPPED, "receiver");
}

#ifndef __SANITIZE_ADDRESS__  // It holds freed memory back, and looks for leaks itself.
TEST(Embedding, FreeingProgramsLeavesMemoryFlat) {
  const auto resident_after = [](int programs) {
    for (int count = 0; count < programs; ++count) {
      Instance instance(Program("input rows(x: int) select y = x + " + std::to_string(count)));
      instance.push_row(1);
      EXPECT_EQ(pull_all(instance), Lines{std::to_string(count + 1)});
    }
    malloc_trim(0);
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  };
  const long warm = resident_after(20);
  EXPECT_LT(resident_after(1000) - warm, 1 << 20);
}
#endif

}  // namespace
}  // namespace flowjit::testing
