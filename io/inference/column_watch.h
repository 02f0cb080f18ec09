#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>

#include "base/local_times.h"
#include "io/formats/chunk.h"
#include "io/inference/field.h"

namespace flowjit::io {

// Chunks are decoded apart and in any order. This does the part that depends on earlier rows.
class ColumnWatch {
 public:
  // Adds a fault for each key that floats would merge with an earlier one, as 3.10 with 3.1.
  void check_spellings(Chunk& chunk, std::span<const Field> fields, const SourceSpec& spec);
  // Moves the local times of rows [begin, end) that are of an hour's second pass.
  void settle_times(Chunk& chunk, size_t begin, size_t end, int32_t partition,
                    std::span<const Field> fields, const Zone& zone);
  GuessedTimes guessed_times() const;
  void count_in_nanos();

  void save(PositionWriter& out) const;
  void load(PositionReader& in);

 private:
  // By field: a hash of the text of each value.
  std::map<size_t, std::unordered_map<double, uint32_t>> spellings_;
  std::map<std::pair<int64_t, int64_t>, LocalTimes> times_;  // By partition and field.
};

}  // namespace flowjit::io
