#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/columns/text_packer.h"
#include "runtime/machine/loop_source.h"
#include "runtime/operators/operator.h"

namespace flowjit::operators {

// Whether what rows need of these stages' tables is unlikely to be in the cache.
bool has_large_state(const Environment& environment, std::span<const size_t> stages);

// Takes one input's batches through its loop, in pieces if there is work to do ahead of the loop.
class Feeder {
 public:
  Feeder(Environment& environment, const LoopSource& loops, size_t input)
      : environment_(environment),
        loop_source_(loops),
        input_(input),
        spec_(environment.spec.inputs[input]) {}

  void push(const Batch& batch, size_t begin, size_t end);
  // As Engine::push_merged.
  bool push_merged(TwoInputs& rows, const Feeder& second);
  void peek_times(const Batch& batch, int64_t* times) {
    run(LoopKind::PeekTimes, *with_packed_texts(batch, 0, batch.rows), 0, batch.rows, times);
  }

 private:
  bool has_nulls_in(const Batch& batch) const;
  const Batch* with_packed_texts(const Batch& batch, size_t begin, size_t end);
  size_t push_wide(const Batch& batch, size_t begin, size_t end, bool has_nulls);
  void run(LoopKind kind, const Batch& batch, size_t begin, size_t end, void* out = nullptr);

  Environment& environment_;
  const LoopSource& loop_source_;
  size_t input_;
  const InputSpec& spec_;
  std::array<Loop, static_cast<size_t>(LoopKind::Count)> loops_{};
  bool may_be_draft_ = true;
  size_t rows_between_tries_ = 0;  // Of the wide loop, while it stops at once.

  // For a host whose texts are not packed.
  std::vector<TextPacker> packers_;
  std::vector<ColumnView> views_;
  Batch packed_;
};

}  // namespace flowjit::operators
