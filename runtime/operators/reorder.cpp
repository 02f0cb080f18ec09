#include "runtime/operators/reorder.h"

namespace flowjit::operators {

void save_queue(const char* section, const QueuedRows& spec, const state::RowQueue& queue,
                snapshot::Writer& writer) {
  const std::vector<const std::byte*> rows = queue.rows();
  writer.begin_section(section, spec.row);
  writer.write({rows.size(), [&](size_t index) { return rows[index]; }, spec.keys});
}

void restore_queue(const char* section, const QueuedRows& spec, state::RowQueue& queue,
                   const snapshot::Reader& reader, state::Meter& meter) {
  state::RecordPool loaded(spec.row, meter);
  reader.read(section, spec.row, meter, [&](const snapshot::Reader::Record& saved) {
    std::byte* const row = loaded.at(loaded.create());
    saved.load(row);
    spec.row.copy(queue.push(spec.time.in(row)), row, meter);
    loaded.clear();
  });
}

std::unique_ptr<Operator> ReorderSpec::start(Environment& environment) const {
  return std::make_unique<Reorder>(environment, *this);
}

}  // namespace flowjit::operators
