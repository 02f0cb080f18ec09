// An instance that is widened part way goes on as one that had the wide types from the start.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/api/results.h"
#include "tests/interpret/widening_queries.h"

namespace flowjit::widening {
namespace {

using testing::Lines;
using testing::pull_all;

Program program_of(const std::string& text, Widths wide, Options options = {}) {
  const Query query(text, options);
  for (const flowjit_input* input : query.inputs()) {
    options.column("ts", {wide[kInNanos] ? FLOWJIT_TIME_NS : FLOWJIT_TIME}, input->name)
        .column("k", {wide[kKeyIsText] ? FLOWJIT_STRING : FLOWJIT_INT}, input->name)
        .column("x", {wide[kXIsFloat] ? FLOWJIT_FLOAT : FLOWJIT_INT}, input->name)
        .column("f", {wide[kFIsText] ? FLOWJIT_STRING : FLOWJIT_FLOAT}, input->name)
        .column("blank", {wide[kBlankIsInt] ? FLOWJIT_INT : FLOWJIT_NULL}, input->name)
        .column("n", {FLOWJIT_INT}, input->name);
  }
  return Program(query, options);
}

struct Job {
  Job(const Program& first, Widths types)
      : program(first),
        wide(types),
        instance(first, Options().manual_clock().set(FLOWJIT_KEEP_REJECTS)) {}

  void widen(const Program& wider, Widths types) {
    instance.widen(wider);
    program = wider;
    wide = types;
  }

  // Rows that are not `fine` fit the narrow types. The others have fractions where they can.
  void push(int64_t begin, int64_t end, bool fine) {
    for (int64_t row = begin; row < end; ++row) {
      std::mt19937 random(row);
      const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
      const NanoTimestamp second = testing::at(kStart + row - below(5));
      const std::chrono::nanoseconds finer(below(2) * (fine && program.info().counts_nanoseconds));
      const int64_t key = 4 * below(4);
      const int64_t x = below(6);
      const double half = below(4) == 0 && fine ? 0.5 : 0;
      const double f = static_cast<double>(below(12)) + 0.5;
      const size_t input = below(static_cast<int>(program.inputs().size()));
      const std::array texts{std::to_string(key), fmt::format("{}", f)};
      const auto value = [](const auto& each) { return wrapper::to_value(each, true); };
      const std::array values{value(second - finer),
                              wide[kKeyIsText] ? value(texts[0]) : value(key),
                              wide[kXIsFloat] ? value(static_cast<double>(x) + half) : value(x),
                              wide[kFIsText] ? value(texts[1]) : value(f),
                              fine && wide[kBlankIsInt] ? value(row) : flowjit_value{},
                              below(9) == 0 ? flowjit_value{} : value(below(6))};
      instance.advance_clock(testing::at(kStart + row));
      wrapper::call(flowjit_push_rows, instance.handle(), input, size_t{0}, values.data(),
                    values.size(), size_t{1});
      take_results();
      log.push_back(fmt::format("after row {}", row));
    }
  }

  void take_results() {
    for (const std::string& line : pull_all(instance)) log.push_back(line);
    while (const flowjit_reject* reject = instance.pull_reject())
      log.push_back(fmt::format("bad {} of {}", reject->label, reject->input));
  }

  Lines finish() {
    instance.finish();
    take_results();
    return log;
  }

