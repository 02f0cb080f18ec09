#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "base/type.h"
#include "io/formats/chunk.h"

namespace flowjit::io {

inline constexpr auto kAccessColumns = std::to_array<std::pair<std::string_view, Type>>({
    {"host", kString},
    {"user", kString},
    {"time", kTime},
    {"method", kString},
    {"path", kString},
    {"protocol", kString},
    {"status", kInt},
    {"bytes", kInt},
    {"referer", kString},
    {"agent", kString},
});

// Splits the lines of a rewound chunk in Apache's common or combined format:
//
//   host ident user [10/Oct/2000:13:55:36 -0700] "GET /a HTTP/1.0" 200 2326 "referer" "agent"
class AccessScanner {
 public:
  // Unless it `keeps_times` as they are written, it respells them in ISO 8601, which is read fast.
  AccessScanner(Chunk& chunk, bool keeps_times) : chunk_(chunk), keeps_times_(keeps_times) {}

  // Sets a cell for each column. Returns what is wrong with the line, or null.
  const char* scan(Span span, Cell* cells);

 private:
  Cell cell_of(std::string_view text) const;
  Cell text_cell(std::string_view text);
  Cell time_cell(std::string_view text);
  void split_request(std::string_view written, Cell* cells);

  Chunk& chunk_;
  bool keeps_times_;
  bool has_backslash_ = false;  // The line has one.
  std::string_view last_time_;
  Cell last_time_cell_{};
};

bool is_access_line(std::string_view line);

}  // namespace flowjit::io
