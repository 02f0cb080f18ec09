#include "io/files/file_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <utility>

#include "base/workers.h"
#include "io/checksum.h"
#include "io/chunk_source.h"
#include "io/files/file_sequence.h"
#include "io/formats/decoder.h"
#include "io/formats/escape.h"
#include "io/formats/record_ends.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kPositionKind = "input files";
constexpr int kLineBits = 38;  // A label is a file's number and a line.
constexpr int kChunksInAPipe = 8;
constexpr size_t kWorthAThread = size_t{16} << 10;
constexpr size_t kMostCells = size_t{1} << 20;

int64_t label_of(size_t file, int64_t line) {
  return (static_cast<int64_t>(file) << kLineBits) + line;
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
      : ChunkSource(std::move(given)), files_(spec(), std::move(stream)) {
    if (spec().resume.empty()) return;
    PositionReader saved(spec().resume, kPositionKind);
    load_columns(saved);
    end_ = files_.resume(saved);
    pass_on_notes();
  }

  ~FileSource() override { stop_decoding(); }

  bool live() const override { return files_.live(); }
  int ready_descriptor() const override { return files_.ready_descriptor(); }
  Progress progress() const override { return files_.progress(here()); }

  Place place(int64_t label) const override {
    const size_t file = std::min<size_t>(label >> kLineBits, spec().addresses.size() - 1);
    return {input_name(spec().addresses[file]), label - label_of(file, 0)};
  }

  Piece read(std::span<const int32_t> /*wanted*/) override {
    while (cursor_.done()) {
      const int64_t asked = wall_clock_micros();
      read_ahead();
      if (queue_.empty()) {
        silence_ = {silence_ ? silence_->from : asked, asked};
        return {files_.ended() ? Piece::Kind::End : Piece::Kind::Nothing};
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
    return fmt::format("{} at line {}", place(label_of(next.segment->index, 0)).file, next.line);
  }

  void stop() override {
    files_.prepare_to_stop();
    // What was written before the signal may still be in the pipe.
    for (int i = 0; live() && i < kChunksInAPipe && fetch(false, end_); ++i) {
    }
    files_.stop();
    pass_on_notes();
  }

  std::string position() const override {
    PositionWriter out(kPositionKind);
    save_columns(out);
    FilePlace place = here();
    if (!cursor_.done()) {
      const Chunk& chunk = *cursor_.chunk;
      place.sum = extend_checksum(cursor_sum_, chunk.view({0, chunk.spans[cursor_.row].begin}));
    }
    files_.save(place, out);
    return out.bytes();
  }

  void release(bool finished) override { files_.release(here(), finished); }

 private:
  struct Waiting {
    TextChunk text;
    std::shared_ptr<const Decoder> decoder;
    std::shared_ptr<Workers::Job> job;
  };

  static int64_t first_line(const TextChunk& text, const FilePlace& before) {
    return text.segment == before.segment ? before.line : text.segment->first_line;
  }

  static FilePlace after(const TextChunk& text, const FilePlace& before) {
    return {text.segment, text.offset + static_cast<int64_t>(text.chunk->size), text.file_bytes,
            first_line(text, before) + text.chunk->lines, text.end_sum};
  }

  void pass_on_notes() {
    for (std::string& remark : files_.take_notes()) note(std::move(remark));
  }

  // Without its checksum.
  FilePlace here() const {
    if (cursor_.done()) return end_;
    const Chunk& chunk = *cursor_.chunk;
    FilePlace place = end_;
    place.offset -= static_cast<int64_t>(chunk.size - chunk.spans[cursor_.row].begin);
    place.line = chunk.labels[cursor_.row] - label_of(end_.segment->index, 0);
    return place;
  }

  // A failure waits until the rows before it have been handed out.
  bool fetch(bool may_throw, const FilePlace& before) {
    try {
      std::optional<TextChunk> text = files_.next();
      pass_on_notes();
      if (!text) return false;
      const std::string name = input_name(spec().addresses[text->segment->index]);
      for (const std::string& remark : std::exchange(text->segment->notes, {})) {
        note(fmt::format("{}: {}", name, remark));
      }
      queue_.push_back({std::move(*text)});
      return true;
    } catch (const RecordTooLong&) {
      if (!may_throw) return false;
      const bool same_file = before.segment && before.segment->index == files_.index();
      throw Error(fmt::format(
          "{}: this row is longer than the limit of {} MiB; is a quote left open?",
          describe(label_of(files_.index(), same_file ? before.line : 1)), kMaxRecordBytes >> 20));
    } catch (const Error&) {
      if (may_throw) throw;
      return false;
    }
  }

  Supply sample(Sampler& sampler) override {
    if (!fetch(!sampler.has_rows(), sampled_)) {
      return files_.ended() || files_.failed() ? Supply::Ended : Supply::Paused;
    }
    const TextChunk& text = queue_.back().text;
    sampler.add(*text.chunk, *text.segment->layout,
                label_of(text.segment->index, first_line(text, sampled_)));
    sampled_ = after(text, sampled_);
    return Supply::More;
  }

  void sample_ahead(Sampler& sampler) override {
    const size_t first = sampled_.segment ? sampled_.segment->index + 1 : 0;
    SourceSpec one = spec();
    one.options.follow = one.resumable = false;
    one.resume.clear();
    if (sampled_.segment) one.mentioned = sampled_.segment->layout->names;
    // Thousands of files with one header need no closer look.
    std::string known_header;
    for (size_t index = std::max<size_t>(first, 1); index < spec().addresses.size(); ++index) {
      one.addresses = {spec().addresses[index]};
      try {
        if (one.addresses[0] == "-" || !stamp_of(one.addresses[0]).value_or(FileStamp{}).regular())
          continue;
        std::string header = first_line_of(one.addresses[0]);
        if (!header.empty() && header == known_header) continue;
        FileSequence file(one, nullptr);
        const std::optional<TextChunk> text = file.next();
        if (!text) continue;
        const Segment& segment = *text->segment;
        sampler.add_ahead(*text->chunk, *segment.layout, label_of(index, segment.first_line));
        known_header = segment.first_line == 2 && !segment.converted ? std::move(header) : "";
      } catch (const std::exception&) {
        continue;  // It fails again in its turn, after the rows before it.
      }
    }
  }

  std::shared_ptr<const Decoder> decoder_for(const std::shared_ptr<Segment>& segment) {
    if (segment == decoded_segment_) return decoder_;
    const std::string name = input_name(spec().addresses[segment->index]);
    const Layout& layout = *segment->layout;
    decoder_ = std::make_shared<Decoder>(spec(), fields(), layout);
    decoded_segment_ = segment;
    for (const std::string& column : decoder_->missing()) {
      if (noted_missing_.insert(column).second) {
        note(fmt::format("{} has no column {}, so it is null there", name, in_quotes(column)));
      }
    }
    if (layout.required + decoder_->missing().size() > fields().size() && uses_every_column()) {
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
    decoder_ = std::make_shared<Decoder>(spec(), fields(), *decoded_segment_->layout);
    reopen(cursor_, *decoder_);
  }

  // Many short rows of a very wide input would take gigabytes to decode at once.
  void split_if_vast(size_t index) {
    for (;;) {
      Waiting& waiting = queue_[index];
      Chunk& chunk = *waiting.text.chunk;
      const size_t most_rows = kMostCells / (waiting.decoder->width() + 1);
      const std::string_view text = chunk.view();
      if (text.size() / 2 <= most_rows || waiting.decoder->width() <= 32) return;
      const auto breaks =
          std::ranges::count_if(text, [](char c) { return c == '\n' || c == '\r'; });
      if (static_cast<size_t>(breaks) <= most_rows) return;
      const RecordShape shape = shape_of(*waiting.text.segment->layout);
      size_t size = whole_records(text.substr(0, text.size() / 2), shape);
      for (size_t rest = text.size() / 4; size == 0 && rest > 0; rest /= 2) {
        size = whole_records(text.substr(0, text.size() - rest), shape);
      }
      if (size == 0) return;
      TextChunk second = waiting.text;
      second.chunk = std::make_shared<Chunk>();
      second.chunk->append(text.substr(size));
      second.offset += static_cast<int64_t>(size);
      second.sum = waiting.text.end_sum = extend_checksum(waiting.text.sum, text.substr(0, size));
      chunk.size = size;
      queue_.insert(queue_.begin() + static_cast<ptrdiff_t>(index) + 1, {std::move(second)});
    }
  }

  void read_ahead() {
    const size_t threads = spec().workers != nullptr ? spec().workers->threads() : 1;
    const size_t depth = threads == 1 ? 1 : std::min<size_t>(4 * threads, 48);
    for (size_t i = 0; i < depth; ++i) {
      if (i == queue_.size() && !fetch(i == 0, end_)) return;
      if (queue_[i].decoder) continue;
      // A later file's notes wait for its turn.
      if (i > 0 && queue_[i].text.segment != decoded_segment_) return;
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

  FileSequence files_;
  std::deque<Waiting> queue_;
  std::shared_ptr<Segment> decoded_segment_;
  std::shared_ptr<const Decoder> decoder_;
  std::set<std::string> noted_missing_;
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
