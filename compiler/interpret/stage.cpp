#include "compiler/interpret/stage.h"

namespace flowjit::interpret {

Row World::blank_row() const {
  Row row;
  row.values.reserve(plan.columns.size());
  for (const plan::Column& column : plan.columns) row.values.emplace_back(column.type);
  return row;
}

void Stage::read_from(Stage& input, plan::Port port) {
  input.readers_.push_back({this, inputs_.empty() ? Side::Left : Side::Right, port});
  inputs_.push_back(&input);
}

void Stage::take_watermark(int64_t watermark, Side side) {
  if (watermark <= watermark_of(side)) return;
  input_watermarks_[static_cast<size_t>(side)] = watermark;
  if (combined_watermark() <= watermark_) return input_advanced();
  watermark_ = combined_watermark();
  emit_watermark(advance());
  input_advanced();
  if (!has_ended()) return;
  for (const Reader& reader : readers_) {
    if (reader.port != plan::Port::Main) reader.stage->take_watermark(kAfterAll, reader.side);
  }
}

void Stage::continue_from(const Stage& narrower, const Widening& widen) {
  for (size_t side = 0; side < input_watermarks_.size(); ++side) {
    input_watermarks_[side] = widen.last_tick(narrower.input_watermarks_[side]);
  }
  watermark_ = widen.last_tick(narrower.watermark_);
  outgoing_ = widen.last_tick(narrower.outgoing_);
  take_state(narrower, widen);
}

int64_t Stage::combined_watermark() const {
  return inputs_.size() == 2 ? std::ranges::min(input_watermarks_) : input_watermarks_[0];
}

int64_t Stage::greatest_time() const {
  int64_t greatest = kBeforeAll;
  for (const Stage* input : inputs_) greatest = std::max(greatest, input->greatest_time());
  return greatest;
}

int64_t Stage::shown_watermark() const {
  const auto [first, last] = world_.plan.zone.precision().times();
  return std::clamp(watermark_, first - 1, last + 1);
}

bool Stage::has_event_time() const { return std::ranges::any_of(inputs_, &Stage::has_event_time); }

bool Stage::is_satisfied() const {
  return !readers_.empty() && std::ranges::all_of(readers_, &Stage::is_satisfied, &Reader::stage);
}

void Stage::validate_readers(const Row& row) {
  for (const Reader& reader : readers_) {
    if (reader.port == plan::Port::Main) reader.stage->validate(row, reader.side);
  }
}

void Stage::emit(const Row& row, plan::Port port) {
  for (const Reader& reader : readers_) {
    if (reader.port != port) continue;
    try {
      reader.stage->take(row, reader.side);
    } catch (const Failure& failure) {
      reader.stage->reject(row, failure);
    }
  }
}

void Stage::emit_watermark(int64_t watermark) {
  if (watermark <= outgoing_) return;
  outgoing_ = watermark;
  for (const Reader& reader : readers_) {
    if (reader.port == plan::Port::Main) reader.stage->take_watermark(watermark, reader.side);
  }
}

void Stage::reject(const Row& row, const Failure& failure) {
  if (!row.origin.known()) throw RunError(failure.what(), failure.span);
  trace({}, [&] { return fmt::format("bad row: {}", failure.what()); });
  world_.effects.bad_row(row.origin, failure.span, failure.what());
}

void Stage::handle_late(const Row& row, const Key& key, plan::LatePolicy policy, Side side) {
  const bool diverted = policy == plan::LatePolicy::Divert;
  trace(key, [&] {
    return fmt::format("late row at {}: the watermark is {}", time_text(row.time),
                       time_text(watermark_of(side)));
  });
  world_.effects.late_row(id(), row.origin, row.time, watermark_of(side));
  if (diverted) emit(row, side == Side::Left ? plan::Port::Late : plan::Port::LateRight);
}

StageUsage Stage::usage_of(size_t keys, size_t rows, size_t timers) const {
  const size_t row_bytes = sizeof(Row) + world_.plan.columns.size() * sizeof(Value);
  return {.stage = id(), .keys = keys, .timers = timers, .bytes = std::max(keys, rows) * row_bytes};
}

std::string Stage::text(const Value& value) const {
  return value.is_null() ? "null" : to_text(value.type(), value.datum(), world_.plan.zone);
}

std::string Stage::text(const Key& key) const {
  std::string joined;
  for (const Value& value : key) joined.append(&value == key.data() ? "" : ",").append(text(value));
  return joined;
}

std::string Stage::time_text(int64_t time) const {
  const auto [first, last] = world_.plan.zone.precision().times();
  if (time < first) return "before all times";
  if (time > last) return "after all times";
  return text(make_integer(kTime, time));
}

}  // namespace flowjit::interpret
