#pragma once

#include <string>
#include <vector>

#include "hosts/io/position.h"
#include "hosts/io/source.h"
#include "hosts/io/spelling.h"

namespace flowjit::io {

// A column, with how its values are spelled.
struct Field {
  Column column;
  bool declared = false;
  bool padded = false;  // Spaces around its unquoted text are no part of it.
  NumberStyle numbers;
  DateOrder date_order = DateOrder::Unknown;
  std::string number_doubt;  // Why it cannot be read as numbers without an option,
  std::string time_doubt;    // or as times.
  std::string text_note;     // What to know if it is read as text.
  ColumnUse use;
};

void save_fields(const std::vector<Field>& fields, PositionWriter& out);
std::vector<Field> load_fields(PositionReader& in);

// Each follows the value in a message.
inline constexpr const char* kNumberDoubt =
    "may have a decimal mark or a thousands separator; give --decimal-mark . or --decimal-mark ,";
inline constexpr const char* kDateDoubt =
    "does not show whether the day or the month comes first; give --date-order dmy, mdy or ymd, "
    "or --time-format";

// The declaration of the input with `name` as a `type`, in backticks.
std::string declaration(const SourceSpec& spec, const std::string& name, Type type);
// "an int"
std::string a_type(Type type);

}  // namespace flowjit::io
