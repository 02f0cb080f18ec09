#include "embed/run.h"
#include "embed/arrow_morsels.h"

#include <fmt/format.h>

#include <algorithm>

namespace flowjit::embed {
namespace {

// Of rows held for other inputs, with single rows pushed.
constexpr int64_t kSingleRowsPerMemoryCheck = 256;

}  // namespace

Run::Run(const Program& program, const RunSettings& settings, std::unique_ptr<Executable> steered)
    : RunCore(program.query(), program.plan(), program.properties()),
      program_(program),
      settings_(settings),
      steered_(std::move(steered)),
      results_(program, settings.receiver),
      engine_((steered_ ? *steered_ : program.executable()).start_on(settings.threading, *this)),
      merger_(program, *engine_,
              {settings.sort_inputs, settings.host_watermark,
               settings.keep_rejects || program.survives_bad_rows(),
               settings.memory_limit != 0 ? std::function([this] { check_memory(); }) : nullptr}) {
  for (size_t output = 0; output < program.plan().outputs.size(); ++output) {
    results_.builder(output).set_most_rows(settings.batch_rows);
  }
  inputs_.reserve(program.inputs().size());
  for (const InputLayout& layout : program.inputs()) {
    inputs_.push_back({Importer(layout, program.plan().zone)});
  }
}

void Run::check_input(size_t input) const {
  if (input >= inputs_.size()) {
    misuse(fmt::format("there is no input {}: the program has {}", input, inputs_.size()));
  }
}

void Run::check_open(size_t input, size_t partition) const {
  check_input(input);
  require(partition < merger_.partitions(input), "the input has no such partition");
  require(!merger_.is_finished(input, partition), "the input is finished, and takes no more rows");
}

void Run::set_partitions(size_t input, size_t count) {
  check_input(input);
  if (count == merger_.partitions(input)) return;
  require(count > merger_.partitions(input), "the number of partitions can only grow");
  require(count <= Merger::kMaxPartitions, "an input has at most 65536 partitions");
  require(demand(input, FLOWJIT_ALL) != FLOWJIT_FINISHED, "the input is finished");
  merger_.set_partitions(input, count);
}

// Returns how many rows it has taken, a bad one included.
size_t Run::feed(size_t input, size_t partition, const Batch& batch) {
  size_t begin = 0;
  for (const Importer::Fault& fault : inputs_[input].importer.faults()) {
    merger_.push(input, partition, batch, begin, fault.row);
    if (refusal_) return cut_.end != 0 ? cut_.end : fault.row;
    bad_row(Origin::of(input, label_of(batch, fault.row)), {}, fault.cause);
    begin = fault.row + 1;
    if (refusal_) return begin;
  }
  merger_.push(input, partition, batch, begin, batch.rows);
  return cut_.end != 0 ? cut_.end : batch.rows;
}

// `import` gives the slice's first so many rows.
template <typename Import>
void Run::push_slice(size_t input, size_t partition, size_t rows, const int64_t* labels,
                     Import import) {
  auto& [importer, rows_before, helpers] = inputs_[input];
  const bool may_cut = program_.survives_bad_rows() && rows > 1;
  const std::vector<LocalTimes> local_times =
      may_cut ? importer.local_times() : std::vector<LocalTimes>();
  const Batch batch{rows, import(rows), labels, rows_before + 1, may_cut ? &cut_ : nullptr};
  importer.number_rows(rows_before, rows);
  rows_before += static_cast<int64_t>(rows);
  begin_batch();
  cut_ = {};
  const size_t taken = feed(input, partition, batch);
  if (taken == rows || !may_cut) return;
  rows_before -= static_cast<int64_t>(rows - taken);
  importer.set_local_times(local_times);
  if (taken != 0) import(taken);
}

// Lets the engine's threads import the rows. False if it has taken none.
bool Run::push_morsels(size_t input, size_t partition, const ArrowSchema* schema,
                       const ArrowArray* batch, const int64_t* labels) {
  auto& [importer, rows_before, helpers] = inputs_[input];
  if (settings_.threading.workers == nullptr || !importer.takes_any_order() ||
      !merger_.lets_pass(input, partition))
    return false;
  const int64_t first = std::exchange(rows_before, rows_before + batch->length);
  ArrowMorsels morsels(importer, helpers, {schema, batch, labels, first});
  begin_batch();
  if (!engine_->push_morsels(input, morsels, batch->length)) {
    rows_before = first;
    return false;
  }
  check_memory();
  return true;
}

size_t Run::slice_rows(size_t rows) const {
  return rows <= Importer::kSliceRows
             ? rows
             : std::min(rows, std::max(Importer::kSliceRows, engine_->rows_wanted()));
}

void Run::push(size_t input, size_t partition, const ArrowSchema* schema, const ArrowArray* batch,
               const int64_t* labels) {
  check_open(input, partition);
  Importer& importer = inputs_[input].importer;
  importer.open(schema, batch);
  const auto rows = static_cast<size_t>(batch->length);
  uint64_t label_bits = 0;
  for (size_t row = 0; labels != nullptr && row < rows; ++row) label_bits |= labels[row];
  require(label_bits >> Origin::kLabelBits == 0, "a label is negative, or 2^55 or more");

  if (rows != 0 && push_morsels(input, partition, schema, batch, labels)) return;
  for (size_t begin = 0, count = 0; begin < rows && !refusal_; begin += count) {
    count = slice_rows(rows - begin);
    push_slice(input, partition, count, labels != nullptr ? labels + begin : nullptr,
               [&](size_t first_rows) { return importer.import_arrow(begin, first_rows); });
    check_memory();
  }
}

void Run::push(size_t input, size_t partition, const flowjit_value* values, size_t column_count,
               size_t rows) {
  check_open(input, partition);
  Importer& importer = inputs_[input].importer;
  importer.check(values, column_count, rows);
  const ColumnView* borrowed = rows == 1 ? importer.borrow_row(values) : nullptr;
  for (size_t begin = 0, count = 0; begin < rows && !refusal_; begin += count) {
    count = slice_rows(rows - begin);
    push_slice(input, partition, count, nullptr, [&](size_t first_rows) {
      return borrowed != nullptr
                 ? borrowed
                 : importer.import_values(values + begin * column_count, first_rows);
    });
    if (count > 1 || inputs_[input].rows % kSingleRowsPerMemoryCheck == 0) check_memory();
  }
}

void Run::finish(size_t input, size_t partition) {
  if (input != FLOWJIT_ALL) check_input(input);
  require(
      partition == FLOWJIT_ALL || (input != FLOWJIT_ALL && partition < merger_.partitions(input)),
      "the input has no such partition");
  merger_.finish(input, partition);
}

void Run::advance_watermark(size_t input, int64_t watermark) {
  if (input != FLOWJIT_ALL) check_input(input);
  merger_.advance_watermark(input, watermark);
}

void Run::advance_clock(int64_t now) {
  require(now <= merger_.event_times().last,
          "the clock is past the last time: flowjit_advance_clock counts microseconds");
  merger_.advance_clock(now);
}

flowjit_demand Run::demand(size_t input, size_t partition) const {
  if (input >= inputs_.size()) return FLOWJIT_FINISHED;
  const size_t partitions = merger_.partitions(input);
  if (partition < partitions) return merger_.demand(input, partition);
  flowjit_demand most = FLOWJIT_FINISHED;
  for (size_t each = 0; partition == FLOWJIT_ALL && each < partitions; ++each) {
    most = std::min(most, merger_.demand(input, each));
  }
  return most;
}

std::optional<Reject> Run::pull_reject() {
  if (rejects_.empty()) return std::nullopt;
  Reject reject = std::move(rejects_.front());
  rejects_.pop_front();
  return reject;
}

bool Run::has_taken_rows() const {
  return std::ranges::any_of(inputs_, [](const Input& input) { return input.rows != 0; });
}

}  // namespace flowjit::embed
