#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/files/followed_file.h"
#include "io/files/saved_place.h"
#include "io/files/spooled_pipe.h"
#include "io/files/text_files.h"

namespace flowjit::io {

// The files that an input names, one after the other and through their rotations.
class FileSequence final : public TextFiles {
 public:
  // With a `stream`, that is the content of the only file.
  FileSequence(const SourceSpec& spec, std::shared_ptr<ByteStream> stream);

  bool ended() const override { return stopped_ || (!reader_ && next_index_ == files_.size()); }
  void prepare_to_stop() override;
  void stop() override;

  bool live() const override;
  int ready_descriptor() const override;
  Progress progress(const FilePlace& place) const override;
  std::vector<std::string> take_notes() override { return std::exchange(notes_, {}); }

  size_t index() const override { return segment_ ? segment_->index : 0; }
  std::string path_of(size_t index) const override {
    return spec_.addresses[std::min(index, last())];
  }
  std::vector<size_t> files_after(const FilePlace& place) const override;

  std::string_view position_kind() const override { return "input files"; }
  void save(const FilePlace& place, PositionWriter& out) override;
  FilePlace resume(PositionReader& in) override;
  void release(const FilePlace& place, bool finished) override;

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

  std::optional<TextChunk> advance() override;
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
  std::shared_ptr<ChunkPool> pool_ = std::make_shared<ChunkPool>();
  std::optional<Layout> last_layout_;
  bool continues_ = false;  // The next segment goes on from the last, under the same address.
  bool draining_ = false;
};

}  // namespace flowjit::io
