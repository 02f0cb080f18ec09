// How Merger saves and restores its partitions and the rows that they hold.

#include "embed/merger.h"

namespace flowjit::embed {

void Merger::save(size_t index, snapshot::Writer& writer) const {
  const Input& input = inputs_[index];
  auto& numbers = writer.part().numbers;
  numbers.insert({{"reach", {input.reach}}, {"promise", {input.promise, input.promise_pending}}});
  int64_t& latest = numbers["latest held"].emplace_back(kBeforeAll);
  RowRecords records(program_.inputs()[index].held_columns(), /*of_input=*/true);
  writer.begin_section("rows", records.layout);
  for (const Lane& lane : input.lanes) {
    const auto at = [&](size_t held) {
      std::byte* const record = records.record_of(lane.rows.batch().columns, lane.next + held);
      records.label.in(record) = label_of(lane.rows.batch(), lane.next + held);
      records.time.in(record) = lane.rows.times()[lane.next + held];
      latest = std::max(latest, records.time.in(record));
      return record;
    };
    writer.write(
        {.count = lane.rows.size() - lane.next, .at = at, .start = &lane - input.lanes.data()});
    numbers["greatest"].push_back(lane.greatest);
    numbers["finished"].push_back(int64_t{lane.finished} + int64_t{lane.closed});
  }
}

void Merger::restore(size_t index, const snapshot::Reader& reader) {
  const Precision precision = program_.precision();
  const auto checked = [&](int64_t time) {
    snapshot::expect(time == kBeforeAll ||
                     (time <= precision.last_watermark() &&
                      time >= Int128{precision.times().first} - precision.max_span()));
    return time;
  };
  Input& input = inputs_[index];
  input.reach = checked(reader.time("reach"));
  input.promise = checked(reader.watermark("promise"));
  input.promise_pending = reader.part.number("promise", 0, 1) != 0;
  const size_t partitions = reader.part.all("finished").size();
  snapshot::expect(partitions >= 1 && partitions <= kMaxPartitions);
  set_partitions(index, partitions);

  const InputLayout& layout = program_.inputs()[index];
  const RowRecords records(layout.held_columns(), /*of_input=*/true);
  std::vector<ColumnBuffer> columns(layout.held_types.begin(), layout.held_types.end());
  std::vector<ColumnView> views(columns.size());
  records.read(reader, [&](const snapshot::Table& table, const std::byte* record,
                           std::span<const Datum> values) {
    const int64_t label = records.label.in(record);
    snapshot::expect(std::cmp_less(table.start, partitions) && table.start >= 0 &&
                     label >> Origin::kLabelBits == 0);
    for (size_t column = 0; column < columns.size(); ++column) {
      columns[column].clear();
      columns[column].append(values[column]);
      views[column] = columns[column].view();
    }
    const int64_t time = checked(records.time.in(record));
    input.lanes[table.start].rows.append({1, views.data(), &label}, &time, 0, 1);
  });
  input.ended = true;
  for (size_t partition = 0; partition < partitions; ++partition) {
    Lane& lane = input.lanes[partition];
    lane.finished = reader.part.number("finished", 0, partition) >= 1;
    lane.closed = reader.part.number("finished", 0, partition) == 2;
    lane.greatest = checked(reader.time("greatest", partition));
    snapshot::expect(!lane.closed || !lane.holds_rows());
    input.ended &= lane.closed;
  }
  if (!settings_.host_watermark) return;
  for (const StageId id : input.time_stages) engine_.take_over_watermark(id);
}

void Merger::go_on(int64_t clock, bool is_upgrade) {
  snapshot::expect(clock >= 0 && clock <= program_.precision().times().last);
  clock_ = clock;
  tables_read_ = true;
  for (Input& input : inputs_) {
    tables_read_ &= input.order != Order::Table || input.ended;
    for (Lane& lane : input.lanes) {
      lane.last_arrival = clock;
      if (!is_upgrade || !lane.holds_rows()) continue;
      // The query may now give them other times.
      const RowBuffer held =
          std::exchange(lane.rows, RowBuffer(program_.inputs()[lane.input].held_types));
      hold(lane, held.batch(), 0, held.size());
      if (lane.finished && settings_.sort && input.order == Order::Time) lane.rows.sort_by_time();
    }
  }
  index_lanes();
  if (is_upgrade) release();
}

}  // namespace flowjit::embed
