#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/epoch.h"
#include "io/formats/chunk.h"
#include "io/inference/field.h"

namespace flowjit::io {

// Reads a value in any spelling that its column allows. It is the slow way, for what the loops over
// plain values pass over. `text` is trimmed, and no null word.
class CellReader {
 public:
  CellReader(const Field& field, const SourceSpec& spec) : field_(field), spec_(spec) {}

  std::optional<double> read_float(std::string_view text, Cell::Kind kind) const;
  // In units of 10^-scale.
  std::optional<Int128> read_exact(std::string_view text, Cell::Kind kind, int scale) const;
  std::optional<int64_t> read_duration(std::string_view text, Cell::Kind kind) const;
  std::optional<WrittenTime> read_time(std::string_view text);
  // In any order of day and month.
  bool is_date(std::string_view text) const;
  // Why `text` does not fit, and what would make it.
  std::string misfit(std::string_view text, Cell::Kind kind) const;

 private:
  std::optional<std::string> plain(std::string_view text, Cell::Kind kind) const;
  std::optional<WrittenTime> read_spelled_time(std::string_view text) const;
  std::optional<WrittenTime> read_written_time(std::string_view text) const;
  std::optional<EpochNumber> read_epoch_number(std::string_view text) const;
  // Each is empty if it knows of no cause.
  std::string time_misfit(std::string_view text) const;
  std::string number_misfit(std::string_view text, Cell::Kind kind) const;
  Type wider_type(std::string_view text, Cell::Kind kind) const;

  const Field& field_;
  const SourceSpec& spec_;
  std::string_view last_text_;
  std::optional<WrittenTime> last_time_;
};

}  // namespace flowjit::io
