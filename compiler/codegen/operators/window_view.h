#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "compiler/codegen/state/history.h"
#include "compiler/codegen/values/handler.h"

namespace flowjit::codegen {

enum class FiredBy : uint8_t { Element, EventTime, ProcessingTime, Close };

// One key's window: its trigger and its firing.
class WindowView {
 public:
  // Most rows need neither bound, so each is worked out where it is used.
  using Bound = std::function<ir::Value()>;
  using HandlerOf = plan::Handler plan::Trigger::*;

  WindowView(const Site& site, ir::Value entry, Bound start, Bound end, ir::Value now);
  WindowView(const Site& site, ir::Value entry, ir::Value start, ir::Value end, ir::Value now);

  // These three return kFire and kPurge bits. `parts` has a bit for each part to run.
  ir::Value run(HandlerOf handler, ir::Value parts) const;
  ir::Value run(HandlerOf handler) const;
  ir::Value run_on_element(std::span<const std::vector<Scalar>> arguments) const;

  void act(ir::Value action, FiredBy cause, ir::Odds odds = ir::Odds::Even) const;
  void close() const;
  // After a timer has run or gone, setting it again must reach the runtime.
  void disarm() const;
  // For a session whose bounds have changed.
  void restart_trigger() const;

  ir::Value is(operators::Contents contents) const;
  void set(operators::Contents contents) const;

 private:
  bool is_global() const;
  ir::Value run_part(size_t part, HandlerOf handler, std::span<const Scalar> arguments) const;
  void change_timer(size_t part, HandlerOf handler, const plan::Statement& statement,
                    ir::Value time) const;
  Scalar leaf(const plan::Expr& expr) const;

  void write_act(ir::Value action, ir::Value cause) const;
  Summary summarize() const;
  void fire(ir::Value cause) const;
  void give_each(const Row& firing) const;

  Site site_;
  ir::Function& code_;
  const lower::Windowing& op_;
  const plan::Window& window_;
  const operators::EntrySpec& spec_;
  ir::Value entry_;
  Bound start_;
  Bound end_;
  ir::Value now_;
};

}  // namespace flowjit::codegen
