#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/machine/machine.h"
#include "runtime/operators/operator.h"

namespace flowjit::operators {

// Takes one input's batches through its loop, in pieces if there is work to do ahead of the loop.
class Feeder {
 public:
  Feeder(Environment& environment, const LoopSource& loops, size_t input)
      : environment_(environment),
        loop_source_(loops),
        input_(input),
        spec_(environment.spec.inputs[input]) {}

  void push(const Batch& batch, size_t begin, size_t end);
  void peek_times(const Batch& batch, int64_t* times) {
    run(LoopKind::PeekTimes, batch, 0, batch.rows, times);
  }

 private:
  LoopKind loop_for(const Batch& batch);
  bool has_large_table() const;
  size_t make_room(size_t sink) const;
  void run(LoopKind kind, const Batch& batch, size_t begin, size_t end, int64_t* times = nullptr);

  Environment& environment_;
  const LoopSource& loop_source_;
  size_t input_;
  const InputSpec& spec_;
  NullColumns fitted_ = 0;
  std::array<Loop, static_cast<size_t>(LoopKind::Count)> loops_{};
};

}  // namespace flowjit::operators
