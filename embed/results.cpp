#include "embed/results.h"

#include <algorithm>

#include "runtime/columns/arrow_export.h"
#include "runtime/columns/arrow_nested.h"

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

OwnedArray Results::take_batch(Output& output) const {
  OwnedArray batch(export_batch(output.types, output.waiting.front()));
  if (!program_.packs_results()) unpack_batch(output.types, batch.get());
  output.waiting.pop_front();
  return batch;
}

void Results::deliver_waiting(Output& output) {
  while (receiver_.receive != nullptr && !output.waiting.empty()) {
    OwnedArray batch = take_batch(output);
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
  batch = std::exchange(take_batch(output).get(), {});
  return true;
}

void Results::save(snapshot::Writer& writer) {
  flush();
  for (const Output& output : outputs_) {
    const plan::Output& planned = program_.output(output.index);
    RowRecords records(planned.columns, /*of_input=*/false);
    auto taken = static_cast<int64_t>(output.rows);
    writer.begin_part({"output", planned.name});
    writer.begin_section("rows", records.layout);
    for (const OwnedBatch& batch : output.waiting) {
      writer.write(
          {batch.rows, [&](size_t row) { return records.record_of(batch.columns.data(), row); }});
      taken -= static_cast<int64_t>(batch.rows);
    }
    writer.part().numbers["taken"] = {taken};
  }
}

void Results::restore(const snapshot::Contents& saved, const snapshot::Conversion& conversion) {
  keeps_batches_ = true;
  for (const snapshot::Part& part : saved.parts) {
    if (part.kind != "output") continue;
    const auto& planned = program_.plan().outputs;
    const size_t index =
        std::ranges::find(planned, part.identity, &plan::Output::name) - planned.begin();
    const bool is_kept = index < planned.size();
    const RowRecords records(is_kept ? planned[index].columns : std::vector<plan::Column>(),
                             /*of_input=*/false);
    if (part.has_records() && (!is_kept || !records.lacking(part).empty())) {
      throw SnapshotError(
          "it holds results that have not been taken, and their output has changed\nhint: restore "
          "it with the query that it was taken with, take those, and take another");
    }
    if (!is_kept) continue;
    const snapshot::Reader reader{saved, part, conversion};
    outputs_[index].rows = reader.count("taken");
    if (!part.has_records()) continue;
    records.read(reader, [&](const auto&, const std::byte*, std::span<const Datum> row) {
      outputs_[index].builder.append(row);
    });
  }
}

}  // namespace flowjit::embed
