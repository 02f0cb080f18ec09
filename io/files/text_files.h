#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/files/file_reader.h"
#include "io/inference/field.h"

namespace flowjit::io {

// A place between two records of an input's files.
struct FilePlace {
  std::shared_ptr<Segment> segment;  // Absent at the very start.
  int64_t offset = 0;
  int64_t file_bytes = 0;  // As in TextChunk.
  int64_t line = 1;        // A packed TextPlace.
  uint32_t sum = 0;        // Of the text before `offset`.
  bool is_within_array = false;
};

// The text of an input's files, in chunks, and the places in it that checkpoints keep.
class TextFiles {
 public:
  virtual ~TextFiles() = default;

  // Nothing if no whole record has come, or if ended(). What it throws, it throws again.
  std::optional<TextChunk> next() {
    if (failure_ && !stopped_) std::rethrow_exception(failure_);
    try {
      return advance();
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }
  virtual bool ended() const = 0;
  // To end the input, call the first, take the chunks that are at hand, and call the second. After
  // it next() gives only what no later run could read.
  virtual void prepare_to_stop() {}
  virtual void stop() = 0;

  bool failed() const { return failure_ != nullptr; }
  virtual bool live() const = 0;
  virtual int ready_descriptor() const { return -1; }
  virtual Progress progress(const FilePlace& place) const = 0;
  virtual std::vector<std::string> take_notes() = 0;

  // Files go by the `index` of their segments.
  virtual size_t index() const = 0;  // Of the one being read.
  virtual std::string path_of(size_t index) const = 0;
  // Those that are known to come after `place`.
  virtual std::vector<size_t> files_after(const FilePlace& place) const = 0;
  // The columns that their paths make.
  virtual std::vector<Field> path_columns() const { return {}; }

  // All before `place` has been handed out.
  virtual void pass(const FilePlace& /*place*/) {}
  virtual std::string_view position_kind() const = 0;
  virtual void save(const FilePlace& place, PositionWriter& out) = 0;
  // Comes first if there is a `spec.resume`. Throws if the files are not as they were.
  virtual FilePlace resume(PositionReader& in) = 0;
  // A checkpoint now covers all before `place`.
  virtual void release(const FilePlace& /*place*/, bool /*finished*/) {}

 protected:
  bool stopped_ = false;

 private:
  virtual std::optional<TextChunk> advance() = 0;

  std::exception_ptr failure_;
};

}  // namespace flowjit::io
