#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/workers.h"
#include "io/arrow/library.h"
#include "io/files/byte_stream.h"

namespace flowjit::io::columnar {

// The start of a file or a pipe, by which a resumed job knows it again.
struct ContentMark {
  int64_t size = 0;
  uint32_t sum = 0;

  bool operator==(const ContentMark&) const = default;
};

// The slices of one file, in order. No call waits for a pipe.
class Slices {
 public:
  enum class Supply { Rows, Schema, Paused, Ended };

  virtual ~Slices() = default;

  // Schema comes first, and again whenever it changes. Call select() after it.
  virtual Supply next(Slice& slice) = 0;
  virtual OwnedSchema schema() const = 0;
  // Passes over some of the `unwanted` rows if it can do so without reading them, and gives how
  // many.
  virtual int64_t select(std::span<const int> fields, int64_t unwanted) = 0;
  // How much of it has been given, from 0 to 1, if it has a footer.
  virtual double share() const { return 0; }
  // Of a stream, up to the last slice.
  virtual ContentMark mark() const { return {}; }
};

// Helpers decode the next slices while the caller has this one.
std::unique_ptr<Slices> group_slices(std::unique_ptr<FileReader> reader, Workers* workers);
// `head` has already been taken from `bytes`.
std::unique_ptr<Slices> stream_slices(std::string head, std::shared_ptr<ByteStream> bytes,
                                      bool keeps_mark);

}  // namespace flowjit::io::columnar
