#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hosts/io/file_reader.h"

namespace flowjit::io {

// A place between two records of an input's files.
struct FilePlace {
  std::shared_ptr<Segment> segment;  // Absent at the very start.
  int64_t offset = 0;
  int64_t file_bytes = 0;  // As in TextChunk.
  int64_t line = 1;
};

// An input's files, one after the other and through their rotations.
class FileSequence {
 public:
  // With a `stream`, that is the content of the only file.
  FileSequence(const SourceSpec& spec, std::shared_ptr<ByteStream> stream);

  // Nothing if no whole record has come, or if ended(). What it throws, it throws again.
  std::optional<TextChunk> next();
  bool ended() const { return stopped_ || (!reader_ && next_index_ == files_.size()); }
  // Returns the size of the unfinished record that this leaves unread.
  size_t stop();

  bool failed() const { return failure_ != nullptr; }
  bool live() const;
  int ready_descriptor() const;
  size_t index() const { return next_index_ - 1; }  // Of the file being read.
  Progress progress(const FilePlace& place) const;

  void save(const FilePlace& place, PositionWriter& out) const;
  // Throws if a file is not as it was.
  FilePlace resume(PositionReader& in);

 private:
  struct File {
    FileFacts facts;
    int64_t bytes_read = 0;  // Once it has ended.
    mutable std::optional<int64_t> fingerprint;
  };

  bool follows(size_t index) const { return spec_.options.follow && index + 1 == files_.size(); }
  void open(size_t index, bool continues);
  std::optional<TextChunk> advance();
  void verify(size_t index, int64_t size, int64_t fingerprint, bool whole) const;

  const SourceSpec& spec_;
  std::shared_ptr<ByteStream> stream_;
  std::vector<File> files_;
  size_t next_index_ = 0;
  std::shared_ptr<Segment> segment_;
  std::optional<FileReader> reader_;
  std::optional<Layout> last_layout_;
  std::exception_ptr failure_;
  bool stopped_ = false;
};

}  // namespace flowjit::io
