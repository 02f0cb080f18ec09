#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "runtime/source_span.h"

namespace flowjit {

struct Location {
  std::string_view file;
  uint32_t line = 0;    // From 1.
  uint32_t column = 0;  // From 1, in characters.
};

// The files of one query. File 0 is the query itself, and file 1 the standard library.
class SourceSet {
 public:
  uint32_t add(std::string name, std::string text);

  size_t size() const { return files_.size(); }
  const std::string& name(uint32_t file) const { return files_.at(file).name; }
  const std::string& text(uint32_t file) const { return files_.at(file).text; }
  std::string_view text(Span span) const;

  Location locate(Span span) const;
  // "orders.flow:3:7"
  std::string place(Span span) const;
  // The span's first line and, under it, a line that marks the span. Each ends in a line break.
  std::string excerpt(Span span) const;

 private:
  struct File {
    std::string name;
    std::string text;
  };
  std::deque<File> files_;
};

}  // namespace flowjit