  Program program;
  Widths wide;
  Instance instance;
  Lines log;
};

TEST(Widen, GivesTheRowsOfARunThatWasWideFromTheStart) {
  std::mt19937 random(1);
  for (const std::string& query : kQueries) {
    SCOPED_TRACE(query);
    // The greatest float need not be the greatest text.
    const Widths wide = Widths().set().set(kFIsText, query.find("max(f)") == std::string::npos);
    const Widths middle = wide & Widths(random());
    const Program widest = program_of(query, wide);
    const auto at = static_cast<int64_t>(20 + random() % 20);
    Job whole(widest, wide);
    whole.push(0, at, false);

    Job widened(program_of(query, {}), {});
    widened.push(0, at / 2, false);
    widened.widen(program_of(query, middle), middle);
    widened.push(at / 2, at, false);
    widened.widen(widest, wide);
    for (Job* job : {&whole, &widened}) {
      job->log.clear();
      job->push(at, kRows, true);
    }
    EXPECT_EQ(widened.finish(), whole.finish()) << "by way of " << middle << " at row " << at;
    EXPECT_GT(std::ssize(whole.log), kRows - at);
  }
}

Program with_x(const std::string& query, flowjit_kind kind, Options options = {}) {
  return Program(query, options.column("x", {kind}));
}

TEST(Widen, ConvertsOnlyTheResultsThatHaveNotBeenTaken) {
  const std::string query = "rolling all s = sum(x)";
  Instance instance(with_x(query, FLOWJIT_INT));
  instance.push_row(1);
  const std::optional<Rows> taken = instance.pull();
  instance.push_row(2);
  instance.widen(with_x(query, FLOWJIT_FLOAT));
  instance.push_row(0.5);
  EXPECT_EQ(pull_all(instance), (Lines{"2.000000,3.000000", "0.500000,3.500000"}));
  EXPECT_EQ(taken->columns()[1]->type.kind, FLOWJIT_INT);
  EXPECT_EQ(taken->get<int64_t>(0, "s"), 1);
}

TEST(Widen, KeepsNanosecondsInPushesTheReceiverAndSnapshots) {
  const std::string query = "window global span = max(x) - min(x)";
  Instance instance(with_x(query, FLOWJIT_TIME));
  int64_t span = 0;
  const auto receiver = [&](const Rows& rows) { span += rows.value(0, 0).as.integer; };
  instance.on_result(receiver);
  instance.push_row(testing::at(1));
  instance.widen(with_x(query, FLOWJIT_TIME_NS));
  instance.push_row(testing::at(1) + std::chrono::nanoseconds(7));
  const std::string saved = instance.snapshot();
  instance.finish();
  EXPECT_EQ(span, 7);

  Instance restored(Program(query, Options().schemas_from_snapshot(saved)));
  restored.restore(saved);
  restored.on_result(receiver);
  restored.finish();
  EXPECT_EQ(span, 14);
}

TEST(Widen, IsRefusedAndTheInstanceGoesOn) {
  const std::string query = "param n: int = 1\nwindow global m = max(x) | into s\nfrom s";
  const auto wider = [&](Options& options) {
    return with_x(query, FLOWJIT_FLOAT, std::move(options));
  };
  Instance instance(with_x(query, FLOWJIT_INT));
  instance.push_row(9);
  EXPECT_FAILS(instance.widen(with_x(query + " | limit 1", FLOWJIT_FLOAT)), FLOWJIT_MISUSE,
               "another query");
  EXPECT_FAILS(instance.widen(wider(Options().param("n", "2"))), FLOWJIT_MISUSE, "other params");
  EXPECT_FAILS(instance.widen(wider(Options().output("s"))), FLOWJIT_MISUSE, "other outputs");
  EXPECT_FAILS(instance.widen(wider(Options().set(FLOWJIT_INTERPRET))), FLOWJIT_MISUSE, "settings");
  EXPECT_EQ(flowjit_widen(instance.handle(), nullptr, nullptr), FLOWJIT_MISUSE);
  // As texts, 9 would be more than 10.
  EXPECT_FAILS(instance.widen(with_x(query, FLOWJIT_STRING)), FLOWJIT_BAD_SNAPSHOT, "cannot hold");
  EXPECT_FAILS(instance.widen(with_x(query, FLOWJIT_BOOL)), FLOWJIT_BAD_SNAPSHOT, "cannot hold");
  instance.push_row(10);
  instance.finish();
  EXPECT_EQ(pull_all(instance), Lines{"10"});
}

}  // namespace
}  // namespace flowjit::widening
