#include "io/files/folder_sequence.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/checksum.h"
#include "io/files/path_columns.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kHeadKind = "head";

// A writer has gone on with a line that was taken for a file's last row.
bool is_within_line(const InputFile& file, int64_t offset) {
  std::array<char, 2> around{};
  return offset > 0 && pages_of(file.descriptor())(offset - 1, around) &&
         std::ranges::none_of(around, is_break);
}

}  // namespace

FolderSequence::FolderSequence(const SourceSpec& spec) : spec_(spec) {
  if (spec.resume.empty()) arrivals_.emplace(spec);
}

std::shared_ptr<const std::string> FolderSequence::saved_head(const Layout& layout) {
  PositionWriter out(kHeadKind);
  layout.save(out);
  if (!last_head_ || *last_head_ != out.bytes()) {
    last_head_ = std::make_shared<const std::string>(std::move(out.bytes()));
  }
  return last_head_;
}

void FolderSequence::go_to_bookmark(const Visit& visit, Segment& segment) {
  const Bookmark& from = visit.from;
  if (from.reach != Bookmark::Reach::Midway && !segment.converted) {
    if (from.reach == Bookmark::Reach::End && !segment.layout->is_array() &&
        is_within_line(*segment.file, from.offset)) {
      notes_.push_back(fmt::format(
          "{}: its last line had no line break and was taken as a row, but now goes on; write each "
          "file under a name that ends in .tmp, and then rename it",
          segment.address));
    }
    segment.file->seek(from.offset);
    return reader_->start_at(from.offset, from.sum);
  }
  if (reader_->try_skipping_to(from.offset) && reader_->sum() == from.sum) return;
  throw Error(fmt::format(
      "{} has been replaced or edited since its first rows were read; put it back, or put an empty "
      "file in its place to go on without its other rows",
      segment.address));
}

void FolderSequence::open(const Visit& visit, const std::shared_ptr<Segment>& segment) {
  const std::string& path = visit.file.path;
  const std::shared_ptr<InputFile>& file = segment->file;
  FileReader::Setup setup{
      .text = text_of(file, path, path, spec_.options), .previous = last_layout_, .pool = pool_};
  segment->converted = setup.text != file;
  // Each visit would have to decompress it from its start.
  if (segment->converted && visit.writer == Visit::Writer::Active) return;
  setup.is_cut_off = [file = file.get(), writer = visit.writer, size = visit.file.stamp.size] {
    return writer != Visit::Writer::Finished || file->stamp().size != size;
  };
  if (visit.from.head) {
    PositionReader head(*visit.from.head, kHeadKind);
    segment->layout = Layout::load(head);
    segment->first_line = visit.from.line;
  }
  reader_.emplace(spec_, segment, std::move(setup));
  if (visit.from.head) go_to_bookmark(visit, *segment);
}

bool FolderSequence::open_next() {
  std::optional<Visit> visit = arrivals_->next();
  if (!visit) return false;
  const std::string& path = visit->file.path;
  const auto segment = std::make_shared<Segment>(
      Segment{.index = visit->number, .address = path, .constants = path_values(path)});
  if (spec_.resumable || live()) segment->kind = Mark::Kind::File;
  stays_.push_back({*visit, segment});
  try {
    segment->file = std::make_shared<InputFile>(path);
  } catch (const Error&) {
    if (!live() || stamp_of(path)) throw;
  }
  // One that has just been renamed comes again under its new name.
  if (segment->file && (!live() || segment->file->stamp().same_file(visit->file.stamp))) {
    open(*visit, segment);
  }
  if (!reader_) leave();
  return true;
}

void FolderSequence::leave() {
  Stay& stay = stays_.back();
  Bookmark end = stay.visit.from;
  const bool is_whole = reader_ && !reader_->has_failed() && !reader_->is_unfinished();
  end.reach = is_whole ? Bookmark::Reach::End : Bookmark::Reach::Waiting;
  if (reader_ && stay.chunks > 0) {
    last_layout_ = stay.segment->layout;
    end.offset = reader_->offset();
    end.sum = reader_->sum();
    end.head = saved_head(last_layout_->at(reader_->is_within_array()));
    end.line = stay.array_line;
  }
  reader_.reset();
  stay.segment->file.reset();
  stay.end = end;
  arrivals_->leave(stay.visit, std::move(end));
  pass({});
}

