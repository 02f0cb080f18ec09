#pragma once

#include <algorithm>
#include <span>

#include "runtime/operators/operator.h"

namespace flowjit::operators {

// Lends the output's builder the memory that generated code writes through.
class Sink final : public Operator {
 public:
  Sink(Environment& environment, const SinkSpec& spec)
      : Operator(environment, spec, environment.make_cursor<SinkCursor>(spec)), sink_(spec) {
    attach();
  }
  ~Sink() override { detach(); }

  // To the builder that the environment has now.
  void attach() {
    detach();
    builder_ = &environment_.effects->output(sink_.output);
    builder_->attach(&output(), slots());
  }
  // Instead, it writes rows from `first` on in a room that another's builder has reserved.
  void write_into(std::span<const BatchBuilder::Slot> room, size_t first, size_t end) {
    detach();
    std::ranges::copy(room, slots());
    output() = {first, end};
  }
  BatchBuilder::Cursor& output() const { return static_cast<SinkCursor&>(cursor_).output; }

 private:
  BatchBuilder::Slot* slots() const {
    return reinterpret_cast<BatchBuilder::Slot*>(
        environment_.memory(slot_offset(environment_.spec.stages.size(), sink_.first_slot)));
  }
  void detach() {
    if (builder_ != nullptr) std::exchange(builder_, nullptr)->detach();
  }

  const SinkSpec& sink_;
  BatchBuilder* builder_ = nullptr;
};

}  // namespace flowjit::operators
