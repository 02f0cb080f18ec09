#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <variant>

#include "compiler/plan/plan.h"

// Edits that several passes make. Stages are given by their position in Plan::stages.
namespace flowjit::optimize {

template <typename Operation>
bool is(const plan::Stage& stage) {
  return std::holds_alternative<Operation>(stage.operation);
}

// The stage that feeds `position`, if it does so by its main port and feeds nothing else.
std::optional<size_t> private_input(const plan::Plan& plan, size_t position);

// Puts a new stage on one of the edges into `position`, and at that position.
void insert_stage(plan::Plan& plan, size_t position, size_t input, plan::Operation operation,
                  Span span);

// Takes out a stage that passes all rows on as they come. It stays, and the result is false, if its
// readers would then get each row in another turn than they do now.
bool remove_stage(plan::Plan& plan, size_t position);

// Gives every node of `kind` the index that `renumber` maps its own to.
plan::ExprPtr renumbered(const plan::ExprPtr& expr, plan::ExprKind kind,
                         const std::function<uint32_t(uint32_t)>& renumber);

// Calls `visit` with the Window or Rolling that the stage is, if it is one.
template <typename Visit>
void with_aggregates(plan::Stage& stage, Visit visit) {
  if (auto* window = std::get_if<plan::Window>(&stage.operation)) visit(*window);
  if (auto* rolling = std::get_if<plan::Rolling>(&stage.operation)) visit(*rolling);
}

}  // namespace flowjit::optimize
