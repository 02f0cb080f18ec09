#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace flowjit::io {

struct HeadRecord {
  std::vector<std::string> fields;  // Trimmed.
  bool padded = false;
  const char* fault = nullptr;
  int64_t line = 0;  // From 0.
  size_t next = 0;   // Where the next line starts,
  int64_t next_line = 0;
};

struct HeaderSearch {
  char delimiter = 0;  // Else the commonest in the header.
  bool prefers_tab = false;
  bool needs_row = false;  // Of a text that is not complete: wait for a row below the first.
  bool past_titles = true;
  std::vector<std::string> names;  // That the header may be expected to hold.
};

struct FoundHeader {
  HeadRecord record;
  char delimiter = ',';
  bool after_title = false;
  bool has_known_name = false;
  bool looks_like_data = false;
};

// The first record, unless that and the next few are a title. Nothing if `text` shows too little.
std::optional<FoundHeader> find_header(std::string_view text, bool complete,
                                       const HeaderSearch& search);

}  // namespace flowjit::io
