#pragma once

#include <string>
#include <string_view>

#include "io/formats/csv_header.h"

namespace flowjit::io {

// Whether a text that would be read as CSV is something else. Any lines are CSV of one column.
struct FreeText {
  enum class Odds { None, Maybe, Surely };

  Odds odds = Odds::None;
  std::string_view format = "lines";  // That would read it.
};

// `text` is whole lines, and `header` was found in it.
FreeText judge_free_text(std::string_view text, const FoundHeader& header);

}  // namespace flowjit::io
