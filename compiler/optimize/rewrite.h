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

// Calls `visit` with the Window, Rolling or Join that the stage is, if it is one.
template <typename Visit>
void with_aggregates(plan::Stage& stage, Visit visit) {
  if (auto* window = std::get_if<plan::Window>(&stage.operation)) visit(*window);
  if (auto* rolling = std::get_if<plan::Rolling>(&stage.operation)) visit(*rolling);
  if (auto* join = std::get_if<plan::Join>(&stage.operation)) visit(*join);
}

}  // namespace flowjit::optimize
