#pragma once

#include <ostream>
#include <span>
#include <vector>

#include "tests/properties/random.h"
#include "tests/properties/scenario.h"

namespace flowjit::properties {

// Scenarios that dwell on one part of the language.
struct Family {
  const char* name;
  int default_cases;
  // They share one query, since compiling takes longer than running.
  std::vector<Scenario> (*generate)(Random&);
  // What `explain` says of the fast path that it is for. A third of its cases must take that.
  const char* path = "";

  friend void PrintTo(const Family& family, std::ostream* out) { *out << family.name; }
};

std::span<const Family> families();

}  // namespace flowjit::properties
