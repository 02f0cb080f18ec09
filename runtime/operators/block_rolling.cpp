#include "runtime/operators/block_rolling.h"
#include "runtime/state/ring.h"

namespace flowjit::operators {

BlockRolling::BlockRolling(Environment& environment, const BlockSpec& spec)
    : Holding(environment, spec, environment.make_cursor<BlockCursor>(spec)),
      blocks_(spec),
      frame_(*spec.frame),
      totals_(spec.series.size()) {
  for (const BlockSpec::Series& series : spec.series) {
    scans_.push_back(state::FrameScan::make(series.scan, frame_.size));
  }
  static_cast<BlockCursor&>(cursor_).totals = totals_.data();
}

BlockRolling::Mark BlockRolling::mark() const {
  Mark mark{cursor_.arrivals};
  for (const auto& scan : scans_) mark.scans.push_back(scan->copy());
  return mark;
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

void BlockRolling::write_totals(
    std::byte* totals, const std::function<Int128(const state::FrameScan&)>& total_of) const {
  for (size_t index = 0; index < scans_.size(); ++index) {
    const BlockSpec::Series& series = blocks_.series[index];
    const bool has_values = total_of(*scans_[series.count]) != 0;
    series.total.lend(totals, has_values ? Datum::of_decimal(total_of(*scans_[index])) : Datum());
  }
}

void BlockRolling::save_state(snapshot::Writer& writer) const {
  writer.begin_section("entries", blocks_.entry);
  const int64_t seen = cursor_.arrivals;
  if (seen == 0 || scans_.empty()) return;
  std::vector<std::byte> entry(blocks_.entry.size());
  frame_.split.in(entry.data()) = seen - seen % frame_.size;
  write_totals(entry.data() + blocks_.totals, [&](auto& scan) { return scan.back(seen); });
  const auto write_ring = [&] {
    std::vector<std::byte> item(frame_.ring.items->size());
    const auto rows = static_cast<int64_t>(rows_held());
    writer.bytes().number(seen - rows).number(rows);
    for (int64_t row = seen - rows; row < seen; ++row) {
      write_totals(item.data() + frame_.item_totals,
                   [&](auto& scan) { return scan.total(row, seen); });
      writer.write_record(*frame_.ring.items, item.data());
    }
  };
  writer.write({.count = 1, .at = [&](size_t) { return entry.data(); }, .write_ring = write_ring});
}

void BlockRolling::restore_state(const snapshot::Reader& reader) {
  cursor_.arrivals = 0;
  state::RecordPool entries(blocks_.entry, meter_);
  reader.read("entries", blocks_.entry, meter_, [&](const snapshot::Reader::Record& saved) {
    std::byte* const entry = entries.at(entries.create());
    saved.load(entry);
    const auto& ring = frame_.ring.in<state::Ring>(entry);
    const int64_t split = frame_.split.in(entry);
    // Two stacks over a number of rows split where blocks end.
    snapshot::expect(entries.size() == 1 && split % frame_.size == 0 && ring.head <= split &&
                     split <= ring.tail &&
                     ring.head == std::max<int64_t>(ring.tail - frame_.size, 0));
    for (size_t index = 0; index < scans_.size(); ++index) {
      for (int64_t row = ring.head; row < ring.tail; ++row) {
        const std::byte* const totals = ring.at(*frame_.ring.items, row) + frame_.item_totals;
        scans_[index]->restore(row, split, blocks_.series[index].total.read(totals));
      }
    }
    cursor_.arrivals = ring.tail;
  });
  if (cursor_.watermark == kAfterAll) finish();
}

std::unique_ptr<Operator> BlockSpec::start(Environment& environment) const {
  return std::make_unique<BlockRolling>(environment, *this);
}

}  // namespace flowjit::operators
