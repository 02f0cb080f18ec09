// One instance on several threads. tests/properties compares many more queries.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "embed/tools.h"
#include "tests/api/results.h"

namespace flowjit::testing {
namespace {

struct Sale {
  Timestamp ts;
  std::string name;
  int64_t amount;
};

const Fields kSale{Field{"ts", &Sale::ts}, Field{"name", &Sale::name},
                   Field{"amount", &Sale::amount}};
const std::string kSales = "input rows(ts: time, name: string, amount: int) time ts ";

std::vector<Sale> sales(int first, int count, int names = 13) {
  std::vector<Sale> rows;
  for (int row = first; row < first + count; ++row)
    rows.push_back({at(row), "name " + std::to_string(row % names), row});
  return rows;
}

Options shared(int threads, size_t morsel_rows = 50) {
  Options options;
  options.manual_clock().set(FLOWJIT_THREADS, threads);
  embed::force_threads(options.handle(), morsel_rows);
  return options;
}

ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// Its function `seen` notes whether it is called on another thread than the test's.
struct Watched {
  explicit Watched(const std::string& stages)
      : program(
            kSales + stages,
            Options().function("seen", [this, caller = std::this_thread::get_id()](int64_t value) {
              if (std::this_thread::get_id() != caller) was_helped = true;
              return value;
            })) {}

  std::atomic<bool> was_helped = false;
  Program program;
};

Lines outcome(const Program& program, const Options& options, const std::vector<Sale>& rows) {
  Instance instance(program, options);
  const std::string failure = failure_of([&] {
    instance.push(kSale, rows);
    instance.push(kSale, sales(static_cast<int>(rows.size()), 2000));
    instance.finish();
  });
  Lines lines = pull_all(instance);
  lines.push_back(failure);
  return lines;
}

TEST(Sharing, HelpersTakePartInEveryKindOfStage) {
  for (const char* stages :
       {"let n = seen(amount)", "rolling 20 n = sum(amount / 3) | let m = seen(amount)",
        "key by name | window tumble 1m n = seen(count())",
        "key by name | window session 5s n = seen(count())",
        "key by name | window count 7 timeout 1m n = seen(count())",
        "key by name | rolling 1m n = seen(count())",
        "distinct name within 30s | let n = seen(amount)",
        "key by name | top 3 by amount desc | let n = seen(rank)",
        "key by name | rolling 3 n = sum(amount) | key by n | window global m = seen(count())"}) {
    Watched watched(stages);
    const Lines alone = outcome(watched.program, Options().manual_clock(), sales(0, 1000));
    EXPECT_FALSE(watched.was_helped) << stages;
    EXPECT_EQ(outcome(watched.program, shared(3, 200), sales(0, 1000)), alone) << stages;
    EXPECT_TRUE(watched.was_helped) << stages;
  }
}

TEST(Sharing, OfSeveralErrorsTheFirstRowsCounts) {
  const Program program(
      kSales + "key by name | rolling 3 n = count() | let big = amount * 6148914691236517");
  const Lines alone = outcome(program, Options().manual_clock(), sales(0, 100));
  EXPECT_EQ(alone.size(), 1502U);
  for (const int threads : {2, 3, 8})
    EXPECT_EQ(outcome(program, shared(threads), sales(0, 100)), alone);
}

TEST(Sharing, SmallPushesStartNoThread) {
  const Program program(kSales + "key by name | rolling 100 n = median(amount)");
  const ptrdiff_t before = thread_count();
  Instance instance(
      program,
      Options().manual_clock().set(FLOWJIT_THREADS, 4).set(FLOWJIT_EXPECTED_ROWS, 1 << 30));
  for (int first = 0; first < 20'000; first += 100) instance.push(kSale, sales(first, 100));
  instance.finish();
  EXPECT_EQ(thread_count(), before);
}

TEST(Sharing, ResultsGoToTheReceiverWhileOneStepMakesMore) {
  std::atomic<int64_t> made = 0;
  const Program program(
      kSales + "key by name | window hop 2h slide 1s n = counted(count())",
      Options().function("counted", [&](int64_t value) { return ++made, value; }));
  Instance instance(program, shared(3, 5));
  int64_t received = 0;
  int64_t most_waiting = 0;
  instance.on_result([&, caller = std::this_thread::get_id()](const Rows& rows) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    most_waiting = std::max(most_waiting, made - received);
    received += static_cast<int64_t>(rows.size());
  });
  instance.push(kSale, sales(0, 4));
  instance.push(kSale, sales(4, 9));
  instance.finish();
  EXPECT_EQ(received, 13 * 7200);
  EXPECT_LT(most_waiting, 10'000);
}

TEST(Sharing, TheMemoryLimitCountsEveryShard) {
  const Program program(kSales + "key by name | window global n = count()");
  for (const int threads : {1, 3}) {
    Instance instance(program, shared(threads, 2000).set(FLOWJIT_MEMORY_LIMIT, 400'000));
    instance.push(kSale, sales(0, 100, 100));
    instance.push(kSale, sales(100, 2000, 2000));
    EXPECT_EQ(instance.stats().stages[0]->keys, 2000U);
    const std::string failure =
        failure_of([&] { instance.push(kSale, sales(2100, 20'000, 20'000)); });
    EXPECT_NE(failure.find("the memory limit of 400 kB is passed: `window global n = count()`"),
              std::string::npos)
        << failure;
  }
}

// TSan cannot follow threads that start in the child of a process with threads.
#ifndef __SANITIZE_THREAD__
TEST(Sharing, AForkedChildGoesOnWithThreadsOfItsOwn) {
  Watched watched("key by name | window tumble 1m n = seen(count())");
  Instance instance(watched.program, shared(3, 500));
  instance.push(kSale, sales(0, 100));
  instance.push(kSale, sales(100, 2000));
  const auto rest = [&] {
    watched.was_helped = false;
    instance.push(kSale, sales(2100, 2000));
    instance.finish();
    return watched.was_helped && pull_all(instance).size() == 69 * 13;
  };
  const pid_t child = fork();
  if (child == 0) _exit(rest() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(rest());
}
#endif

}  // namespace
}  // namespace flowjit::testing
