#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/posix.h"

namespace flowjit::io {

// A place in what a pipe has brought. Each run that brings new rows starts another stream.
struct StreamPlace {
  int64_t stream = 0;
  int64_t offset = 0;

  auto operator<=>(const StreamPlace&) const = default;
};

// The text that has been taken from a pipe and that no checkpoint covers yet, in files named
// PREFIX-STREAM-OFFSET. They outlive the process, but are not synced.
class Spool {
 public:
  // Finds the files that an earlier run left.
  explicit Spool(std::string prefix);

  // Of the last stream, if it holds any.
  std::optional<StreamPlace> end() const;
  // 0 if it holds nothing there.
  size_t read(StreamPlace from, std::span<char> room);
  std::string text(StreamPlace from, size_t most);
  // As much of the `most` bytes before `end` as it holds.
  std::string text_before(StreamPlace end, int64_t most);

  void append(StreamPlace at, std::string_view bytes);
  // Moves what a pipe has, in one step, so that no kill can lose it on the way. 0 if it has nothing
  // or if its bytes cannot be moved so.
  size_t take_from(int pipe, StreamPlace at);

  void drop_from(StreamPlace place);
  // Only whole files go.
  void drop_before(StreamPlace place);

 private:
  struct Part {
    StreamPlace start;
    int64_t size = 0;
    Descriptor file;

    StreamPlace end() const { return {start.stream, start.offset + size}; }
  };

  std::string path_of(const Part& part) const;
  int descriptor_of(Part& part);
  Part& part_to_extend(StreamPlace at);
  [[noreturn]] void fail(const char* action, const Part& part) const;

  std::string prefix_;
  std::deque<Part> parts_;
};

}  // namespace flowjit::io
