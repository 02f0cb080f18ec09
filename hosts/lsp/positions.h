#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// How the protocol names files and places in them.
namespace flowjit::lsp {

// From 0. Characters are counted in UTF-16 code units.
struct Position {
  uint32_t line = 0;
  uint32_t character = 0;
};

struct Range {
  Position start;
  Position end;
};

struct FileRange {
  std::string path;
  Range range;
};

// `text` has plain line breaks. A position past the end of its line is at that end.
uint32_t offset_of(std::string_view text, Position position);
Range range_of(std::string_view text, uint32_t begin, uint32_t end);

// A URI that is not a file's, as of an unsaved buffer, stands for itself.
std::string path_of(const std::string& uri);
std::string uri_of(const std::string& path);

}  // namespace flowjit::lsp
