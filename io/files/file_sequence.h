#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/files/file_reader.h"
#include "io/files/followed_file.h"
#include "io/files/saved_place.h"
#include "io/files/spooled_pipe.h"

namespace flowjit::io {

// A place between two records of an input's files.
struct FilePlace {
  std::shared_ptr<Segment> segment;  // Absent at the very start.
  int64_t offset = 0;
  int64_t file_bytes = 0;  // As in TextChunk.
  int64_t line = 1;
  uint32_t sum = 0;  // Of the text before `offset`.
};

// An input's files, one after the other and through their rotations.
class FileSequence {
 public:
  // With a `stream`, that is the content of the only file. With `spec.resume`, call resume() next.
  FileSequence(const SourceSpec& spec, std::shared_ptr<ByteStream> stream);

  // Nothing if no whole record has come, or if ended(). What it throws, it throws again.
  std::optional<TextChunk> next();
  bool ended() const { return stopped_ || (!reader_ && next_index_ == files_.size()); }
  // To end the input, call the first, take the chunks that are at hand, and call the second. After
  // it next() gives only what no later run could read.
  void prepare_to_stop();
  void stop();

  bool failed() const { return failure_ != nullptr; }
  bool live() const;
  int ready_descriptor() const;
  size_t index() const { return segment_ ? segment_->index : 0; }  // Of the file being read.
  Progress progress(const FilePlace& place) const;
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

  void save(const FilePlace& place, PositionWriter& out) const;
  // Throws if the files are not as they were.
  FilePlace resume(PositionReader& in);
  // A checkpoint now covers all before `place`.
  void release(const FilePlace& place, bool finished);

 private:
  struct File {
    FileFacts facts;
    Mark end;  // Once it has ended.
  };

  size_t last() const { return files_.size() - 1; }
  bool is_checkpointed() const { return !spec_.spool.empty(); }
  bool reads_followed() const { return followed_ && next_index_ == last(); }
  void inspect(size_t end);
  void follow(const std::vector<std::string>& trail = {}, const Mark& mark = {});
  void go_to(SavedPlace& saved);

  std::optional<TextChunk> advance();
  std::shared_ptr<Segment> new_segment(std::optional<SpooledPipe::Resume> pipe = {});
  void open(std::shared_ptr<Segment> segment, bool continues);
  void open_at(std::shared_ptr<Segment> segment, const Mark& mark, int64_t offset);
  std::shared_ptr<Segment> top_of_segment() const;
  bool has_next_stream() const;
  bool may_end_within_row() const;
  void end_segment();
  bool go_past_cut();
  void start_next_stream();
  void recover();
  void note_unfinished_row();
  void finish_stopping();

  const SourceSpec& spec_;
  std::shared_ptr<ByteStream> stream_;
  std::vector<File> files_;
  std::vector<std::string> notes_;
  std::optional<FollowedFile> followed_;
  std::map<size_t, std::shared_ptr<SpooledPipe>> pipes_;  // By index, until they are released.
  bool has_stale_spool_ = false;  // A file has taken the place of the first pipe.
  size_t first_index_ = 0;
  size_t next_index_ = 0;  // Of the first file that has not ended.
  std::shared_ptr<Segment> first_segment_;
  std::shared_ptr<Segment> segment_;
  std::optional<FileReader> reader_;
  std::optional<Layout> last_layout_;
  bool continues_ = false;  // The next segment goes on from the last, under the same address.
  std::exception_ptr failure_;
  bool draining_ = false;
  bool stopped_ = false;
};

}  // namespace flowjit::io
