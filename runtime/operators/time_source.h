#pragma once

#include "runtime/operators/operator.h"

namespace flowjit::operators {

// An input or a `time` stage: where rows get their time, and watermarks start.
class TimeSource final : public Operator {
 public:
  TimeSource(Environment& environment, const TimeSpec& spec)
      : Operator(environment, spec, environment.make_cursor<TimeCursor>(spec)), time_(spec) {}

  TimeCursor& own() const { return static_cast<TimeCursor&>(cursor_); }
  void move_watermark(int64_t watermark) {
    if (watermark <= cursor_.watermark) return;
    cursor_.watermark = watermark;
    pass_watermark();
  }
  void pass_watermark() const { run(time_.pass_watermark, cursor_.watermark); }
  void set_epoch_unit(int64_t nanos) {
    own().epoch_nanos = nanos;
    own().epoch_ticks = nanos / (1000 / environment_.spec.zone.precision().microsecond());
  }
  // Whether its watermark follows from the greatest time of any rows, whichever come first. Not
  // before a row has settled its unit, nor just after an upgrade to less `lag`.
  bool is_settled() const {
    return (!time_.is_numeric || own().epoch_nanos != 0) &&
           (own().hosted != 0 || own().watermark >= Int128{own().greatest} - time_.lag - 1);
  }

  void skip_from(const Operator& model, int64_t /*rows*/) override {
    const auto& cursor = static_cast<const TimeCursor&>(model.cursor());
    set_epoch_unit(cursor.epoch_nanos);
    own().hosted = cursor.hosted;
  }
  void add_phase(std::vector<int64_t>& phase) const override {
    phase.insert(phase.end(), {own().greatest, own().watermark});
  }

 private:
  void save_state(snapshot::Writer& writer) const override {
    writer.part().numbers.insert({{"greatest", {own().greatest}}, {"unit", {own().epoch_nanos}}});
  }
  void restore_state(const snapshot::Reader& reader) override {
    own().greatest = reader.time("greatest");
    // Another column may count in another unit.
    if (reader.part.list("value") == spec_.heading->list("value"))
      set_epoch_unit(reader.count("unit"));
  }

  const TimeSpec& time_;
};

}  // namespace flowjit::operators
