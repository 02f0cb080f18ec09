#pragma once

#include <functional>
#include <span>

#include "compiler/codegen/values/expression.h"

namespace flowjit::codegen {

// The bits of what a handler gives.
inline constexpr int64_t kFire = 1;
inline constexpr int64_t kPurge = 2;

// What a handler works on.
struct HandlerScope {
  Site site;
  ir::Value record;
  std::span<const state::Field> state;
  std::span<const Scalar> arguments;
  ir::Value other;                                // The record whose state `other` reads.
  std::function<Scalar(const plan::Expr&)> leaf;  // Times and bounds.
  std::function<void(const plan::Statement&, ir::Value time)> change_timer;

  // The rest is for a process.
  const Row* row = nullptr;
  std::function<void(const plan::Statement&, const Scope&)> emit_or_clear;
  // After a statement has set a state variable.
  std::function<void(const plan::Statement&)> state_changed;
};

// Returns a Word.
ir::Value run_handler(const HandlerScope& scope, const plan::Handler& handler);
// Of an expression that reads no locals.
Scalar evaluate(const HandlerScope& scope, const plan::Expr& expr);

}  // namespace flowjit::codegen
