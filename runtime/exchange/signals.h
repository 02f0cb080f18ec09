#pragma once

#include <cstdint>

#include "runtime/exchange/round.h"

namespace flowjit::exchange {

// Takes a shard's machine along the round's series, without visiting the steps at which it has
// nothing to do.
class SignalFollower {
 public:
  static constexpr int64_t kNever = kAfterAll;

  SignalFollower(operators::Machine& machine, const Round& round, size_t fragment)
      : machine_(machine),
        round_(round),
        spec_(machine.spec().exchange.value()),
        fragment_(spec_.fragments[fragment]) {}

  // The first position after `reached` at which a stage may have something to do.
  int64_t next_due(int64_t reached) const;
  // Gives every signal the value that it has there.
  void move_to(int64_t position) const;

 private:
  using Bounds = std::vector<operators::Sleeper::Bound>;

  size_t first_step_at(size_t signal, Int128 watermark, int64_t reached) const;
  int64_t position_for(const Bounds& bounds, Int128 watermark, int64_t reached) const;
  int64_t next_answer(const operators::Sleeper& sleeper, int64_t reached) const;

  operators::Machine& machine_;
  const Round& round_;
  const operators::ExchangeSpec& spec_;
  const operators::Fragment& fragment_;
};

}  // namespace flowjit::exchange
