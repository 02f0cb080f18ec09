#include <fmt/format.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include <random>

#include "tests/api/results.h"

namespace flowjit::testing {
namespace {

constexpr const char* kJoin = R"(
  param size: int = 3
  input orders(ts: time, shop: string, amount: int)
  input rates(ts: time, shop: string, rate: decimal(2))
  from rates time ts lag 2s into timed
  from orders time ts lag 2s
  join timed on shop == timed.shop asof
  key by shop
  window count size timeout 10s total = sum(amount * rate)
)";

Options keeping_rejects() { return std::move(Options().set(FLOWJIT_KEEP_REJECTS)); }

void push_step(Instance& instance, int step) {
  std::mt19937 random(step);
  const Timestamp time = at(10 + step / 2 - static_cast<int>(random() % 5));
  const std::string shop(1, static_cast<char>('a' + random() % 2));
  if (random() % 3 == 0) {
    instance.push_row(Inlet{1}, time, shop,
                      step % 7 == 0 ? 0.125 : 0.5);  // The first is a bad row.
  } else {
    instance.push_row(Inlet{0, random() % 2}, time, shop, step);
  }
}

Instance run_to(const Program& program, int steps) {
  Instance instance(program, keeping_rejects());
  instance.set_partitions(0, 2);
  for (int step = 0; step < steps; ++step) push_step(instance, step);
  return instance;
}

Lines outcome(Instance& instance) {
  instance.finish();
  Lines lines = pull_all(instance);
  while (const flowjit_reject* reject = instance.pull_reject()) {
    lines.push_back(std::to_string(reject->label) + reject->reason);
  }
  const flowjit_stats& stats = instance.stats();
  lines.push_back(fmt::format("{} {} {} {}", stats.inputs[0]->rows, stats.outputs[0]->rows,
                              stats.rejected_rows, stats.late_notice));
  return lines;
}

TEST(Snapshot, RestoringAnywhereChangesNothing) {
  constexpr int kSteps = 120;
  const Program program(kJoin);
  Instance undisturbed = run_to(program, kSteps);
  const Lines expected = outcome(undisturbed);
  ASSERT_GT(expected.size(), 15U);

  for (int stop = 0; stop <= kSteps; ++stop) {
    Instance restored(program, keeping_rejects());
    restored.restore(run_to(program, stop).snapshot());
    for (int step = stop; step < kSteps; ++step) push_step(restored, step);
    ASSERT_EQ(outcome(restored), expected) << "restored at step " << stop;
  }
}

TEST(Snapshot, FramesThatShareTheirRowsKeepLongTexts) {
  const Program program(
      "input rows(k: int, n: int, s: string) key by k | rolling 3 a = sum(n) "
      "| rolling 5 b = sum(n), before = previous(s, 2) | select k, before");
  const auto text = [](int row) { return fmt::format("{:>{}}", row, 16 + row % 90); };
  constexpr int kKeys = 500;
  Lines expected;
  Lines found;
  Instance instance(program);
  for (int row = 0; row < 8 * kKeys; ++row) {
    instance.push_row(row % kKeys, row, text(row));
    if (row >= 2 * kKeys) expected.push_back(fmt::format("{},{}", row % kKeys, text(row - 1000)));
    if (const Lines given = pull_all(instance); row >= 2 * kKeys) found.push_back(given.at(0));
    if (row % 1500 != 1499) continue;
    const std::string snapshot = instance.snapshot();
    instance = Instance(program);
    instance.restore(snapshot);
  }
  EXPECT_EQ(found, expected);
}

TEST(Snapshot, SaysWhatDiffers) {
  const std::string query = "param n: int = 2\nrolling n total = sum(x)";
  const auto options = [](flowjit_kind kind) { return std::move(Options().column("x", {kind})); };
  const std::string saved = Instance(Program(query, options(FLOWJIT_INT))).snapshot();
  const auto restore = [&](const std::string& text, const Options& chosen) {
    Instance(Program(text, chosen), chosen).restore(saved);
  };

  restore("param n:int=2 # Layout does not count.\n rolling n total=sum( x )",
          Options().schemas_from_snapshot(saved));
  EXPECT_FAILS(restore(query + " | limit 1", options(FLOWJIT_INT)), FLOWJIT_BAD_SNAPSHOT,
               "did not have `limit 1`");
  EXPECT_FAILS(restore(query, options(FLOWJIT_INT).param("n", "77")), FLOWJIT_BAD_SNAPSHOT, "77");
  EXPECT_FAILS(restore(query, options(FLOWJIT_FLOAT)), FLOWJIT_BAD_SNAPSHOT, "x: float");
  EXPECT_FAILS(restore(query, options(FLOWJIT_INT).set(FLOWJIT_SORT_INPUTS)), FLOWJIT_BAD_SNAPSHOT,
               "FLOWJIT_SORT_INPUTS");
}

TEST(Snapshot, DamageIsAlwaysAnError) {
  const Program program(kJoin);
  const std::string saved = run_to(program, 40).snapshot();
  Instance instance(program);
  for (size_t at = 0; at < saved.size(); ++at) {
    std::string flipped = saved;
    flipped[at] ^= 0x10;
    EXPECT_FAILS(instance.restore(flipped), FLOWJIT_BAD_SNAPSHOT, "snapshot");
    EXPECT_FAILS(instance.restore(saved.substr(0, at)), FLOWJIT_BAD_SNAPSHOT, "snapshot");
  }
  instance.restore(saved);
  EXPECT_FAILS(instance.restore(saved), FLOWJIT_MISUSE, "taken no rows");
}

TEST(Snapshot, DamageBehindARightChecksumIsNeverACrash) {
  const Program program(kJoin);
  const std::string saved = run_to(program, 40).snapshot();
  const size_t summed = saved.size() - sizeof(uint64_t);
  for (size_t at = 0; at < summed; ++at) {
    std::string changed = saved;
    changed[at] = static_cast<char>(~changed[at]);
    const uint64_t sum = crc32_z(0, reinterpret_cast<const Bytef*>(changed.data()), summed);
    std::memcpy(changed.data() + summed, &sum, sizeof sum);
    const std::string failure = failure_of([&] { Instance(program).restore(changed); });
    EXPECT_TRUE(failure == "no error" || failure[0] - '0' == FLOWJIT_BAD_SNAPSHOT) << failure;
  }
}

TEST(Snapshot, TimeSpentStoppedIsNotIdleTime) {
  const Program program("input rows(ts: time) time ts idle 5s | window tumble 10s count()");
  Instance before(program, Options().manual_clock());
  before.advance_clock(at(1000));
  before.push_row(at(1));

  Instance after(program, Options().manual_clock());
  after.restore(before.snapshot());
  after.advance_clock(at(9000));
  after.push_row(at(2));
  after.finish();
  EXPECT_EQ(pull_all(after), Lines{"0,10,2"});
}

}  // namespace
}  // namespace flowjit::testing
