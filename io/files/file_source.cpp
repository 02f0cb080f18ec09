#include "io/files/file_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <utility>

#include "base/workers.h"
#include "io/checksum.h"
#include "io/chunk_source.h"
#include "io/files/file_sequence.h"
#include "io/files/folder_sequence.h"
#include "io/formats/decoder.h"
#include "io/formats/escape.h"
#include "io/formats/record_ends.h"

namespace flowjit::io {
namespace {

constexpr int kChunksInAPipe = 8;
constexpr size_t kWorthAThread = size_t{16} << 10;
constexpr size_t kMostCells = size_t{1} << 20;

// A label is a file's number and a packed TextPlace.
int64_t label_of(size_t file, int64_t line) {
  return (static_cast<int64_t>(file) << TextPlace::kBits) + line;
}

std::unique_ptr<TextFiles> text_files(const SourceSpec& spec, std::shared_ptr<ByteStream> stream) {
  if (!stream && std::ranges::any_of(spec.addresses, is_listing)) {
    return std::make_unique<FolderSequence>(spec);
  }
  return std::make_unique<FileSequence>(spec, std::move(stream));
}

std::string first_line_of(const std::string& path) {
  constexpr size_t kLongest = 4096;
  std::string line(kLongest, '\0');
  std::ifstream file(path, std::ios::binary);
  line.resize(file.getline(line.data(), kLongest) ? file.gcount() : 0);
  return line;
}

// Chunks are read in order on the caller's thread, decoded on any, and handed out in order.
class FileSource final : public ChunkSource {
 public:
  FileSource(SourceSpec given, std::shared_ptr<ByteStream> stream)
      : ChunkSource(std::move(given)), files_(text_files(spec(), std::move(stream))) {
    if (spec().resume.empty()) return;
    PositionReader saved(spec().resume, files_->position_kind());
    load_columns(saved);
    end_ = files_->resume(saved);
    pass_on_notes();
  }

  ~FileSource() override { stop_decoding(); }

  bool live() const override { return files_->live(); }
  int ready_descriptor() const override { return files_->ready_descriptor(); }
  Progress progress() const override { return files_->progress(here()); }

  Place place(int64_t label) const override {
    const size_t file = label >> TextPlace::kBits;
    const TextPlace within = TextPlace::unpack(label - label_of(file, 0));
    return {input_name(files_->path_of(file)), within.line, within.item};
  }

  Piece read(std::span<const int32_t> /*wanted*/) override {
    while (cursor_.done()) {
      const int64_t asked = wall_clock_micros();
      read_ahead();
      files_->pass(end_);
      if (queue_.empty()) {
        silence_ = {silence_ ? silence_->from : asked, asked};
        return {files_->ended() ? Piece::Kind::End : Piece::Kind::Nothing};
      }
      open_next();
    }
    silence_.reset();
    return next_piece(cursor_, 0);
  }

  std::span<const std::optional<Silence>> silences() const override { return {&silence_, 1}; }

  std::string partition_name(int32_t /*partition*/) const override {
    return input_name(spec().addresses.back());
  }

  std::string whereabouts() const override {
    const FilePlace next = here();
    if (!next.segment) return {};
    return fmt::format("{} at line {}", input_name(next.segment->address),
                       TextPlace::unpack(next.line).line);
  }

  void stop() override {
    files_->prepare_to_stop();
    // What was written before the signal may still be in the pipe.
    for (int i = 0; live() && i < kChunksInAPipe && fetch(false, end_); ++i) {
    }
    files_->stop();
    pass_on_notes();
  }

  std::string position() const override {
    PositionWriter out(files_->position_kind());
    save_columns(out);
    FilePlace place = here();
    if (!cursor_.done()) {
      const Chunk& chunk = *cursor_.chunk;
      place.sum = extend_checksum(cursor_sum_, chunk.view({0, chunk.spans[cursor_.row].begin}));
    }
    files_->save(place, out);
    return out.bytes();
  }

  void release(bool finished) override { files_->release(here(), finished); }

 private:
  struct Waiting {
    TextChunk text;
    std::shared_ptr<const Decoder> decoder;
    std::shared_ptr<Workers::Job> job;
  };

  // What its rows' labels count from.
  static int64_t first_line(const TextChunk& text, const FilePlace& before) {
    if (is_array(text)) return 0;
    return text.segment == before.segment ? before.line : text.segment->first_line;
  }

  static bool is_array(const TextChunk& text) { return text.segment->layout->is_array(); }

  static FilePlace after(const TextChunk& text, const FilePlace& before) {
    const int64_t line =
        is_array(text) ? text.end_line : first_line(text, before) + text.chunk->lines;
    return {text.segment,    text.offset + static_cast<int64_t>(text.chunk->size),
            text.file_bytes, line,
            text.end_sum,    text.ends_within_array};
  }

