#include "runtime/operators/operator.h"

#include <cassert>
#include <utility>

namespace flowjit::operators {

void Operator::advance(int64_t watermark) {
  assert(!advancing_);
  watermark = std::max(watermark, cursor_.watermark);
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

int64_t Operator::greatest_time() const {
  int64_t greatest = kBeforeAll;
  for (const size_t source : spec_.time_sources) {
    greatest = std::max(greatest, environment_.cursor<TimeCursor>(source).greatest);
  }
  return greatest;
}

StageUsage Operator::usage() const {
  StageUsage usage{.stage = spec_.id, .bytes = meter_.bytes};
  count_usage(usage);
  return usage;
}

void Operator::save_cursor(snapshot::Writer& writer) const {
  writer.begin_part(*spec_.heading).numbers = {{"stage", {spec_.id}},
                                               {"event time", {spec_.has_event_time}},
                                               {"watermark", {cursor_.watermark}},
                                               {"arrivals", {cursor_.arrivals}}};
}

void Operator::save(snapshot::Writer& writer) const {
  save_cursor(writer);
  if (spec_.waits_for_rows) writer.part().numbers["passed on"] = {cursor_.passed};
  save_state(writer);
}

void Operator::restore(const snapshot::Reader& reader) {
  // The clock's watermark says nothing of event time.
  if ((reader.part.number("event time") != 0) == spec_.has_event_time) {
    cursor_.watermark = reader.watermark("watermark");
    cursor_.passed = reader.watermark("passed on");
  }
  cursor_.arrivals = reader.count("arrivals");
  restore_state(reader);
  cursor_.deadline = next_due();
}

}  // namespace flowjit::operators
