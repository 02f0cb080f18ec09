#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <thread>

#include "tests/api/results.h"

#ifdef __SANITIZE_THREAD__
// Abseil is not instrumented, so the guard of the static that holds its mutex goes unseen.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "race:time_zone::Impl::LoadTimeZone";
}
#endif

namespace flowjit::testing {
namespace {

constexpr int kThreads = 4;

constexpr const char* kQuery = R"flow(
  zone "Europe/Berlin"
  input rows(ts: time, name: string, amount: int)
  time ts
  where matches(name, "^k")
  key by name = upper(name)
  window count 7 timeout 1h total = sum(twice(amount))
)flow";

Options with_function() {
  return std::move(Options().function("twice", [](int64_t value) { return 2 * value; }));
}

// The batches are read and freed on another thread than the one that made them.
Lines run(const Program& program) {
  Instance instance(program);
  Lines lines;
  std::future<void> reading;
  for (int row = 0; row < 3000; ++row) {
    instance.push_row(at(row * 10), "k" + std::to_string(row % 5), row);
    if (row % 500 != 499) continue;
    if (reading.valid()) reading.get();
    reading = std::async(std::launch::async, [&lines, rows = instance.pull()]() mutable {
      append(*rows, lines);
      rows.reset();
    });
  }
  reading.get();
  return lines;
}

template <typename Work>
std::vector<Lines> on_threads(Work work) {
  std::array<std::future<Lines>, kThreads> running;
  for (auto& thread : running) thread = std::async(std::launch::async, work);
  std::vector<Lines> results(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) results[thread] = running[thread].get();
  return results;
}

// First, so that the threads also race to set up ANTLR and LLVM.
TEST(Threads, CompileAtOnce) {
  const std::vector<Lines> results =
      on_threads([] { return run(Program(kQuery, with_function())); });
  EXPECT_GT(results[0].size(), 400U);
  EXPECT_EQ(results, std::vector(kThreads, results[0]));
}

TEST(Threads, ShareAQueryAndAProgram) {
  const Query query(kQuery, with_function());
  for (const bool interpreted : {false, true}) {
    const Program program(query, Options().set(FLOWJIT_INTERPRET, interpreted));
    const std::vector expected(kThreads, run(program));
    EXPECT_EQ(on_threads([&] { return run(program); }), expected);
  }
  EXPECT_EQ(on_threads([&] { return run(Program(query)); }),
            std::vector(kThreads, run(Program(query))));
}

TEST(Threads, CallsThatOverlapOnOneInstanceAreRefused) {
  Instance instance(Program("input rows(x: int) window global count()"), Options().manual_clock());
  std::atomic<int> taken = 0;
  on_threads([&] {
    for (int row = 0; row < 2000; ++row) {
      taken += failure_of([&] { instance.push_row(1); }) == "no error" ? 1 : 0;
    }
    return Lines{};
  });
  instance.finish();
  EXPECT_EQ(pull_all(instance), Lines{std::to_string(taken)});
}

}  // namespace
}  // namespace flowjit::testing