  void pass_on_notes() {
    for (std::string& remark : files_->take_notes()) note(std::move(remark));
  }

  // Without its checksum.
  FilePlace here() const {
    if (cursor_.done()) return end_;
    const Chunk& chunk = *cursor_.chunk;
    FilePlace place = end_;
    place.offset -= static_cast<int64_t>(chunk.size - chunk.spans[cursor_.row].begin);
    place.line = chunk.labels[cursor_.row] - label_of(end_.segment->index, 0);
    place.is_within_array = true;
    return place;
  }

  // A failure waits until the rows before it have been handed out.
  bool fetch(bool may_throw, const FilePlace& before) {
    try {
      std::optional<TextChunk> text = files_->next();
      pass_on_notes();
      if (!text) return false;
      const std::string name = input_name(text->segment->address);
      for (const std::string& remark : std::exchange(text->segment->notes, {})) {
        note(fmt::format("{}: {}", name, remark));
      }
      queue_.push_back({std::move(*text)});
      return true;
    } catch (const RecordTooLong&) {
      if (!may_throw) return false;
      const bool same_file = before.segment && before.segment->index == files_->index();
      throw Error(fmt::format(
          "{}: this row is longer than the limit of {} MiB; is a quote left open?",
          describe(label_of(files_->index(), same_file ? before.line : 1)), kMaxRecordBytes >> 20));
    } catch (const Error&) {
      if (may_throw) throw;
      return false;
    }
  }

  Supply sample(Sampler& sampler) override {
    if (!fetch(!sampler.has_rows(), sampled_)) {
      return files_->ended() || files_->failed() ? Supply::Ended : Supply::Paused;
    }
    const TextChunk& text = queue_.back().text;
    sampler.add(*text.chunk, *text.segment->layout,
                label_of(text.segment->index, first_line(text, sampled_)));
    sampled_ = after(text, sampled_);
    return Supply::More;
  }

  void sample_ahead(Sampler& sampler) override {
    if (sampled_.segment && !sampled_.segment->layout->fixed_columns().empty()) return;
    SourceSpec one = spec();
    one.options.follow = one.resumable = false;
    one.resume.clear();
    if (sampled_.segment) one.mentioned = sampled_.segment->layout->names;
    // Thousands of files with one header need no closer look.
    std::string known_header;
    for (const size_t index : files_->files_after(sampled_)) {
      one.addresses = {files_->path_of(index)};
      try {
        if (one.addresses[0] == "-" || !stamp_of(one.addresses[0]).value_or(FileStamp{}).regular())
          continue;
        std::string header = first_line_of(one.addresses[0]);
        if (!header.empty() && header == known_header) continue;
        FileSequence file(one, nullptr);
        const std::optional<TextChunk> text = file.next();
        if (!text) continue;
        const Segment& segment = *text->segment;
        sampler.add_ahead(*text->chunk, *segment.layout, label_of(index, first_line(*text, {})));
        known_header = segment.first_line == 2 && !segment.converted ? std::move(header) : "";
      } catch (const std::exception&) {
        continue;  // It fails again in its turn, after the rows before it.
      }
    }
  }

  // A file's own column comes before a folder's of the same name.
  void add_fields(std::vector<Field>& found) override {
    for (Field& field : files_->path_columns()) {
      const auto own = std::ranges::find(found, field.column.name,
                                         [](const Field& each) { return each.column.name; });
      if (own == found.end()) {
        found.push_back(std::move(field));
      } else if (own->column.type == Type{}) {
        *own = std::move(field);
      }
    }
  }

  bool has_other_columns(const Segment& segment) const {
    std::set<std::string> known;
    for (const Field& field : fields()) known.insert(fold_case(field.column.name));
    const auto is_other = [&](const std::string& name) { return !known.contains(fold_case(name)); };
    const Layout& layout = *segment.layout;
    return std::ranges::any_of(std::span(layout.names).first(layout.required), is_other) ||
           std::ranges::any_of(segment.constants, is_other, &PathValue::name);
  }

  bool has_decoded_layout(const Segment& segment) const {
    return decoded_segment_ &&
           (&segment == decoded_segment_.get() || segment.layout == decoded_segment_->layout);
  }

