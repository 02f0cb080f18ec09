#include "tests/properties/property.h"

#include <fmt/format.h>

#include <cstdlib>

#include "flowjit/flowjit.hpp"

namespace flowjit::properties {
namespace {

// Drops ever smaller runs of events while the property still fails, within a budget of work.
Scenario shrink(Scenario scenario, const Property& property) {
  int64_t budget = 100'000;
  for (int64_t run = (std::ssize(scenario.events) + 1) / 2; run > 0 && budget > 0;) {
    const size_t before = scenario.events.size();
    for (int64_t end = std::ssize(scenario.events); end > 0 && budget > 0; end -= run) {
      Scenario smaller = scenario;
      smaller.events.erase(smaller.events.begin() + std::max<int64_t>(end - run, 0),
                           smaller.events.begin() + end);
      budget -= std::ssize(scenario.events);
      if (!violation(property, smaller).empty()) scenario = std::move(smaller);
    }
    if (run > 1 || scenario.events.size() == before) run /= 2;
  }
  return scenario;
}

}  // namespace

int64_t setting(const char* name, int64_t fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : std::stoll(text);
}

std::string violation(const Property& property, const Scenario& scenario) {
  try {
    return property(scenario);
  } catch (const Error& error) {
    return fmt::format("{}\n", error.what());
  }
}

std::string least_violation(const Property& property, const Scenario& scenario) {
  const Scenario small = shrink(scenario, property);
  return violation(property, small) + "\n" +
         (small.events.size() <= 200 ? describe(small) : small.query);
}

}  // namespace flowjit::properties
