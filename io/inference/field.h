#pragma once

#include <string>
#include <vector>

#include "io/inference/spelling.h"
#include "io/position.h"
#include "io/source.h"

namespace flowjit::io {

// A column, with how its values are spelled.
struct Field {
  Column column;
  bool declared = false;
  bool padded = false;  // Spaces around its unquoted text are no part of it.
  NumberStyle numbers;
  DateOrder date_order = DateOrder::Unknown;
  int64_t epoch_unit = 0;    // In nanoseconds, if its times are numbers.
  bool omissible = false;    // A row may end before it.
  std::string number_doubt;  // Why it cannot be read as numbers without an option,
  std::string time_doubt;    // or as times.
  std::string epoch_doubt;   // Why its numbers cannot be taken to count from 1970.
  std::string text_note;     // What to know if it is read as text.
  ColumnUse use;

  // What the rows that have been handed out say about widening.
  bool is_blank = false;       // It has had no value, so its type is only the query's choice.
  bool is_as_written = true;   // Every value prints as it was written.
  bool has_vast_ints = false;  // Past 2^53.

  bool is_number() const { return use.type == kInt || use.type == kFloat; }
  // Its ints are nanoseconds since 1970, or may be.
  bool counts_nanos() const {
    return use.type == kInt && use.roles.has(Roles::EventTime) && epoch_unit <= 1;
  }
  bool may_become_text() const {
    return !declared && is_as_written && is_number() &&
           !use.roles.has(Roles::Ordered | Roles::Computed);
  }
  // Only a guess makes it floats, and the query has no use for them as numbers.
  bool is_guessed_float() const {
    return !declared && use.used && use.type == kFloat &&
           use.roles.has(Roles::Grouped | Roles::Passed) && !use.roles.has(Roles::Computed);
  }
  bool is_guessed_float_key() const { return is_guessed_float() && use.roles.has(Roles::Grouped); }
};

// Of --time-format. A message's timestamp is not written by the user.
std::string_view time_format_of(const std::string& column, const SourceSpec& spec);

// Whether a column that comes later would seem to reach an output: each of these is used, alone or
// with its object, or else the query has named it to drop it.
bool passes_new_columns(std::span<const Field> fields, const SourceSpec& spec);

void save_fields(const std::vector<Field>& fields, PositionWriter& out);
std::vector<Field> load_fields(PositionReader& in);
// The `saved` fields in their places, with what a later sample has `found` of others and of those
// that had shown no value.
std::vector<Field> revise_fields(std::vector<Field> saved, std::vector<Field> found,
                                 std::span<const Column> declared);

// Each follows the value in a message.
inline constexpr const char* kNumberDoubt =
    "may have a decimal mark or a thousands separator; give --decimal-mark . or --decimal-mark ,";
inline constexpr const char* kDateDoubt =
    "does not show whether the day or the month comes first; give --date-order dmy, mdy or ymd, "
    "or --time-format";

// The declaration of the input with `name` as a `type`, in backticks.
std::string declaration(const SourceSpec& spec, const std::string& name, Type type);
// "--null unavailable", quoted for a shell if need be. Empty if `text` is no likely marker.
std::string null_option(std::string_view text);

}  // namespace flowjit::io
