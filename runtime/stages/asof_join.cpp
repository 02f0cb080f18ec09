#include "runtime/stages/asof_join.h"

namespace flowjit::stages {

void AsofJoin::run_due(int64_t now) {
  while (waiting_[1].next_time() == now) {
    waiting_[1].pop([&](std::byte* row, int64_t time) { run(Hook::RightRow, row, time); });
  }
  while (waiting_[0].next_time() == now) {
    waiting_[0].pop([&](std::byte* row, int64_t time) { run(Hook::Row, row, time); });
  }
}

void AsofJoin::finish() {
  latest_.shrink();
  for (state::RowQueue& rows : waiting_) rows.shrink();
}

void AsofJoin::count_usage(StageUsage& usage) const {
  usage.keys = latest_.size() + waiting_[0].size() + waiting_[1].size();
  usage.bytes += waiting_[0].index_bytes() + waiting_[1].index_bytes();
}

void AsofJoin::save_state(state::SnapshotWriter& writer) const {
  for (const state::RowQueue& rows : waiting_) rows.save(writer);
  latest_.layout().save_shape(writer);
  writer.count(latest_.size());
  latest_.for_each([&](state::Ref ref) { latest_.layout().save(latest_.at(ref), writer); });
}

void AsofJoin::restore_state(state::SnapshotReader& reader) {
  for (state::RowQueue& rows : waiting_) rows.load(reader);
  latest_.layout().check_shape(reader);
  for (size_t left = reader.count(); left > 0; --left) {
    const state::Ref ref = latest_.create();
    latest_.layout().load(latest_.at(ref), reader, meter_);
    latest_.link(ref);
  }
}

}  // namespace flowjit::stages
