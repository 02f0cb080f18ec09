#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hosts/io/chunk.h"
#include "hosts/io/input_file.h"
#include "hosts/io/layout.h"

namespace flowjit::io {

// One of an input's files, from its start or its rotation to its end.
struct Segment {
  size_t index = 0;                 // Of its address.
  std::shared_ptr<InputFile> file;  // Absent for a stream that the host gave.
  bool converted = false;           // Decompressed or decoded, so that it cannot seek.
  std::optional<Layout> layout;
  int64_t first_line = 1;  // Of its first chunk.
  std::vector<std::string> notes;
};

struct TextChunk {
  std::shared_ptr<Chunk> chunk;
  std::shared_ptr<Segment> segment;
  int64_t offset = 0;      // In the converted text.
  int64_t file_bytes = 0;  // Read from the file by then.
};

// For the source to put in words, since only it knows the line.
struct RecordTooLong : std::exception {};

// Cuts a segment into chunks of whole records. The first one, which may be empty, comes once the
// layout is known.
class FileReader {
 public:
  // `previous` and `continues` are as in HeadRequest.
  FileReader(const SourceSpec& spec, std::shared_ptr<Segment> segment,
             std::shared_ptr<ByteStream> bytes, std::optional<Layout> previous, bool continues);

  // Goes on from `offset`, where the segment's layout is known.
  void resume(int64_t offset);
  // Nothing if no whole record has come, or if ended().
  std::optional<TextChunk> next();
  bool ended() const { return ended_ && filling_->size == 0; }
  // Reads no more. Returns the size of the unfinished record that this leaves unread.
  size_t abandon();
  const Segment& segment() const { return *segment_; }

 private:
  bool fill(size_t goal);
  bool take_head();
  TextChunk cut(size_t size);
  std::shared_ptr<Chunk> spare_chunk();

  const SourceSpec& spec_;
  std::shared_ptr<Segment> segment_;
  std::shared_ptr<ByteStream> bytes_;
  std::optional<Layout> previous_;
  bool continues_;
  std::shared_ptr<Chunk> filling_ = std::make_shared<Chunk>();
  std::vector<std::shared_ptr<Chunk>> pool_;
  int64_t offset_ = 0;   // Of `filling_`.
  size_t examined_ = 0;  // This much of `filling_` holds no whole record.
  bool ended_ = false;
  std::exception_ptr failure_;  // Thrown after the records before it.
};

}  // namespace flowjit::io
