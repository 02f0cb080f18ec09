#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/files/mark.h"
#include "io/formats/layout.h"

namespace flowjit::io {

// A place in an input's files, as a checkpoint has it.
struct SavedPlace {
  bool started = false;     // Otherwise no row has been read, and `mark` is at a file's top.
  std::vector<Mark> ended;  // The ends of the files before it.
  Mark mark;
  int64_t offset = 0;
  int64_t file_bytes = 0;
  int64_t line = 1;
  std::optional<Layout> layout;
  bool followed = false;  // It is in a generation of the last address.
  // Otherwise the top of that file, which may be rotated before its turn comes.
  std::optional<Mark> waiting;
  int64_t stream = 0;  // In a pipe.
  std::vector<Mark> earlier_streams;

  void save(PositionWriter& out) const;
  static SavedPlace load(PositionReader& in);
};

// Where that place is among the files as they are named now.
struct FoundPlace {
  size_t index = 0;
  std::vector<Mark> ended;         // For each address before that.
  std::vector<std::string> trail;  // The rotated files to read before the last address.
};

// Throws if a file that matters is not as it was.
FoundPlace find_place(const SavedPlace& saved, const SourceSpec& spec);

}  // namespace flowjit::io