  std::shared_ptr<const Decoder> decoder_for(const std::shared_ptr<Segment>& segment) {
    if (has_decoded_layout(*segment) && segment->constants == decoded_segment_->constants) {
      decoded_segment_ = segment;
      return decoder_;
    }
    const std::string name = input_name(segment->address);
    const Layout& layout = *segment->layout;
    decoder_ = std::make_shared<Decoder>(spec(), fields(), layout, segment->constants);
    decoded_segment_ = segment;
    for (const std::string& column : decoder_->missing()) {
      if (noted_missing_.insert(column).second) {
        note(fmt::format("{} has no column {}, so it is null there", name, in_quotes(column)));
      }
    }
    if (uses_every_column() && has_other_columns(*segment) &&
        (segment->constants.empty() || !std::exchange(noted_other_folders_, true))) {
      note(name + ": columns that the input's first rows did not have are left out");
    }
    return decoder_;
  }

  void stop_decoding() override {
    for (Waiting& waiting : queue_) {
      if (waiting.job) spec().workers->cancel(*waiting.job);
      waiting.job.reset();
      waiting.decoder.reset();
    }
  }

  void decode_again() override {
    if (!decoder_) return;
    if (!cursor_.done()) decoded_segment_ = end_.segment;
    decoder_ = std::make_shared<Decoder>(spec(), fields(), *decoded_segment_->layout,
                                         decoded_segment_->constants);
    reopen(cursor_, *decoder_);
  }

  // Of about the first half of its records, or 0 if it has no more than `most_rows`.
  static size_t half_if_over(const TextChunk& whole, size_t most_rows) {
    const std::vector<Item>& items = whole.chunk->items;
    if (is_array(whole)) return items.size() > most_rows ? items[items.size() / 2].span.begin : 0;
    const std::string_view text = whole.chunk->view();
    if (static_cast<size_t>(std::ranges::count_if(text, is_break)) <= most_rows) return 0;
    const RecordShape shape = shape_of(*whole.segment->layout);
    size_t size = whole_records(text.substr(0, text.size() / 2), shape);
    for (size_t rest = text.size() / 4; size == 0 && rest > 0; rest /= 2) {
      size = whole_records(text.substr(0, text.size() - rest), shape);
    }
    return size;
  }

  // Many short rows of a very wide input would take gigabytes to decode at once.
  void split_if_vast(size_t index) {
    for (;;) {
      Waiting& waiting = queue_[index];
      const size_t width = waiting.decoder->width();
      const size_t most_rows = kMostCells / (width + 1);
      if (waiting.text.chunk->size / 2 <= most_rows || width <= 32) return;
      const size_t size = half_if_over(waiting.text, most_rows);
      if (size == 0) return;
      queue_.insert(queue_.begin() + static_cast<ptrdiff_t>(index) + 1,
                    {waiting.text.split_off(size)});
    }
  }

  void read_ahead() {
    const size_t threads = spec().workers != nullptr ? spec().workers->threads() : 1;
    const size_t depth = threads == 1 ? 1 : std::min<size_t>(4 * threads, 48);
    for (size_t i = 0; i < depth; ++i) {
      if (i == queue_.size() && !fetch(i == 0, end_)) return;
      if (queue_[i].decoder) continue;
      // The notes of a file with other columns wait for its turn.
      if (i > 0 && !has_decoded_layout(*queue_[i].text.segment)) return;
      queue_[i].decoder = decoder_for(queue_[i].text.segment);
      split_if_vast(i);
      Waiting& waiting = queue_[i];
      Chunk* chunk = waiting.text.chunk.get();
      if (threads == 1 || chunk->size < kWorthAThread) continue;
      waiting.job = spec().workers->submit(
          [decoder = waiting.decoder.get(), chunk] { decoder->decode(*chunk); });
    }
  }

  void open_next() {
    const Waiting& next = queue_.front();
    if (next.job) {
      spec().workers->wait(*next.job);
    } else {
      next.decoder->decode(*next.text.chunk);
    }
    cursor_ =
        open(next.text.chunk, label_of(next.text.segment->index, first_line(next.text, end_)));
    cursor_sum_ = next.text.sum;
    end_ = after(next.text, end_);
    queue_.pop_front();
  }

  std::unique_ptr<TextFiles> files_;
  std::deque<Waiting> queue_;
  std::shared_ptr<Segment> decoded_segment_;
  std::shared_ptr<const Decoder> decoder_;
  std::set<std::string> noted_missing_;
  bool noted_other_folders_ = false;
  FilePlace sampled_;
  ChunkCursor cursor_;
  uint32_t cursor_sum_ = 0;  // Of the text before its chunk.
  std::optional<Silence> silence_;
  FilePlace end_;  // Of the cursor's chunk.
};

}  // namespace

std::unique_ptr<Source> open_files(SourceSpec spec, std::shared_ptr<ByteStream> stream) {
  return std::make_unique<FileSource>(std::move(spec), std::move(stream));
}

}  // namespace flowjit::io
