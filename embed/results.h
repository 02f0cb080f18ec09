#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "embed/program.h"
#include "embed/snapshot.h"

namespace flowjit::embed {

struct Receiver {
  flowjit_receiver receive = nullptr;
  void* user = nullptr;
};

// The rows of each output, from the engine's builders to the host.
class Results {
 public:
  Results(const Program& program, const Receiver& receiver);

  BatchBuilder& builder(size_t planned) { return outputs_[planned].builder; }
  // Pulling needs no flush, and small pushes make fuller batches without one.
  void deliver() {
    if (receiver_.receive != nullptr) deliver_all();
  }
  void flush();
  bool pull(size_t output, ArrowArray& batch);
  // As of the last flush.
  uint64_t rows(size_t output) const { return outputs_[program_.outputs()[output]].rows; }

  void save(snapshot::Writer& writer);
  // Until the next flush, no rows go to the receiver.
  void restore(const snapshot::Contents& saved, const snapshot::Conversion& conversion);

 private:
  struct Output {
    Output(Results& results, size_t index, std::vector<Type> column_types);

    size_t index;  // In the host's numbering.
    std::vector<Type> types;
    BatchBuilder builder;
    std::deque<OwnedBatch> waiting;
    uint64_t rows = 0;
  };

  OwnedArray take_batch(Output& output) const;
  void deliver_all();
  void deliver_waiting(Output& output);

  const Program& program_;
  const Receiver& receiver_;
  std::deque<Output> outputs_;  // In the plan's numbering.
  bool keeps_batches_ = false;  // Even if there is a receiver.
};

}  // namespace flowjit::embed
