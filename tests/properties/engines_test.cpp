// The compiled engine against the interpreter, and against itself. docs/correctness.md says how to
// run more cases, or one again.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/properties/compare.h"
#include "tests/properties/edits.h"
#include "tests/properties/families.h"
#include "tests/properties/property.h"
#include "tests/properties/sanitized.h"
#include "tests/properties/verify_plan.h"

namespace flowjit::properties {
namespace {

std::string check_engine(const Program& program, std::span<const Program> all,
                         const Scenario& scenario, const Outcome& reference, uint64_t seed) {
  const Outcome whole = run(program, scenario, {});
  if (std::string fault = disagreement(scenario, reference, whole); !fault.empty()) {
    return "against the interpreter: " + fault;
  }
  const bool is_long = scenario.events.size() > 1000;
  // A restart begins the wait for `idle` afresh.
  const bool restarts_unseen = scenario.query.find(" idle ") == std::string::npos;
  const int64_t odd = is_long ? 2500 : 12;
  const std::pair<const char*, Feeding> feedings[] = {
      {"in small batches", {.largest_batch = is_long ? 37 : 1}},
      {"in odd batches", {.largest_batch = odd, .odd_batches = true, .seed = seed}},
      {"with restarts",
       {.largest_batch = odd, .odd_batches = true, .restarts = is_long ? 3 : 12, .seed = seed}}};
  for (const auto& [name, feeding] : feedings) {
    if (feeding.restarts != 0 && !restarts_unseen) continue;
    const std::string fault = difference(scenario, whole, run(program, scenario, feeding));
    if (!fault.empty()) return fmt::format("{}: {}", name, fault);
  }
  if (&program == &all.back()) {
    if (std::string fault = difference_on_threads(program, scenario, whole, seed); !fault.empty())
      return fault;
  }
  if (!restarts_unseen) return "";
  const Feeding crossing{.largest_batch = odd,
                         .odd_batches = true,
                         .restarts = is_long ? 3 : 8,
                         .successors = all,
                         .seed = seed};
  const std::string fault = disagreement(scenario, reference, run(program, scenario, crossing));
  return fault.empty() ? "" : "with restarts across optimizer settings: " + fault;
}

// Returns whether the interpreter ran any of them to its end and gave rows.
bool check_scenarios(std::span<const Scenario> scenarios, uint64_t seed) {
  const Program interpreted = compile(scenarios[0], Engine::Interpreter);
  const Program programs[] = {
      compile(scenarios[0], Engine::Unoptimized),
      compile(scenarios[0], seed % 2 == 0 ? Engine::Optimized : Engine::Fixed)};
  bool gave_rows = false;
  for (const Scenario& scenario : scenarios) {
    const Outcome reference = run(interpreted, scenario, {});
    EXPECT_EQ(reference.leftovers, "") << scenario.query;
    gave_rows = gave_rows || (reference.error.empty() && !reference.rows.back().empty());
    for (const auto& compiled : programs) {
      const Property property = [&](const Scenario& each) {
        return check_engine(compiled, programs, each,
                            &each == &scenario ? reference : run(interpreted, each, {}), seed);
      };
      if (violation(property, scenario).empty()) continue;
      ADD_FAILURE() << "FLOWJIT_SEED=" << seed << ", optimizer "
                    << (&compiled == programs ? "off" : "on") << ", "
                    << least_violation(property, scenario);
      return gave_rows;
    }
  }
  return gave_rows;
}

class Engines : public testing::TestWithParam<Family> {};

TEST_P(Engines, Agree) {
  const Family& family = GetParam();
  const int64_t first = setting("FLOWJIT_SEED", 1);
  const int64_t cases = setting(
      "FLOWJIT_CASES", kIsSanitized ? (family.default_cases + 5) / 6 : family.default_cases);
  int64_t fruitful = 0;
  int64_t on_the_path = 0;
  for (int64_t seed = first; seed < first + cases; ++seed) {
    Random random(Random(seed).next() + std::string_view(family.name).size());
    const std::vector<Scenario> scenarios = family.generate(random);
    try {
      on_the_path += verify_plan(scenarios[0]).find(family.path) != std::string::npos ? 1 : 0;
      fruitful += check_scenarios(scenarios, seed) ? 1 : 0;
    } catch (const std::exception& error) {
      ADD_FAILURE() << "FLOWJIT_SEED=" << seed << ": " << error.what() << "\n"
                    << scenarios[0].query;
    }
  }
  // Engines agree too easily on runs that fail or give nothing.
  if (cases >= 10) {
    EXPECT_GE(fruitful, cases / 2);
    EXPECT_GE(on_the_path, cases / 3);
  }
  RecordProperty("cases_with_rows", static_cast<int>(fruitful));
}

// False if the upgrade says that it cannot have the rows that the interpreter goes on with.
bool check_edit(const Scenario& scenario, Random& random, uint64_t seed) {
  const Edit edit = edit_at_random(scenario.query, random);
  const auto program = [&](const std::string& query, Engine engine,
                           const bool* is_edited = nullptr) {
    Scenario edited = scenario;
    edited.query = query;
    return compile(edited, engine, is_edited);
  };
  bool is_edited = false;
  const Program switching = program(edit.switching, Engine::Interpreter, &is_edited);
  const Program before =
      program(edit.before, random.pick({Engine::Unoptimized, Engine::Optimized}));
  const Program after = program(edit.after, random.pick({Engine::Unoptimized, Engine::Optimized}));
  for (int turn = 0; turn < 3; ++turn) {
    const size_t point = random.between(0, std::max<int64_t>(std::ssize(scenario.events) - 1, 0));
    const Outcome upgraded = run(before, scenario, {.edit_after = point, .edited = &after});
    for (const char* words :
         {"adds the column", "has not kept the rows", "reads the table", "is null wherever"}) {
      if (upgraded.upgrade.find(words) != std::string::npos) return false;
    }
    is_edited = false;
    const Outcome expected =
        run(switching, scenario, {.edit_after = point, .is_edited = &is_edited});
    EXPECT_EQ(disagreement(scenario, expected, upgraded), "")
        << "FLOWJIT_SEED=" << seed << ", edited after " << point << " events:\n"
        << upgraded.upgrade << "\n"
        << edit.switching;
  }
  return true;
}

TEST_P(Engines, AnUpgradeAppliesAnEditFromThatRow) {
  const Family& family = GetParam();
  const int64_t first = setting("FLOWJIT_SEED", 1);
  const int64_t cases = setting("FLOWJIT_CASES", family.default_cases / (kIsSanitized ? 8 : 3));
  int64_t compared = 0;
  for (int64_t seed = first; seed < first + cases; ++seed) {
    Random random(Random(seed).next());
    const Scenario scenario = family.generate(random)[0];
    const bool waits_afresh = scenario.query.find(" idle ") != std::string::npos;
    compared += !waits_afresh && check_edit(scenario, random, seed) ? 1 : 0;
  }
  if (cases >= 5) {
    EXPECT_GE(compared, cases / 4);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Engines, testing::ValuesIn(families().begin(), families().end()),
                         [](const auto& each) { return std::string(each.param.name); });

}  // namespace
}  // namespace flowjit::properties
