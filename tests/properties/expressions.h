#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/properties/random.h"
#include "tests/properties/scenario.h"

namespace flowjit::properties {

// An expression's text, with what is known of its value.
struct Term {
  std::string text;
  Type type;
  Column::Nature nature = Column::Nature::Tame;
};

struct AggregateLimits {
  bool any_order = false;  // The result must not depend on the order of the rows.
  bool mergeable = false;
  bool wild = false;
};

// Writes well-typed expressions over some columns. Only wild ones can fail.
class Expressions {
 public:
  Expressions(Random& random, std::vector<Column> columns)
      : random_(random), columns_(std::move(columns)) {}

  Type any_type();
  std::string tame(Type type, int depth = 1) { return write(type, depth, false); }
  Term scalar(Type type, int depth, bool wild);
  Term aggregate(const AggregateLimits& limits);

  // The functions and aggregates that these expressions may call.
  static std::string_view declarations();

 private:
  std::string write(Type type, int depth, bool wild);
  std::string column(Type type, bool wild);
  std::string literal(Type type, bool wild);
  std::string expand(std::string_view pattern, Type same, int depth, bool wild);

  Random& random_;
  std::vector<Column> columns_;
};

}  // namespace flowjit::properties
