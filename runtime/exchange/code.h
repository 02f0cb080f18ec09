#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "runtime/machine/loop_source.h"
#include "runtime/operators/spec.h"

namespace flowjit::exchange {

// What a machine runs.
struct Code {
  const operators::MachineSpec& spec;
  const operators::LoopSource& loops;
};

// A program's sharded form, which is compiled when an instance first wants it. Threads may share
// it.
class Variants {
 public:
  virtual ~Variants() = default;
  // About how long `sharded` would take now. Nothing if the plan has no such form.
  virtual std::optional<std::chrono::nanoseconds> time_to_shard() const = 0;
  virtual Code sharded() const = 0;

  // What threads would have saved the instances that have ended without it.
  mutable std::atomic<double> forgone_nanos = 0;
};

}  // namespace flowjit::exchange
