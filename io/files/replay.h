#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/formats/record_ends.h"

// What the start of a pipe says of how it goes on from the streams that earlier runs took.
namespace flowjit::io {

struct PipeHistory {
  std::span<const std::string> openings;  // Of each stream.
  bool from_first_stream = true;
  std::string_view recent;      // The end of the last one,
  std::string_view unfinished;  // and the row that it ends in the middle of.
  std::string_view uncounted;   // The start of its rows that the checkpoint does not cover.
  std::optional<RecordShape> shape;
  bool same_pipe = false;  // It is the very pipe that the last run had.
};

struct Sequel {
  enum class Kind {
    Replay,     // It starts again with the stream `index`: `cat f |`.
    Rest,       // After `skipped` bytes that the last stream ends with, it goes on with that.
    Uncounted,  // After `skipped` bytes of header, it starts again where the checkpoint was.
    NewStream,  // Its rows are new, and may have a header.
    Unclear,
  };

  Kind kind = Kind::NewStream;
  size_t index = 0;
  size_t skipped = 0;
};

// Nothing if that takes more of the pipe's `text`, unless it is `complete`.
std::optional<Sequel> judge_sequel(std::string_view text, bool complete,
                                   const PipeHistory& history);

}  // namespace flowjit::io
