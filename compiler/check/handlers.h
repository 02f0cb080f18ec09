#pragma once

#include <vector>

#include "compiler/check/expressions.h"

// Triggers and aggregates written in Flow. Each use is checked afresh, with its constants in place.
namespace flowjit::check {

// With `merges`, it is for a session window.
plan::Trigger instantiate_trigger(Context& context, const syntax::Declaration& trigger,
                                  std::vector<Typed> arguments, Span use, bool merges);

// Fills in the kind, type, arguments and definition of `use`, which has its span.
void instantiate_aggregate(Context& context, const syntax::Declaration& aggregate,
                           std::vector<Typed> arguments, plan::Aggregate& use);

// Finds the errors that a fn, a trigger or an aggregate has whether or not it is used.
void check_alone(Context& context, const syntax::Declaration& declaration);

}  // namespace flowjit::check
