#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/files/listing.h"
#include "io/files/mark.h"
#include "io/formats/chunk.h"
#include "io/formats/json_array.h"
#include "io/formats/layout.h"

namespace flowjit::io {

// One of an input's files, from its start or its rotation to its end; or one stream of a pipe.
struct Segment {
  size_t index = 0;  // Of its address, or its number in a folder.
  std::string address;
  std::vector<PathValue> constants;
  std::shared_ptr<InputFile> file;  // Absent for a stream that the host gave.
  bool converted = false;           // Decompressed or decoded, so that it cannot seek.
  std::optional<Layout> layout;
  int64_t first_line = 1;  // Of its first chunk, as a packed TextPlace.
  std::vector<std::string> notes;

  // What a mark in it is made of.
  Mark::Kind kind = Mark::Kind::None;
  std::string opening;
  int64_t head_size = 0;
  bool followed = false;  // It is a generation of the last address.
  int64_t stream = 0;
  std::vector<Mark> earlier_streams;

  // `sum` is that of the text before `offset`.
  Mark mark_at(int64_t offset, uint32_t sum) const;
};

struct TextChunk {
  std::shared_ptr<Chunk> chunk;
  std::shared_ptr<Segment> segment;
  int64_t offset = 0;      // In the converted text.
  int64_t file_bytes = 0;  // Read from the file by then.
  uint32_t sum = 0;        // Of the text before it,
  uint32_t end_sum = 0;    // and with it.
  // Where an array's chunk ends. The lines of others are counted as they are decoded.
  int64_t end_line = 1;
  bool ends_within_array = false;

  // Keeps `size` bytes of whole records, and returns the rest.
  TextChunk split_off(size_t size);
};

// Fresh memory would cost a page fault for every few dozen rows.
using ChunkPool = std::vector<std::shared_ptr<Chunk>>;

// For a file that is not followed.
Error grown_error(const std::string& path);

// For the source to put in words, since only it knows the line.
struct RecordTooLong : std::exception {};

// Cuts a segment into chunks of whole records. The first one, which may be empty, comes once the
// layout is known.
class FileReader {
 public:
  struct Setup {
    std::shared_ptr<ByteStream> text;
    std::optional<Layout> previous;  // With `continues`, as in HeadRequest.
    bool continues = false;
    // Asked at the end of `text`: whether its writer may have been stopped within a row.
    std::function<bool()> is_cut_off;
    std::shared_ptr<ChunkPool> pool = std::make_shared<ChunkPool>();
  };

  FileReader(const SourceSpec& spec, std::shared_ptr<Segment> segment, Setup setup);

  // Each goes on from a place where the segment's layout is known. The first is for a text that
  // starts there, and the second reads up to it.
  void start_at(int64_t offset, uint32_t sum);
  void skip_to(int64_t offset);
  bool try_skipping_to(int64_t offset);

  // Nothing if no whole record has come, or if it has ended.
  std::optional<TextChunk> next();
  bool ended() const { return is_complete() && !is_unfinished(); }
  // Whether all the text that there is has been given in chunks.
  bool is_drained() const { return text_ended_ && !is_unfinished(); }
  bool is_unfinished() const { return unread() > 0 || is_within_array(); }
  bool has_failed() const { return failure_ != nullptr; }
  bool was_cut_off() const { return cut_off_; }
  // Waits no longer for an open quote to be closed.
  void hurry() { hurried_ = true; }
  void read_no_more() { text_ended_ = cut_off_ = true; }

  // Just past the last chunk.
  int64_t offset() const { return offset_; }
  uint32_t sum() const { return sum_; }
  bool is_within_array() const;
  // The size of the unfinished record after it.
  size_t unread() const { return filling_->size; }

 private:
  using Clock = std::chrono::steady_clock;

  bool fill(size_t goal);
  bool is_complete() const { return text_ended_ && !cut_off_; }
  bool take_head(std::string_view text, bool complete);
  size_t records_at_hand();
  void check_array(bool is_full) const;
  bool is_stalled();
  std::optional<TextChunk> give_up_on_quote();
  void pass(size_t size);
  void drop(size_t size);
  TextChunk cut(size_t size);
  std::shared_ptr<Chunk> spare_chunk();

  const SourceSpec& spec_;
  std::shared_ptr<Segment> segment_;
  Setup setup_;
  std::shared_ptr<Chunk> filling_ = spare_chunk();
  std::optional<ArraySplitter> array_;
  int64_t offset_ = 0;   // Of `filling_`.
  uint32_t sum_ = 0;     // Of the text before it.
  size_t examined_ = 0;  // This much of `filling_` holds no whole record.
  std::optional<Clock::time_point> stalled_since_;
  bool text_ended_ = false;
  bool cut_off_ = false;
  bool hurried_ = false;
  std::exception_ptr failure_;  // Thrown after the records before it.
};

}  // namespace flowjit::io
