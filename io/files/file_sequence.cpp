#include "io/files/file_sequence.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/files/rotated_files.h"

namespace flowjit::io {
namespace {

// Of which a replay is recognised.
constexpr size_t kKeptStreams = 16;

}  // namespace

FileSequence::FileSequence(const SourceSpec& spec, std::shared_ptr<ByteStream> stream)
    : spec_(spec),
      stream_(std::move(stream)),
      files_(spec.addresses.size(), {.facts = {.stamp = {.type = S_IFREG}}}) {
  if (!spec.resume.empty()) return;
  inspect(files_.size());
  follow();
}

// Those from the next one up to `end`.
void FileSequence::inspect(size_t end) {
  for (size_t i = next_index_; i < end && !stream_; ++i) {
    files_[i].facts = inspect_input(spec_.addresses[i]);
  }
}

// From the start, since the file may be rotated while those before it are read.
void FileSequence::follow(const std::vector<std::string>& trail, const Mark& mark) {
  if (trail.empty() && !(spec_.options.follow && files_.back().facts.stamp.regular())) return;
  followed_.emplace(spec_, notes_, trail, mark);
}

bool FileSequence::live() const {
  return spec_.options.follow ||
         std::ranges::any_of(files_, [](const File& file) { return !file.facts.stamp.regular(); });
}

int FileSequence::ready_descriptor() const {
  return reader_ && segment_->file ? segment_->file->ready_descriptor() : -1;
}

std::shared_ptr<Segment> FileSequence::new_segment(std::optional<SpooledPipe::Resume> pipe) {
  const size_t index = next_index_;
  auto segment = std::make_shared<Segment>(
      Segment{.index = index, .address = spec_.addresses[index], .followed = reads_followed()});
  if (stream_) return segment;
  if (segment->followed) {
    segment->file = followed_->current();
  } else {
    segment->file =
        std::make_shared<InputFile>(spec_.addresses[index], spec_.options.follow && index == last(),
                                    index == 0 ? spec_.opened_pipe : -1);
    segment->file->expect(files_[index].facts);
  }
  if (is_checkpointed() && (pipe || !segment->file->regular())) {
    if (!pipe && !spec_.resume.empty()) pipe = {.marks = {Mark{}}};
    pipes_[index] = std::make_shared<SpooledPipe>(spec_, index, segment->file, pipe, notes_);
    segment->kind = Mark::Kind::Pipe;
  } else if (segment->file->regular() && (spec_.resumable || segment->followed)) {
    segment->kind = Mark::Kind::File;
  }
  return segment;
}

void FileSequence::open(std::shared_ptr<Segment> segment, bool continues) {
  segment_ = std::move(segment);
  if (!first_segment_) first_segment_ = segment_;
  FileReader::Setup setup{.previous = last_layout_, .continues = continues, .pool = pool_};
  const std::shared_ptr<InputFile>& file = segment_->file;
  if (segment_->kind == Mark::Kind::Pipe) {
    setup.text = pipes_.at(index());
  } else {
    const std::shared_ptr<ByteStream> bytes = file ? file : stream_;
    const std::string& address = spec_.addresses[segment_->index];
    setup.text = text_of(bytes, file ? file->path() : address, address, spec_.options);
    segment_->converted = setup.text != bytes;
  }
  if (file) setup.is_cut_off = [this] { return may_end_within_row(); };
  reader_.emplace(spec_, segment_, std::move(setup));
}

bool FileSequence::has_next_stream() const {
  return segment_->kind == Mark::Kind::Pipe && pipes_.at(index())->has_next_stream();
}

// Of the text that has just ended. Otherwise a last line that lacks its break is a whole row.
bool FileSequence::may_end_within_row() const {
  const FileStamp& stamp = segment_->file->stamp();
  if (has_next_stream()) return true;
  // Ctrl-C reaches a whole pipeline.
  if (!stamp.regular()) return spec_.is_interrupted();
  return segment_->followed ? followed_->current_is_copy()
                            : stamp.size > files_[index()].facts.stamp.size;
}

// For a segment that has its layout.
void FileSequence::open_at(std::shared_ptr<Segment> segment, const Mark& mark, int64_t offset) {
  open(std::move(segment), /*continues=*/true);
  if (segment_->converted || mark.kind == Mark::Kind::Sampled) return reader_->skip_to(offset);
  if (segment_->kind == Mark::Kind::File) segment_->file->seek(offset);
  reader_->start_at(offset, mark.sum);
}

// Stands for the current segment before its head has been read.
std::shared_ptr<Segment> FileSequence::top_of_segment() const {
  auto top = std::make_shared<Segment>(*segment_);
  top->layout = last_layout_;
  return top;
}

std::optional<TextChunk> FileSequence::advance() {
  while (!ended()) {
    if (followed_) followed_->look();
    if (draining_ && followed_->has_caught_up() && reader_) reader_->read_no_more();
    if (!reader_) {
      if (reads_followed() && !followed_->has_file()) break;
      open(new_segment(), continues_);
      // So that a checkpoint no longer needs the file before.
      if (continues_ && last_layout_ && segment_->file->followed()) {
        return TextChunk{std::make_shared<Chunk>(), top_of_segment()};
      }
    }
    try {
      if (std::optional<TextChunk> chunk = reader_->next()) return chunk;
    } catch (const Overwritten&) {
      if (!segment_->followed || !spec_.options.follow) throw;
      recover();
      continue;
    }
    if (reader_->ended()) {
      end_segment();
    } else if (!reader_->was_cut_off() || !go_past_cut()) {
      break;
    }
  }
  if (draining_) finish_stopping();
  return std::nullopt;
}

void FileSequence::end_segment() {
  files_[index()].end = segment_->mark_at(reader_->offset(), reader_->sum());
  files_[index()].end.opening.clear();
  reader_.reset();
  if (segment_->layout) last_layout_ = segment_->layout;
  if (segment_->followed) followed_->move_on();
  continues_ = segment_->followed && !followed_->ended();
  if (!continues_) ++next_index_;
}

// Returns false if the input is being stopped.
bool FileSequence::go_past_cut() {
  if (has_next_stream()) {
    start_next_stream();
    return true;
  }
  if (!segment_->file->regular() || (segment_->followed && !followed_->current_is_copy()))
    return false;
  if (!segment_->followed && reader_->is_unfinished()) throw grown_error(segment_->address);
  note_unfinished_row();
  end_segment();
  return true;
}

void FileSequence::start_next_stream() {
  note_unfinished_row();
  if (segment_->layout) last_layout_ = segment_->layout;
  SpooledPipe& pipe = *pipes_.at(index());
  pipe.start_next_stream();
  Segment next{.index = index(),
               .address = segment_->address,
               .file = segment_->file,
               .kind = Mark::Kind::Pipe,
               .stream = pipe.stream(),
               .earlier_streams = segment_->earlier_streams};
  std::vector<Mark>& earlier = next.earlier_streams;
  earlier.push_back(segment_->mark_at(reader_->offset(), reader_->sum()));
  if (earlier.size() > kKeptStreams) earlier.erase(earlier.begin());
  open(std::make_shared<Segment>(std::move(next)), /*continues=*/true);
}

// The followed file has been truncated or rewritten.
void FileSequence::recover() {
  const Mark mark = segment_->mark_at(reader_->offset(), reader_->sum());
  const bool was_within_array = reader_->is_within_array();
  const bool is_found = followed_->recover(mark);
  if (!is_found) note_unfinished_row();
  if (segment_->layout) last_layout_ = segment_->layout;
  continues_ = true;
  reader_.reset();
  if (!is_found || !segment_->layout) return;
  // The same segment, so that its lines are counted on.
  segment_->layout = segment_->layout->at(was_within_array);
  segment_->file = followed_->current();
  open_at(segment_, mark, mark.size);
}

void FileSequence::note_unfinished_row() {
  if (!reader_ || reader_->unread() == 0) return;
  notes_.push_back(fmt::format("{}: the last {} bytes are an unfinished row, which is left out",
                               input_name(spec_.addresses[index()]), reader_->unread()));
}

void FileSequence::prepare_to_stop() {
  if (reader_ && !is_checkpointed()) reader_->hurry();
}

void FileSequence::stop() {
  if (const auto pipe = pipes_.find(index()); pipe != pipes_.end() && !failed()) {
    pipe->second->drain();
  }
  // A later run finds a rotated file again, with all that has been added to it by then.
  draining_ = reads_followed() && followed_->is_behind() && !failed() &&
              (!is_checkpointed() || followed_->holds_deleted_file());
  draining_ ? followed_->hurry() : finish_stopping();
}

void FileSequence::finish_stopping() {
  if (live() && !is_checkpointed()) note_unfinished_row();
  draining_ = false;
  stopped_ = true;
}

Progress FileSequence::progress(const FilePlace& place) const {
  Progress progress{.total_bytes = 0};
  const size_t index = place.segment ? place.segment->index : 0;
  for (size_t i = 0; i < files_.size(); ++i) {
    if (i < index) progress.bytes += files_[i].facts.stamp.size;
    *progress.total_bytes += files_[i].facts.stamp.size;
  }
  if (place.segment) progress.bytes += place.segment->converted ? place.file_bytes : place.offset;
  if (live() || followed_) progress.total_bytes.reset();
  return progress;
}

std::vector<size_t> FileSequence::files_after(const FilePlace& place) const {
  std::vector<size_t> later;
  for (size_t i = place.segment ? place.segment->index + 1 : 1; i < files_.size(); ++i)
    later.push_back(i);
  return later;
}

void FileSequence::save(const FilePlace& place, PositionWriter& out) {
  const Segment* segment = place.segment ? place.segment.get() : first_segment_.get();
  const size_t index = place.segment ? segment->index : first_index_;
  SavedPlace saved{.started = place.segment != nullptr,
                   .offset = place.offset,
                   .file_bytes = place.file_bytes,
                   .line = place.line,
                   .followed = followed_ && index == last()};
  for (size_t i = 0; i < index; ++i) saved.ended.push_back(files_[i].end);
  if (segment != nullptr) {
    // Only what has been handed out counts, so that a bad row further on may be mended.
    if (saved.started || segment->kind == Mark::Kind::Pipe) {
      saved.mark = segment->mark_at(place.offset, place.sum);
    }
    if (segment->layout) saved.layout = segment->layout->at(place.is_within_array);
    saved.stream = segment->stream;
    saved.earlier_streams = segment->earlier_streams;
  }
  if (followed_ && !saved.followed) saved.waiting = followed_->start();
  if (saved.followed && !saved.started) saved.mark = followed_->start();
  saved.save(out);
}

// Makes the file that holds the saved place the next one.
void FileSequence::go_to(SavedPlace& saved) {
  notes_.clear();
  followed_.reset();
  const FoundPlace found = find_place(saved, spec_);
  first_index_ = next_index_ = found.index;
  for (size_t i = 0; i < found.index; ++i) files_[i].end = found.ended[i];
  inspect(found.trail.empty() ? files_.size() : last());
  if (!found.trail.empty()) {
    notes_.push_back(fmt::format("{} has been rotated, so the job first reads on in {}",
                                 spec_.addresses.back(), fmt::join(found.trail, ", then ")));
  }

  Mark& mark = saved.mark;
  const std::string& address = spec_.addresses[found.index];
  // What came through a pipe may now be given as a file.
  if (mark.kind == Mark::Kind::Pipe && saved.stream == 0 &&
      holds(compare_with(mark, address, address, spec_.options))) {
    mark.kind = Mark::Kind::File;
    has_stale_spool_ = is_checkpointed();
  }
  if (found.index != last()) {
    follow(found.trail, saved.waiting.value_or(Mark{}));
  } else if (mark.kind != Mark::Kind::Pipe) {
    follow(found.trail, mark);
  }
}

FilePlace FileSequence::resume(PositionReader& in) {
  SavedPlace saved = SavedPlace::load(in);
  between_rotations(spec_, [&] { go_to(saved); });
  const Mark& mark = saved.mark;
  const bool in_pipe = mark.kind == Mark::Kind::Pipe;
  if (saved.started) last_layout_ = saved.layout;
  if (!saved.started && !in_pipe) return {};

  std::optional<SpooledPipe::Resume> pipe;
  if (in_pipe) {
    pipe = {saved.stream, saved.earlier_streams};
    pipe->marks.push_back(mark);
    if (saved.layout) pipe->shape = shape_of(*saved.layout);
  }
  const std::shared_ptr<Segment> segment = new_segment(pipe);
  segment->stream = saved.stream;
  segment->earlier_streams = saved.earlier_streams;
  if (mark.kind == Mark::Kind::None && !segment->file->regular()) {
    notes_.push_back(fmt::format(
        "the checkpoint does not say what {} brought before, so all its rows are taken as new",
        input_name(spec_.addresses[next_index_])));
  }
  if (mark.kind == Mark::Kind::None || saved.offset == 0) {
    open(segment, saved.started);
    return {saved.started ? top_of_segment() : nullptr};
  }
  segment->layout = last_layout_;
  segment->first_line = saved.line;
  segment->opening = mark.opening;
  segment->head_size = mark.has_rows ? 0 : saved.offset;
  open_at(segment, mark, saved.offset);
  return {segment,    saved.offset,   saved.file_bytes,
          saved.line, reader_->sum(), reader_->is_within_array()};
}

void FileSequence::release(const FilePlace& place, bool finished) {
  if (std::exchange(has_stale_spool_, false)) spool_of(spec_, first_index_).drop_from({});
  if (!place.segment && !finished) return;
  for (auto each = pipes_.begin(); each != pipes_.end();) {
    const auto& [index, pipe] = *each;
    if (finished || index < place.segment->index) {
      pipe->release({INT64_MAX, 0});
      each = pipes_.erase(each);
      continue;
    }
    if (index == place.segment->index) pipe->release({place.segment->stream, place.offset});
    ++each;
  }
}

}  // namespace flowjit::io
