#include "io/files/file_reader.h"

#include <fmt/format.h>

#include <utility>

#include "io/checksum.h"
#include "io/formats/record_ends.h"

namespace flowjit::io {
namespace {

// A chunk's text, cells and columns fit in a core's own cache.
constexpr size_t kChunkBytes = size_t{192} << 10;
constexpr size_t kFirstRead = size_t{4} << 10;
constexpr size_t kPooledChunks = 64;
// For a live source to close a quote, once lines that look like rows have followed it.
constexpr std::chrono::seconds kQuotePatience{2};

}  // namespace

Error grown_error(const std::string& path) {
  return Error(
      fmt::format("{} grew during the run and ends within a row; run again when it is complete, or "
                  "give --follow",
                  input_name(path)));
}

Mark Segment::mark_at(int64_t offset, uint32_t sum) const {
  if (kind == Mark::Kind::None) return {};
  return {.kind = kind,
          .size = offset,
          .sum = sum,
          .has_rows = offset > head_size,
          .opening = opening.substr(0, offset),
          .stamp = file->stamp(),
          .seen_at = file->seen_at(),
          .is_in_array = layout && layout->is_array()};
}

TextChunk TextChunk::split_off(size_t size) {
  TextChunk second = *this;
  second.chunk = std::make_shared<Chunk>();
  second.chunk->append(chunk->view().substr(size));
  second.offset += static_cast<int64_t>(size);
  second.sum = end_sum = extend_checksum(sum, chunk->view().substr(0, size));
  chunk->size = size;
  const auto shift = static_cast<uint32_t>(size);
  for (const auto [span, place] : chunk->items) {
    if (span.begin >= shift)
      second.chunk->items.push_back({{span.begin - shift, span.end - shift}, place});
  }
  if (second.chunk->items.empty()) return second;
  chunk->items.resize(chunk->items.size() - second.chunk->items.size());
  end_line = second.chunk->items.front().place;
  ends_within_array = true;
  return second;
}

FileReader::FileReader(const SourceSpec& spec, std::shared_ptr<Segment> segment, Setup setup)
    : spec_(spec), segment_(std::move(segment)), setup_(std::move(setup)) {
  if (setup_.text == segment_->file) offset_ = segment_->file->offset();
}

void FileReader::start_at(int64_t offset, uint32_t sum) {
  offset_ = offset;
  sum_ = sum;
}

bool FileReader::try_skipping_to(int64_t offset) {
  segment_->opening.clear();
  while (offset_ < offset) {
    fill(kChunkBytes);
    if (unread() == 0 && failure_) std::rethrow_exception(failure_);
    if (unread() == 0) return false;
    drop(std::min<size_t>(unread(), offset - offset_));
  }
  return true;
}

void FileReader::skip_to(int64_t offset) {
  if (try_skipping_to(offset)) return;
  throw Error(fmt::format("{} is shorter than when the checkpoint was taken",
                          input_name(segment_->file->path())));
}

// Returns whether it reached `goal`.
bool FileReader::fill(size_t goal) {
  Chunk& chunk = *filling_;
  while (chunk.size < goal && !text_ended_ && !failure_) {
    const size_t wanted = std::min(goal - chunk.size, std::max(kFirstRead, chunk.text.capacity()));
    const size_t room = std::max(wanted, ByteStream::kLeastRoom);
    try {
      const std::optional<size_t> size =
          setup_.text->read({chunk.text.reserve(chunk.size + room) + chunk.size, room});
      if (size == 0) break;
      text_ended_ = !size;
      cut_off_ = text_ended_ && setup_.is_cut_off && setup_.is_cut_off();
      chunk.size += size.value_or(0);
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
  }
  return chunk.size >= goal;
}

bool FileReader::take_head(std::string_view text, bool complete) {
  const Layout* previous = setup_.previous ? &*setup_.previous : nullptr;
  std::optional<Head> head = read_head({.text = text,
                                        .complete = complete,
                                        .path = segment_->address,
                                        .previous = previous,
                                        .continues = setup_.continues && previous != nullptr},
                                       spec_);
  if (!head) return false;
  segment_->layout = std::move(head->layout);
  segment_->first_line = head->lines + 1;
  segment_->notes = std::move(head->notes);
  segment_->head_size = offset_ + static_cast<int64_t>(head->size);
  drop(head->size);
  return true;
}

bool FileReader::is_within_array() const {
  return array_ ? !array_->is_closed()
                : segment_->layout && segment_->layout->syntax == Syntax::WithinArray;
}

// The size of the whole records in `filling_`.
size_t FileReader::records_at_hand() {
  const Layout& layout = *segment_->layout;
  if (!layout.is_array()) {
    return is_complete() ? unread() : whole_records(filling_->view(), shape_of(layout));
  }
  if (!array_) {
    using enum ArraySplitter::Expect;
    array_.emplace(ArraySplitter::State{TextPlace::unpack(segment_->first_line),
                                        is_within_array() ? Anything : Array});
  }
  std::memset(filling_->text.reserve(unread() + Chunk::kPadding) + unread(), ' ', Chunk::kPadding);
  return array_->split(filling_->view(), filling_->items);
}

// After it has given nothing. Unlike a bad item, these leave it unclear where the next one starts.
void FileReader::check_array(bool is_full) const {
  const ArraySplitter::Stop& stop = array_->stop();
  const auto refuse = [&](std::string_view cause, std::string_view remedy) {
    throw Error(fmt::format("{}:{}: at byte {}, {}; {}", input_name(segment_->address), stop.line,
                            offset_ + stop.offset + 1, cause, remedy));
  };
  if (stop.fault != nullptr) {
    refuse(fmt::format("the JSON array is damaged: {}", stop.fault),
           "mend it there, or get a sound copy");
  }
  if (is_full) {
    refuse(fmt::format("an item starts that is longer than the limit of {} MiB",
                       kMaxRecordBytes >> 20),
           "close its bracket if that is left open, or else split it up");
  }
  if (!is_complete() || !is_unfinished()) return;
  refuse(stop.offset < unread()
             ? "an item starts that is never closed, so the JSON array is cut off or damaged"
             : "the JSON array is cut off before its closing bracket",
         "get a whole copy, or end it with ] after its last whole item");
}

std::optional<TextChunk> FileReader::next() {
  for (size_t goal = kChunkBytes;; goal = std::min(2 * goal, kMaxRecordBytes)) {
    const bool full = fill(goal);
    if (unread() > examined_ || text_ended_) {
      const bool first = !segment_->layout;
      if (!first || take_head(filling_->view(), is_complete())) {
        const size_t size = records_at_hand();
        if (size > 0 || first) return cut(size);
      }
      examined_ = unread();
    }
    if (array_) check_array(full && goal == kMaxRecordBytes);
    if (is_complete()) filling_->size = 0;
    if (full && goal < kMaxRecordBytes) continue;
    if (full || failure_ || is_stalled()) {
      if (std::optional<TextChunk> chunk = give_up_on_quote()) return chunk;
    }
    if (failure_) std::rethrow_exception(failure_);
    if (full) throw RecordTooLong();
    return std::nullopt;
  }
}

// Whether whole lines have waited too long for a quote to be closed.
bool FileReader::is_stalled() {
  if (whole_lines(filling_->view()) == 0) return false;
  if (hurried_ || cut_off_) return true;
  const Clock::time_point now = Clock::now();
  if (!stalled_since_) stalled_since_ = now;
  if (now - *stalled_since_ < kQuotePatience) return false;
  stalled_since_ = now;
  return true;
}

// A chunk that ends within quotes has a bad row for its last line.
std::optional<TextChunk> FileReader::give_up_on_quote() {
  const std::string_view lines = filling_->view().substr(0, whole_lines(filling_->view()));
  if (!segment_->layout) {
    const size_t second = first_line_size(lines);
    const bool is_in_quotes = lines.find('"', second) != std::string_view::npos;
    if (!is_in_quotes || !take_head(lines, /*complete=*/true)) return std::nullopt;
  }
  if (segment_->layout->syntax != Syntax::CsvOrJsonLines) return std::nullopt;
  const RecordShape shape = shape_of(*segment_->layout);
  if (const size_t size = whole_records(filling_->view(), shape); size > 0) return cut(size);
  if (!rows_follow(filling_->view(), shape)) return std::nullopt;
  return cut(first_line_size(filling_->view()));
}

// Counts the first `size` bytes of `filling_` as read.
void FileReader::pass(size_t size) {
  const std::string_view text = filling_->view().substr(0, size);
  if (segment_->kind != Mark::Kind::None) {
    sum_ = extend_checksum(sum_, text);
    const int64_t wanted = segment_->head_size + static_cast<int64_t>(kOpeningBytes) - offset_;
    if (wanted > 0 && std::ssize(segment_->opening) == offset_) {
      segment_->opening += text.substr(0, wanted);
    }
  }
  offset_ += static_cast<int64_t>(size);
  examined_ = 0;
  stalled_since_.reset();
}

void FileReader::drop(size_t size) {
  pass(size);
  filling_->size -= size;
  std::memmove(filling_->text.data(), &filling_->text[size], filling_->size);
}

TextChunk FileReader::cut(size_t size) {
  TextChunk text{filling_, segment_, offset_, segment_->file ? segment_->file->offset() : 0, sum_};
  pass(size);
  text.end_sum = sum_;
  if (array_) text.end_line = array_->place().packed();
  text.ends_within_array = is_within_array();
  filling_ = spare_chunk();
  filling_->append(text.chunk->view().substr(size));
  text.chunk->size = size;
  return text;
}

std::shared_ptr<Chunk> FileReader::spare_chunk() {
  ChunkPool& pool = *setup_.pool;
  for (std::shared_ptr<Chunk>& chunk : pool) {
    if (chunk.use_count() > 1) continue;
    if (chunk->size > 2 * kChunkBytes) chunk = std::make_shared<Chunk>();
    for (size_t i = 0; i < chunk->size; i += 64) claim(chunk->text.data(), i);
    chunk->size = 0;
    chunk->items.clear();
    return chunk;
  }
  auto chunk = std::make_shared<Chunk>();
  if (pool.size() < kPooledChunks) pool.push_back(chunk);
  return chunk;
}

}  // namespace flowjit::io
