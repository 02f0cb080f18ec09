#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/files/arrivals.h"
#include "io/files/text_files.h"

namespace flowjit::io {

// How a saved place in folders starts.
struct FolderPlace {
  static constexpr std::string_view kKind = "input folders";

  std::string words = "the start";  // For people.
  bool has_header = false;

  static FolderPlace load(PositionReader& in) { return {in.text(), in.flag()}; }
};

// The files of an input's folders and globs. A file that is still being written is read as far as
// it has whole records, and then visited again. Each visit is a segment.
class FolderSequence final : public TextFiles {
 public:
  explicit FolderSequence(const SourceSpec& spec);

  bool ended() const override { return stopped_ || (!reader_ && arrivals_->ended()); }
  void stop() override { stopped_ = true; }

  bool live() const override { return spec_.options.follow; }
  Progress progress(const FilePlace& place) const override;
  std::vector<std::string> take_notes() override;

  size_t index() const override { return stays_.empty() ? 0 : stays_.back().visit.number; }
  std::string path_of(size_t index) const override { return arrivals_->path_of(index); }
  std::vector<size_t> files_after(const FilePlace& place) const override;
  std::vector<Field> path_columns() const override;

  void pass(const FilePlace& place) override;
  std::string_view position_kind() const override { return FolderPlace::kKind; }
  void save(const FilePlace& place, PositionWriter& out) override;
  FilePlace resume(PositionReader& in) override;

 private:
  // A visit that is not yet recorded, since it goes on or its rows wait to be handed out.
  struct Stay {
    Visit visit;
    std::shared_ptr<Segment> segment;
    int64_t chunks = 0;
    int64_t array_line = 1;  // The `end_line` of the last of them.
    std::optional<Bookmark> end;
  };

  std::optional<TextChunk> advance() override;
  bool open_next();
  void open(const Visit& visit, const std::shared_ptr<Segment>& segment);
  void go_to_bookmark(const Visit& visit, Segment& segment);
  void leave();
  void set_line(size_t file, int64_t line);
  std::shared_ptr<const std::string> saved_head(const Layout& layout);

  const SourceSpec& spec_;
  std::optional<Arrivals> arrivals_;
  std::deque<Stay> stays_;
  std::optional<FileReader> reader_;  // Of the last of them.
  std::shared_ptr<ChunkPool> pool_ = std::make_shared<ChunkPool>();
  std::optional<Layout> last_layout_;
  std::shared_ptr<const std::string> last_head_;
  FolderPlace last_place_;
  std::vector<std::string> notes_;
};

}  // namespace flowjit::io
