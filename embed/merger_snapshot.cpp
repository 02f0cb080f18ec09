// How Merger saves and restores its partitions and the rows that they hold.

#include <fmt/core.h>

#include "embed/merger.h"

namespace flowjit::embed {
namespace {

void check_setting(std::string_view name, bool ours, SnapshotReader& reader) {
  if (reader.flag() == ours) return;
  throw SnapshotError(fmt::format("the snapshot was taken {} {}", ours ? "without" : "with", name));
}

int64_t read_time(SnapshotReader& reader, Precision precision) {
  const int64_t time = reader.number(kBeforeAll, precision.last_watermark());
  SnapshotReader::expect(time == kBeforeAll ||
                         time >= Int128{precision.times().first} - precision.max_span());
  return time;
}

// `saved` has the null type for columns that the snapshot lacks; they become nulls.
void read_rows(SnapshotReader& reader, std::span<const Type> saved, std::span<const Type> types,
               Precision precision, RowBuffer& rows) {
  std::vector<ColumnBuffer> columns(types.begin(), types.end());
  std::vector<int64_t> labels;
  std::vector<int64_t> times;
  std::vector<Datum> row(types.size());
  for (size_t left = reader.count(); left > 0; --left) {
    labels.push_back(reader.number(0, (int64_t{1} << Origin::kLabelBits) - 1));
    times.push_back(read_time(reader, precision));
    reader.row(saved, row);
    for (size_t index = 0; index < types.size(); ++index) columns[index].append(row[index]);
  }
  std::vector<ColumnView> views;
  views.reserve(columns.size());
  for (const ColumnBuffer& column : columns) views.push_back(column.view());
  rows.append({labels.size(), views.data(), labels.data()}, times.data(), 0, labels.size());
}

}  // namespace

void Merger::save(SnapshotWriter& writer) const {
  writer.flag(settings_.sort);
  writer.flag(settings_.host_watermark);
  writer.number(clock_);
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const Input& input = inputs_[index];
    const std::vector<Type>& types = program_.inputs()[index].held_types;
    writer.number(input.reach);
    writer.number(input.promise);
    writer.flag(input.promise_pending);
    for (const Type type : types) writer.flag(type != Type{});
    writer.count(input.lanes.size());
    for (const Lane& lane : input.lanes) {
      writer.flag(lane.finished);
      writer.flag(lane.closed);
      writer.number(lane.greatest);
      writer.count(lane.rows.size() - lane.next);
      for (size_t row = lane.next; row < lane.rows.size(); ++row) {
        writer.number(label_of(lane.rows.batch(), row));
        writer.number(lane.rows.times()[row]);
        writer.row(types, lane.rows.batch().columns, row);
      }
    }
  }
}

void Merger::restore(SnapshotReader& reader) {
  check_setting(fmt::format("its inputs sorted ({})", program_.query().wording.sort_inputs),
                settings_.sort, reader);
  check_setting("the host's watermark", settings_.host_watermark, reader);
  const Precision precision = program_.plan().zone.precision();
  clock_ = reader.number(0, precision.times().last);
  tables_read_ = true;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    Input& input = inputs_[index];
    const InputLayout& layout = program_.inputs()[index];
    input.reach = read_time(reader, precision);
    input.promise = read_time(reader, precision);
    input.promise_pending = reader.flag();
    std::vector<Type> saved;
    saved.reserve(layout.columns.size());
    for (const auto& column : layout.columns) saved.push_back(reader.flag() ? column.type : Type{});
    set_partitions(index, reader.number(1, kMaxPartitions));
    input.ended = true;
    for (Lane& lane : input.lanes) {
      lane.finished = reader.flag();
      lane.closed = reader.flag();
      lane.greatest = read_time(reader, precision);
      lane.last_arrival = clock_;
      read_rows(reader, saved, layout.held_types, precision, lane.rows);
      SnapshotReader::expect(!lane.closed || (lane.finished && !lane.holds_rows()));
      input.ended &= lane.closed;
    }
    tables_read_ &= input.order != Order::Table || input.ended;
    if (!settings_.host_watermark) continue;
    for (const StageId id : input.time_stages) engine_.take_over_watermark(id);
  }
  index_lanes();
}

}  // namespace flowjit::embed
