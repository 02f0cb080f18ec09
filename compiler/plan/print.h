#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "compiler/plan/plan.h"

namespace flowjit::plan {

// What an expression's indexes refer to. Without these they are shown as numbers.
struct PrintContext {
  std::span<const Aggregate> aggregates;
  std::span<const Previous> previous;
  std::span<const StateVariable> state;
  std::span<const std::vector<Definition>> emits;
};

// Much as a query would spell it.
std::string print(const Expr& expr, const Plan& plan, const PrintContext& context = {});
std::string print(const Aggregate& aggregate, const Plan& plan);
// A line for each statement, indented by `indent` spaces.
std::string print(const Block& block, const Plan& plan, const PrintContext& context, size_t indent);

// Without its conditions: "strict a{2,} then b within 5m".
std::string print_pattern(const Match& match, const Plan& plan);
// As snapshots know a process's variable: "total", "timer forget".
std::string state_name(const StateVariable& variable);

// One line, without a line break: "window tumble 10s by shop".
std::string summarize(const Stage& stage, const Plan& plan);

// Every stage with its details, for `explain`.
std::string print(const Plan& plan);

// "90s", "1d", "3mo"
std::string print_duration(int64_t ticks, Precision precision);
std::string print_period(Period period, Precision precision);

// These give the words of a stage's options, each after a space. Defaults are left out.
std::string print_closed(const Rolling& rolling);
std::string print_closed(const Join& join);
std::string print_search(const AsofSearch& search);

}  // namespace flowjit::plan
