#include "runtime/machine/key_share.h"

#include <bit>
#include <utility>

#include "base/value_text.h"
#include "runtime/state/key_table.h"

namespace flowjit::operators {

uint64_t hash_for_sharing(const state::Layout& layout, const std::byte* key, Precision precision) {
  // Not a table's multiplier, or a share's keys would crowd into a part of its slots.
  constexpr uint64_t kMultiplier = 0xD6E8FEB86659FD93;
  uint64_t hash = 0;
  for (const state::Field& field : layout.keys()) {
    const Datum value = field.read(key);
    std::optional<double> number = value.real;
    if (field.type == kInt) number = static_cast<double>(value.integer);
    if (field.type == kString && !value.null) number = parse_float(value.text.view());
    uint64_t word = number ? std::bit_cast<uint64_t>(*number)
                           : std::hash<std::string_view>()(value.text.view());
    if (field.type == kTime || field.type == kDuration) word = precision.to_micros(value.integer);
    hash = (std::rotl(hash, state::KeyTable::kRotation) ^ word ^ word >> 32) * kMultiplier;
  }
  return hash;
}

KeyShare::KeyShare(size_t index, size_t count, const std::vector<Type>& output_types)
    : index_(index),
      count_(count),
      types_(output_types),
      builder_(output_types,
               [this](OwnedBatch batch) {
                 batched_rows_ += batch.rows;
                 batches_.push_back(std::move(batch));
               }),
      owns_turn_(index == 0),
      row_(output_types.size()) {}

void KeyShare::note_rows() {
  const size_t rows = batched_rows_ + builder_.pending_rows();
  if (rows != noted_rows_)
    steps_.push_back({turn_, rows - std::exchange(noted_rows_, rows), false});
}

void KeyShare::note(Effect effect) {
  note_rows();
  steps_.push_back({turn_, 0, true});
  effects_.push_back(std::move(effect));
}

void KeyShare::bad_row(Origin origin, Span span, const std::string& cause) {
  if (owns_turn_) note([=](Effects& effects) { effects.bad_row(origin, span, cause); });
}

void KeyShare::late_row(StageId stage, Origin origin, int64_t time, int64_t watermark) {
  if (owns_turn_) note([=](Effects& effects) { effects.late_row(stage, origin, time, watermark); });
}

void KeyShare::time_leapt(const Leap& leap) {
  if (owns_turn_) note([=](Effects& effects) { effects.time_leapt(leap); });
}

void KeyShare::end_call(const std::exception_ptr& failure) {
  note_rows();
  builder_.flush();
  if (!failure) return;
  // The share that is heard gives its rows and fails first, unless this one alone lacked memory.
  if (!owns_turn_) ++turn_;
  note([failure](Effects& /*effects*/) { std::rethrow_exception(failure); });
}

void KeyShare::play_step(Effects& effects) {
  const Step step = steps_[played_];
  if (++played_ == steps_.size()) {
    steps_.clear();
    played_ = 0;
  }
  for (size_t row = 0; row < step.rows; ++row) play_row(effects.output(0));
  if (!step.has_effect) return;
  effects_.front()(effects);
  effects_.pop_front();
}

void KeyShare::play_row(BatchBuilder& output) {
  const OwnedBatch& batch = batches_.front();
  for (size_t column = 0; column < row_.size(); ++column) {
    row_[column] = batch.columns[column].at(types_[column], next_row_);
  }
  output.append(row_);
  if (++next_row_ < batch.rows) return;
  batches_.pop_front();
  next_row_ = 0;
}

}  // namespace flowjit::operators
