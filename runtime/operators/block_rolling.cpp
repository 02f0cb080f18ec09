#include "runtime/operators/block_rolling.h"

namespace flowjit::operators {

BlockRolling::BlockRolling(Environment& environment, size_t index, const BlockSpec& spec)
    : Stage(environment, index), blocks_(spec), totals_(spec.series.size()) {
  start_scans();
  cursor_.totals = totals_.data();
}

void BlockRolling::start_scans() {
  scans_.clear();
  for (const BlockSpec::Series& series : blocks_.series) {
    scans_.push_back(state::FrameScan::make(series.scan, blocks_.size));
  }
}

std::string BlockRolling::mark() const {
  std::string bytes;
  state::SnapshotWriter writer(bytes);
  writer.word(cursor_.arrivals);
  save_state(writer);
  return bytes;
}

void BlockRolling::rewind(std::string_view mark) {
  state::SnapshotReader reader(mark);
  cursor_.arrivals = reader.word();
  start_scans();
  restore_state(reader);
}

void BlockRolling::take(const Batch& batch, size_t begin, size_t end) {
  for (size_t index = 0; index < scans_.size(); ++index) {
    const std::optional<size_t>& column = blocks_.series[index].column;
    totals_[index] = scans_[index]->take(column ? batch.columns[*column] : ColumnView(), begin, end,
                                         cursor_.arrivals);
  }
  cursor_.arrivals += static_cast<int64_t>(end - begin);
}

void BlockRolling::count_usage(StageUsage& usage) const {
  if (cursor_.arrivals == 0 || scans_.empty()) return;
  usage.keys = 1;
  for (const auto& scan : scans_) usage.bytes += scan->bytes();
}

void BlockRolling::save_state(state::SnapshotWriter& writer) const {
  writer.count(scans_.size());
  for (const auto& scan : scans_) scan->save(writer, cursor_.arrivals);
}

void BlockRolling::restore_state(state::SnapshotReader& reader) {
  if (cursor_.watermark == kAfterAll) finish();
  state::SnapshotReader::require(reader.word() == std::ssize(scans_) && cursor_.arrivals >= 0);
  for (const auto& scan : scans_) scan->load(reader, cursor_.arrivals);
}

}  // namespace flowjit::operators
