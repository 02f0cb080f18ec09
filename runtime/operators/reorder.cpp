#include "runtime/operators/reorder.h"

namespace flowjit::operators {

void save_queue(const char* section, const QueuedRows& spec, const state::RowQueue& queue,
                snapshot::Writer& writer) {
  std::vector<const std::byte*> rows = queue.rows();
  const state::Field* const ordinal = spec.ordinal.exists() ? &spec.ordinal : nullptr;
  if (ordinal != nullptr)
    std::ranges::stable_sort(rows, {}, [&](auto* row) { return ordinal->in(row); });
  writer.begin_section(section, spec.row);
  writer.write({rows.size(), [&](size_t index) { return rows[index]; }, spec.keys, ordinal});
}

int64_t restore_queue(const char* section, const QueuedRows& spec, state::RowQueue& queue,
                      const snapshot::Reader& reader, state::Meter& meter) {
  state::RecordPool loaded(spec.row, meter);
  int64_t last = 0;
  reader.read(section, spec.row, meter, [&](const snapshot::Reader::Record& saved) {
    std::byte* const row = loaded.at(loaded.create());
    saved.load(row);
    last = saved.ordinal;
    if (spec.ordinal.exists()) spec.ordinal.in(row) = last;
    spec.row.copy(queue.push(spec.time.in(row)), row, meter);
    loaded.clear();
  });
  return last;
}

std::unique_ptr<Operator> ReorderSpec::start(Environment& environment) const {
  return std::make_unique<Reorder>(environment, *this);
}

}  // namespace flowjit::operators