std::optional<TextChunk> FolderSequence::advance() {
  while (!stopped_ && (reader_ || open_next())) {
    if (!reader_) continue;
    Stay& stay = stays_.back();
    std::optional<TextChunk> chunk;
    try {
      chunk = reader_->next();
    } catch (const Error&) {
      // A compressed file is cut off until it is whole.
      if (!stay.segment->converted || stay.visit.writer == Visit::Writer::Finished) throw;
    }
    if (!chunk && !live() && reader_->is_unfinished()) throw grown_error(stay.segment->address);
    stay.chunks += chunk.has_value();
    if (chunk) stay.array_line = chunk->end_line;
    if (!chunk || reader_->is_drained()) leave();
    if (chunk) return chunk;
  }
  return std::nullopt;
}

void FolderSequence::pass(const FilePlace& place) {
  for (; !stays_.empty() && stays_.front().end; stays_.pop_front()) {
    Stay& stay = stays_.front();
    if (stay.chunks > 0) {
      if (place.segment != stay.segment || place.offset != stay.end->offset) return;
      set_line(stay.visit.number, place.line);
    }
    arrivals_->record(stay.visit, *stay.end);
  }
}

// Lines are counted only as rows are decoded, by when a file may have been visited again.
void FolderSequence::set_line(size_t file, int64_t line) {
  for (Stay& stay : stays_) {
    if (stay.visit.number != file) continue;
    if (&stay != &stays_.front() && !stay.visit.from.head) return;  // It has been replaced.
    stay.segment->first_line = stay.visit.from.line = line;
    if (&stay != &stays_.front() && stay.chunks > 0) return;
    if (stay.end) stay.end->line = line;
  }
}

Progress FolderSequence::progress(const FilePlace& place) const {
  Progress progress = arrivals_->progress();
  if (!stays_.empty() && stays_.front().segment == place.segment) {
    progress.bytes += place.segment->converted ? place.file_bytes : place.offset;
  }
  return progress;
}

std::vector<std::string> FolderSequence::take_notes() {
  std::ranges::move(arrivals_->take_notes(), std::back_inserter(notes_));
  return std::exchange(notes_, {});
}

std::vector<size_t> FolderSequence::files_after(const FilePlace& /*place*/) const {
  return {arrivals_->due_numbers().begin(), arrivals_->due_numbers().end()};
}

std::vector<Field> FolderSequence::path_columns() const {
  return path_fields(arrivals_->files(), spec_);
}

void FolderSequence::save(const FilePlace& place, PositionWriter& out) {
  pass(place);
  if (place.segment) {
    const Layout& layout = *place.segment->layout;
    last_place_ = {
        fmt::format("line {} of {}", TextPlace::unpack(place.line).line, place.segment->address),
        !layout.is_keyed()};
    if (!stays_.empty() && stays_.front().segment == place.segment) {
      arrivals_->record(stays_.front().visit,
                        {Bookmark::Reach::Midway, place.offset, place.line, place.sum,
                         saved_head(layout.at(place.is_within_array))});
    }
  }
  out.text(last_place_.words).number(last_place_.has_header);
  arrivals_->save(out);
}

FilePlace FolderSequence::resume(PositionReader& in) {
  last_place_ = FolderPlace::load(in);
  arrivals_.emplace(spec_, &in);
  // Now, so that a file that has been edited is refused before the outputs are touched.
  if (!arrivals_->is_midway() || !open_next() || !reader_ || !stays_.back().visit.from.head)
    return {};
  const Stay& stay = stays_.back();
  const Bookmark& from = stay.visit.from;
  return {stay.segment, from.offset, 0, from.line, from.sum, reader_->is_within_array()};
}

}  // namespace flowjit::io
