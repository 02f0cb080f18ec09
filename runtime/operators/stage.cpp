#include "runtime/operators/stage.h"

#include <utility>

namespace flowjit::operators {

Stage::Stage(Environment& environment, size_t index)
    : environment_(environment),
      spec_(environment.spec.stages[index]),
      cursor_(environment.cursor(index)) {
  cursor_.stage = this;
}

void Stage::advance(int64_t watermark) {
  reached_ = old_watermark_ = std::exchange(cursor_.watermark, watermark);
  advancing_ = true;
  int64_t due = next_due();
  for (; due <= watermark && due != kAfterAll; due = next_due()) {
    reached_ = std::max(reached_, due);
    run_due(due);
  }
  if (watermark == kAfterAll) finish();
  advancing_ = false;
  cursor_.deadline = due;
}

int64_t Stage::greatest_time() const {
  int64_t greatest = kBeforeAll;
  for (const size_t source : spec_.time_sources) {
    greatest = std::max(greatest, environment_.cursor(source).greatest);
  }
  return greatest;
}

void Stage::set_epoch_unit(int64_t nanos) {
  cursor_.epoch_nanos = nanos;
  cursor_.epoch_ticks = nanos / (1000 / environment_.spec.zone.precision().microsecond());
}

StageUsage Stage::usage() const {
  StageUsage usage{.stage = spec_.id, .bytes = meter_.bytes};
  count_usage(usage);
  return usage;
}

void Stage::save(state::SnapshotWriter& writer) const {
  for (const int64_t word : {cursor_.watermark, cursor_.sides[0], cursor_.sides[1],
                             cursor_.arrivals, cursor_.greatest, cursor_.epoch_nanos}) {
    writer.word(word);
  }
  save_state(writer);
}

void Stage::restore(state::SnapshotReader& reader) {
  for (int64_t* word : {&cursor_.watermark, &cursor_.sides[0], &cursor_.sides[1], &cursor_.arrivals,
                        &cursor_.greatest, &cursor_.epoch_nanos}) {
    *word = reader.word();
  }
  set_epoch_unit(cursor_.epoch_nanos);
  restore_state(reader);
  cursor_.deadline = next_due();
}

}  // namespace flowjit::operators
