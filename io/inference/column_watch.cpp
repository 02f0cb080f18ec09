#include "io/inference/column_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/arithmetic.h"

namespace flowjit::io {
namespace {

// On a stream, keys have no end.
constexpr size_t kMostSpellings = size_t{1} << 18;

}  // namespace

void ColumnWatch::check_spellings(Chunk& chunk, std::span<const Field> fields,
                                  const SourceSpec& spec) {
  const size_t known_faults = chunk.faults.size();
  for (size_t index = 0; index < fields.size() && chunk.rows > 0; ++index) {
    if (!fields[index].is_guessed_float_key()) continue;
    const ColumnData& data = chunk.columns[index];
    const std::string& name = fields[index].column.name;
    auto& seen = spellings_[index];
    for (const auto& [row, spelling] : data.spellings) {
      const auto value = std::bit_cast<double>(data.values.words()[row]);
      if (row < chunk.first_row || !data.values.is_valid(row) || !std::isfinite(value)) continue;
      if (seen.size() == kMostSpellings) seen.clear();
      if (seen.try_emplace(value, spelling).first->second == spelling) continue;
      chunk.faults.push_back(
          {row, name, fmt::to_string(value),
           fmt::format("{} was spelled in another way before; to keep such keys apart, declare {}, "
                       "or to merge them, {}",
                       value, declaration(spec, name, kString), declaration(spec, name, kFloat)),
           index});
    }
  }
  if (chunk.faults.size() > known_faults) chunk.sort_faults();
}

void ColumnWatch::settle_times(Chunk& chunk, size_t begin, size_t end, int32_t partition,
                               std::span<const Field> fields, const Zone& zone) {
  for (size_t index = 0; index < fields.size() && zone.changes_clocks(); ++index) {
    if (!fields[index].use.used || fields[index].use.type != kTime) continue;
    const ColumnData& data = chunk.columns[index];
    LocalTimes& times = times_[{partition, index}];
    auto doubt = std::ranges::lower_bound(data.doubts, begin, {}, &DoubtfulTime::row);
    for (size_t row = begin; row < end; ++row) {
      const auto time = data.values.words()[row];
      if (doubt != data.doubts.end() && doubt->row == row) {
        data.values.words()[row] = times.take(time, (doubt++)->change, zone.precision());
      } else if (data.values.is_valid(row)) {
        times.take(time);
      }
    }
  }
}

GuessedTimes ColumnWatch::guessed_times() const {
  GuessedTimes guessed;
  for (const auto& [column, times] : times_) guessed += times.guessed();
  return guessed;
}

void ColumnWatch::count_in_nanos() {
  for (auto& [column, times] : times_) {
    LocalTimes::Saved saved = times.save();
    for (const size_t index : LocalTimes::kSavedTimes) {
      saved[index] = saturated(Int128{saved[index]} * kNanos.microsecond());
    }
    times = LocalTimes::restore(saved);
  }
}

void ColumnWatch::save(PositionWriter& out) const {
  out.number(static_cast<int64_t>(times_.size()));
  for (const auto& [column, times] : times_) {
    out.number(column.first).number(column.second);
    for (const int64_t number : times.save()) out.number(number);
  }
}

void ColumnWatch::load(PositionReader& in) {
  for (size_t left = in.version() > 1 ? in.count() : 0; left > 0; --left) {
    const std::pair<int64_t, int64_t> column{in.number(), in.number()};
    LocalTimes::Saved saved;
    for (int64_t& number : saved) number = in.number();
    times_[column] = LocalTimes::restore(saved);
  }
}

}  // namespace flowjit::io
