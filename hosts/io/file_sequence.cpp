#include "hosts/io/file_sequence.h"

#include <fmt/core.h>

#include <algorithm>

namespace flowjit::io {
namespace {

constexpr int64_t kNoFingerprint = -1;

int64_t fingerprint_of(const InputFile& file, int64_t size) {
  const std::optional<uint32_t> sum = file.regular() ? file.fingerprint(size) : std::nullopt;
  return sum ? *sum : kNoFingerprint;
}

}  // namespace

FileSequence::FileSequence(const SourceSpec& spec, std::shared_ptr<ByteStream> stream)
    : spec_(spec), stream_(std::move(stream)) {
  for (const std::string& path : spec.addresses) {
    files_.push_back({stream_ ? FileFacts{.regular = true} : inspect_input(path)});
  }
}

bool FileSequence::live() const {
  return spec_.options.follow ||
         std::ranges::any_of(files_, [](const File& file) { return !file.facts.regular; });
}

int FileSequence::ready_descriptor() const {
  return reader_ && segment_->file ? segment_->file->ready_descriptor() : -1;
}

void FileSequence::open(size_t index, bool continues) {
  segment_ = std::make_shared<Segment>(Segment{.index = index});
  std::shared_ptr<ByteStream> bytes = stream_;
  if (!bytes) {
    bytes = segment_->file = std::make_shared<InputFile>(spec_.addresses[index], follows(index));
  }
  reader_.emplace(spec_, segment_, std::move(bytes), last_layout_, continues);
  next_index_ = index + 1;
}

std::optional<TextChunk> FileSequence::advance() {
  while (!ended()) {
    if (!reader_) open(next_index_, false);
    if (std::optional<TextChunk> chunk = reader_->next()) return chunk;
    if (!reader_->ended()) break;
    reader_.reset();
    if (segment_->layout) last_layout_ = segment_->layout;
    if (!segment_->file) continue;
    files_[index()].bytes_read = segment_->file->offset();
    if (!segment_->file->followed()) continue;
    // Stdin cannot be opened again.
    if (spec_.addresses[index()] == "-") segment_->file->seek(0);
    open(index(), true);
  }
  return std::nullopt;
}

std::optional<TextChunk> FileSequence::next() {
  if (failure_ && !stopped_) std::rethrow_exception(failure_);
  try {
    return advance();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

size_t FileSequence::stop() {
  stopped_ = true;
  return reader_ ? reader_->abandon() : 0;
}

Progress FileSequence::progress(const FilePlace& place) const {
  Progress progress{.total_bytes = 0};
  const size_t index = place.segment ? place.segment->index : 0;
  for (size_t i = 0; i < files_.size(); ++i) {
    if (i < index) progress.bytes += files_[i].bytes_read;
    *progress.total_bytes += files_[i].facts.size;
  }
  if (place.segment) progress.bytes += place.segment->converted ? place.file_bytes : place.offset;
  if (live()) progress.total_bytes.reset();
  return progress;
}

void FileSequence::save(const FilePlace& place, PositionWriter& out) const {
  out.number(place.segment != nullptr);
  if (!place.segment) return;
  const Segment& segment = *place.segment;
  out.number(static_cast<int64_t>(segment.index));
  for (size_t i = 0; i < segment.index; ++i) {
    const File& file = files_[i];
    if (!file.fingerprint) {
      file.fingerprint = file.facts.regular
                             ? fingerprint_of(InputFile(spec_.addresses[i], false), file.bytes_read)
                             : kNoFingerprint;
    }
    out.number(file.bytes_read).number(*file.fingerprint);
  }
  // Only what has been handed out counts, so that a bad row further on may be mended.
  const int64_t size = segment.converted ? place.file_bytes : place.offset;
  out.number(size).number(segment.file ? fingerprint_of(*segment.file, size) : kNoFingerprint);
  out.number(place.offset).number(place.line);
  segment.layout->save(out);
}

void FileSequence::verify(size_t index, int64_t size, int64_t fingerprint, bool whole) const {
  if (fingerprint == kNoFingerprint) return;
  const std::string& path = spec_.addresses[index];
  const FileFacts facts = files_[index].facts;
  const char* change = nullptr;
  if (facts.regular && facts.size < size) {
    change = "shortened";
  } else if (!facts.regular || fingerprint_of(InputFile(path, false), size) != fingerprint) {
    change = "replaced";
  } else if (whole && facts.size > size) {
    change = "added to, after it was read to its end,";
  } else {
    return;
  }
  throw Error(
      fmt::format("{} has been {} since the checkpoint was taken; put it back, or remove "
                  "the checkpoint to start afresh",
                  input_name(path), change));
}

FilePlace FileSequence::resume(PositionReader& in) {
  if (!in.flag()) return {};
  const size_t index = in.number(INT32_MAX);
  if (index >= files_.size()) {
    throw Error(
        fmt::format("the checkpoint was taken in the input's file number {}, but this run "
                    "has only {}",
                    index + 1, files_.size()));
  }
  for (size_t i = 0; i < index; ++i) {
    files_[i].bytes_read = in.number(INT64_MAX);
    files_[i].fingerprint = in.number();
    verify(i, files_[i].bytes_read, *files_[i].fingerprint, true);
  }
  FilePlace place{.file_bytes = in.number(INT64_MAX)};
  const int64_t fingerprint = in.number();
  verify(index, place.file_bytes, fingerprint, false);
  place.offset = in.number(INT64_MAX);
  place.line = in.number(INT64_MAX);
  last_layout_ = Layout::load(in);
  open(index, true);
  // A pipe, or a followed file that had just been emptied, goes on with what it now holds.
  if (fingerprint == kNoFingerprint) {
    place.segment = std::make_shared<Segment>(Segment{.index = index, .layout = last_layout_});
    return place;
  }
  segment_->layout = last_layout_;
  segment_->first_line = place.line;
  reader_->resume(place.offset);
  place.segment = segment_;
  return place;
}

}  // namespace flowjit::io
