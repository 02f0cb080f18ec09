#include "embed/results.h"

#include <algorithm>

#include "runtime/columns/arrow_export.h"

namespace flowjit::embed {

Results::Output::Output(Results& results, size_t index, std::vector<Type> column_types)
    : index(index),
      types(std::move(column_types)),
      builder(types, [this, &results](OwnedBatch batch) {
        rows += batch.rows;
        waiting.push_back(std::move(batch));
        if (!results.keeps_batches_) results.deliver_waiting(*this);
      }) {}

Results::Results(const Program& program, const Receiver& receiver)
    : program_(program), receiver_(receiver) {
  for (const plan::Output& output : program.plan().outputs) {
    std::vector<Type> types(output.columns.size());
    std::ranges::transform(output.columns, types.begin(), &plan::Column::type);
    const auto index = std::ranges::find(program.outputs(), outputs_.size());
    outputs_.emplace_back(*this, index - program.outputs().begin(), std::move(types));
  }
}

void Results::deliver_waiting(Output& output) {
  while (receiver_.receive != nullptr && !output.waiting.empty()) {
    OwnedArray batch(export_batch(output.types, output.waiting.front()));
    output.waiting.pop_front();
    if (!receiver_.receive(receiver_.user, output.index, &batch.get())) {
      throw Failure{FLOWJIT_STOPPED, "the receiver of results stopped the run"};
    }
  }
}

void Results::deliver_all() {
  for (Output& output : outputs_) {
    output.builder.flush();
    if (!output.waiting.empty()) deliver_waiting(output);
  }
}

void Results::flush() {
  keeps_batches_ = true;
  for (Output& output : outputs_) output.builder.flush();
  keeps_batches_ = false;
}

bool Results::pull(size_t index, ArrowArray& batch) {
  Output& output = outputs_[program_.outputs()[index]];
  if (output.waiting.empty()) flush();
  if (output.waiting.empty()) return false;
  batch = export_batch(output.types, output.waiting.front());
  output.waiting.pop_front();
  return true;
}

void Results::save(SnapshotWriter& writer) {
  flush();
  for (const Output& output : outputs_) {
    size_t waiting = 0;
    for (const OwnedBatch& batch : output.waiting) waiting += batch.rows;
    writer.count(output.rows - waiting);
    writer.count(waiting);
    for (const OwnedBatch& batch : output.waiting) {
      for (size_t row = 0; row < batch.rows; ++row) {
        writer.flag(true);  // A row of no columns still takes a byte, which bounds the count.
        writer.row(output.types, batch.columns.data(), row);
      }
    }
  }
}

void Results::restore(SnapshotReader& reader) {
  keeps_batches_ = true;
  for (Output& output : outputs_) {
    output.rows = reader.number(0, kAfterAll);
    std::vector<Datum> row(output.types.size());
    for (size_t left = reader.count(); left > 0; --left) {
      SnapshotReader::expect(reader.flag());
      reader.row(output.types, row);
      output.builder.append(row);
    }
  }
  flush();
}

}  // namespace flowjit::embed
