#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "io/files/input_file.h"
#include "io/position.h"
#include "io/source.h"

namespace flowjit::io {

inline constexpr size_t kOpeningBytes = 4096;

// The start of a text, by which it is known again under any name, compressed or not, or in a pipe.
struct Mark {
  // Saved as these numbers.
  enum class Kind {
    None = 0,     // Any text will do.
    File = 1,     //
    Pipe = 2,     //
    Sampled = 3,  // From version 1: `size` counts the file's own bytes, and `sum` is a fingerprint.
  };

  Kind kind = Kind::None;
  int64_t size = 0;
  uint32_t sum = 0;
  bool has_rows = false;  // Without one, every file of the input starts so.
  std::string opening;  // Its first few lines. At the top of a file, those that are yet to be read.
  FileStamp stamp;
  int64_t seen_at = 0;       // As in InputFile.
  bool is_in_array = false;  // Then its rows do not end with their lines. The layout saves this.

  void save(PositionWriter& out) const;
  static Mark load(PositionReader& in);
};

// The start of a file's text, as text_of gives it. Empty if it cannot be read.
std::string opening_of(const std::string& path, const std::string& address,
                       const ReadOptions& options);

// How a file is now, beside the mark that was made in one.
enum class Likeness { Same, Longer, LastRowLonger, Shorter, Other };
Likeness compare_with(const Mark& mark, const std::string& path, const std::string& address,
                      const ReadOptions& options);
inline bool holds(Likeness likeness) { return likeness <= Likeness::Longer; }

// As many lines of an opening as another text is unlikely to start with by chance: the first, which
// may be a header, and those that make 20 bytes more. So one row with a time, or ten of one digit.
std::string_view telling_lines(std::string_view opening);

}  // namespace flowjit::io
