#include "hosts/io/file_reader.h"

#include <fmt/core.h>

#include <utility>

#include "hosts/io/compression.h"
#include "hosts/io/csv_scanner.h"

namespace flowjit::io {
namespace {

// A chunk's text, cells and columns fit in a core's own cache.
constexpr size_t kChunkBytes = size_t{192} << 10;
constexpr size_t kFirstRead = size_t{4} << 10;
constexpr size_t kPooledChunks = 64;

}  // namespace

FileReader::FileReader(const SourceSpec& spec, std::shared_ptr<Segment> segment,
                       std::shared_ptr<ByteStream> bytes, std::optional<Layout> previous,
                       bool continues)
    : spec_(spec),
      segment_(std::move(segment)),
      bytes_(std::move(bytes)),
      previous_(std::move(previous)),
      continues_(continues && previous_) {
  const std::string& path = spec.addresses[segment_->index];
  const auto add = [&](std::unique_ptr<Converter> converter) {
    bytes_ = std::make_shared<ConvertedStream>(bytes_, std::move(converter), input_name(path));
    segment_->converted = true;
  };
  const Compression compression = compression_of_path(path);
  if (compression != Compression::None) add(make_decompressor(compression));
  if (!spec.options.encoding.empty()) add(make_text_decoder(spec.options.encoding));
  if (segment_->file && !segment_->converted) offset_ = segment_->file->offset();
}

void FileReader::resume(int64_t offset) {
  if (!segment_->converted) {
    segment_->file->seek(offset_ = offset);
    return;
  }
  while (offset_ + static_cast<int64_t>(filling_->size) < offset) {
    offset_ += static_cast<int64_t>(std::exchange(filling_->size, 0));
    fill(kChunkBytes);
    if (filling_->size > 0) continue;
    if (failure_) std::rethrow_exception(failure_);
    throw Error(fmt::format("{} is shorter than when the checkpoint was taken",
                            spec_.addresses[segment_->index]));
  }
  cut(offset - offset_);
}

// Returns whether it reached `goal`.
bool FileReader::fill(size_t goal) {
  Chunk& chunk = *filling_;
  while (chunk.size < goal && !ended_ && !failure_) {
    const size_t wanted = std::min(goal - chunk.size, std::max(kFirstRead, chunk.text.capacity()));
    const size_t room = std::max(wanted, ByteStream::kLeastRoom);
    try {
      const std::optional<size_t> size =
          bytes_->read({chunk.text.reserve(chunk.size + room) + chunk.size, room});
      if (size == 0) break;
      ended_ = !size;
      chunk.size += size.value_or(0);
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
  }
  return chunk.size >= goal;
}

bool FileReader::take_head() {
  std::optional<Head> head = read_head({.text = filling_->view(),
                                        .complete = ended_,
                                        .path = spec_.addresses[segment_->index],
                                        .previous = previous_ ? &*previous_ : nullptr,
                                        .continues = continues_},
                                       spec_);
  if (!head) return false;
  segment_->layout = std::move(head->layout);
  segment_->first_line = head->lines + 1;
  segment_->notes = std::move(head->notes);
  std::memmove(filling_->text.data(), &filling_->text[head->size], filling_->size - head->size);
  filling_->size -= head->size;
  offset_ += static_cast<int64_t>(head->size);
  return true;
}

std::optional<TextChunk> FileReader::next() {
  for (size_t goal = kChunkBytes;; goal = std::min(2 * goal, kMaxRecordBytes)) {
    const bool full = fill(goal);
    if (filling_->size > examined_ || ended_) {
      const bool first = !segment_->layout;
      if (!first || take_head()) {
        const size_t size =
            ended_ ? filling_->size : whole_records(filling_->view(), shape_of(*segment_->layout));
        if (size > 0 || first) return cut(size);
      }
      examined_ = filling_->size;
    }
    if (ended_) filling_->size = 0;
    if (failure_) std::rethrow_exception(failure_);
    if (!full) return std::nullopt;
    if (goal == kMaxRecordBytes) throw RecordTooLong();
  }
}

size_t FileReader::abandon() {
  ended_ = true;
  return std::exchange(filling_->size, 0);
}

TextChunk FileReader::cut(size_t size) {
  const std::shared_ptr<Chunk> chunk = std::exchange(filling_, spare_chunk());
  filling_->append(chunk->view().substr(size));
  chunk->size = size;
  examined_ = 0;
  return {chunk, segment_, std::exchange(offset_, offset_ + static_cast<int64_t>(size)),
          segment_->file ? segment_->file->offset() : 0};
}

// Fresh memory would cost a page fault for every few dozen rows.
std::shared_ptr<Chunk> FileReader::spare_chunk() {
  for (std::shared_ptr<Chunk>& chunk : pool_) {
    if (chunk.use_count() > 1) continue;
    if (chunk->size > 2 * kChunkBytes) chunk = std::make_shared<Chunk>();
    for (size_t i = 0; i < chunk->size; i += 64) claim(chunk->text.data(), i);
    chunk->size = 0;
    return chunk;
  }
  auto chunk = std::make_shared<Chunk>();
  if (pool_.size() < kPooledChunks) pool_.push_back(chunk);
  return chunk;
}

}  // namespace flowjit::io
