#include "io/chunk_source.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <utility>

#include "io/formats/decoder.h"
#include "io/formats/escape.h"
#include "io/formats/row_texts.h"

namespace flowjit::io {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// A live source is sampled until it is silent for kPause, or has been waited on for kLongestSample.
constexpr milliseconds kPause{50};
constexpr milliseconds kLongestSample{500};
constexpr size_t kRecentChunks = 3;

void apply_options(const ReadOptions& options, Field& field) {
  if (options.decimal_mark != 0) field.numbers = NumberStyle::with_mark(options.decimal_mark);
  if (options.date_order != DateOrder::Unknown) field.date_order = options.date_order;
}

}  // namespace

std::string Source::describe(int64_t label) const {
  const Place where = place(label);
  return fmt::format("{}:{}{}", where.file, where.line, item_suffix(where.item));
}

ChunkSource::ChunkSource(SourceSpec spec) : spec_(std::move(spec)), sampler_(spec_) {}

bool ChunkSource::infer() {
  Clock::duration waited{};
  while (sampler_ && !sampler_->full()) {
    const Supply supply = sample(*sampler_);
    if (supply == Supply::Ended) break;
    if (supply == Supply::More) continue;
    if (!sampler_->has_rows()) return false;
    const auto before = Clock::now();
    pollfd ready{ready_descriptor(), POLLIN, 0};
    if (ready.fd < 0 || waited >= kLongestSample || poll(&ready, 1, kPause.count()) <= 0) break;
    waited += Clock::now() - before;
  }
  columns();
  return true;
}

const std::vector<Column>& ChunkSource::columns() {
  if (sampler_) {
    sample_ahead(*sampler_);
    std::vector<Field> found = sampler_->conclude([this](int64_t at) { return describe(at); });
    add_fields(found);
    set_fields(revise_fields(std::move(fields_), std::move(found), spec_.declared));
  }
  return columns_;
}

void ChunkSource::reopen_columns() {
  columns_.clear();
  sampler_.emplace(spec_);
}

void ChunkSource::set_fields(std::vector<Field> fields) {
  sampler_.reset();
  fields_ = std::move(fields);
  for (Field& field : fields_) {
    apply_options(spec_.options, field);
    columns_.push_back(field.column);
  }
}

void ChunkSource::save_columns(PositionWriter& out) const {
  save_fields(fields_, out);
  watch_.save(out);
  widening_.save(out);
}

void ChunkSource::load_columns(PositionReader& in) {
  set_fields(load_fields(in));
  watch_.load(in);
  widening_.load(in);
}

void ChunkSource::set_uses(std::span<const ColumnUse> uses, Precision precision) {
  if (uses.size() != columns().size()) throw std::invalid_argument("one use for each column");
  spec_.zone = spec_.zone.with(precision);
  for (size_t i = 0; i < uses.size(); ++i) {
    Field& field = fields_[i];
    field.use = uses[i];
    // The spelling of its values is minded only while it may become text.
    if (field.use.used && field.is_number() && !field.is_blank)
      field.is_as_written = spec_.widens && field.may_become_text();
  }
}

void ChunkSource::accept_offer() {
  widening_.accept(fields_);
  if (!widening_.offers_new_field()) return;
  apply_options(spec_.options, fields_.back());
  columns_.push_back(fields_.back().column);
}

void ChunkSource::refuse_offer(std::string why) {
  widening_.refuse(std::move(why));
  if (!widening_.offers_new_field()) return;
  // Its row is a good one without it.
  stop_decoding();
  decode_again();
}

void ChunkSource::retype(std::span<const ColumnUse> uses, Precision precision) {
  stop_decoding();
  if (precision.is_nanos() && !spec_.zone.precision().is_nanos()) watch_.count_in_nanos();
  set_uses(uses, precision);
  decode_again();
}

void ChunkSource::start(std::span<const ColumnUse> uses, Precision precision) {
  set_uses(uses, precision);
  for (Field& field : fields_) {
    field.is_blank &= !field.declared;
    const Type type = field.use.type;
    if (!field.use.used || type == kBool || type == Type{}) continue;
    const std::string column = "column " + in_quotes(field.column.name);
    const bool counts_epoch = type == kTime || field.use.roles.has(Roles::EventTime);
    const std::string& doubt = counts_epoch && !field.epoch_doubt.empty() ? field.epoch_doubt
                               : type == kTime                            ? field.time_doubt
                                                                          : field.number_doubt;
    if (type == kString) {
      if (!field.text_note.empty()) note(fmt::format("{} {}", column, field.text_note));
    } else if (!doubt.empty()) {
      throw Error(fmt::format("{} is ambiguous: {}", column, doubt));
    }
  }
}

bool ChunkSource::uses_every_column() const { return passes_new_columns(fields_, spec_); }

void ChunkSource::meet_stray_fields(Chunk& chunk) {
  const bool is_offered = chunk.stray && widening_.takes_new_field(fields_, spec_);
  if (is_offered) {
    chunk.faults.push_back(
        {.row = chunk.stray->row, .column = chunk.stray->name, .field = fields_.size()});
    chunk.sort_faults();
  }
  const std::optional<StrayField>& left_out =
      chunk.stray && !is_offered ? chunk.stray : chunk.stray_parent;
  if (!left_out || std::exchange(noted_stray_field_, true)) return;
  note_remedy(
      fmt::format("{}: the field {} was not among the first rows, so it is left out; to read "
                  "it, declare it with `input`",
                  describe(chunk.labels[left_out->row]), in_quotes(left_out->name)));
}

void ChunkSource::note_nans(const Chunk& chunk) {
  for (size_t i = 0; i < fields_.size() && chunk.rows > 0 && !noted_nan_; ++i) {
    const std::optional<size_t> row = chunk.columns[i].first_nan;
    if (!row || !fields_[i].use.roles.has(Roles::Aggregated)) continue;
    noted_nan_ = true;
    note_remedy(
        fmt::format("{}: column {} holds NaN, which is a value and makes aggregates NaN; if it "
                    "means no value, give --null NaN",
                    describe(chunk.labels[*row]), in_quotes(fields_[i].column.name)));
  }
}

ChunkCursor ChunkSource::open(std::shared_ptr<Chunk> chunk, int64_t first_label) {
  for (int64_t& label : std::span(chunk->labels.data(), chunk->rows)) label += first_label;
  if ((chunk->stray || chunk->stray_parent) && uses_every_column()) meet_stray_fields(*chunk);
  note_nans(*chunk);
  watch_.check_spellings(*chunk, fields_, spec_);
  if (chunk->doubtful_row && !std::exchange(noted_doubtful_row_, true)) {
    note(describe(chunk->labels[*chunk->doubtful_row]) +
         ": a quoted field spans lines that each look like a row; if they are rows, remove its "
         "two quotes");
  }
  if (std::ranges::count(recent_, chunk) == 0) recent_.push_back(chunk);
  if (recent_.size() > kRecentChunks) recent_.pop_front();
  const size_t row = std::min(std::exchange(chunk->first_row, 0), chunk->rows);
  const size_t fault =
      std::ranges::lower_bound(chunk->faults, row, {}, &Fault::row) - chunk->faults.begin();
  return {std::move(chunk), row, fault, first_label};
}

void ChunkSource::reopen(ChunkCursor& cursor, const Decoder& decoder) {
  if (cursor.done()) return;
  cursor.chunk->first_row = cursor.row;
  decoder.decode(*cursor.chunk);
  cursor = open(cursor.chunk, cursor.first_label);
}

Piece ChunkSource::next_rows(ChunkCursor& cursor, int32_t partition, size_t end) {
  Chunk& chunk = *cursor.chunk;
  const size_t begin = std::exchange(cursor.row, end);
  watch_.settle_times(chunk, begin, end, partition, fields_, spec_.zone);
  note_handed_out(chunk, end, fields_);
  last_rows_ = {cursor.chunk, begin};
  last_rows_end_ = end;
  rows_ = export_rows(cursor.chunk, fields_, begin, end);
  return {Piece::Kind::Rows, partition, &rows_.get(), &chunk.labels[begin], chunk.labels[begin]};
}

Piece ChunkSource::next_piece(ChunkCursor& cursor, int32_t partition) {
  rows_ = {};
  for (;;) {
    const Chunk& chunk = *cursor.chunk;
    const size_t row = cursor.row;
    const std::span rest = std::span(chunk.faults).subspan(cursor.fault);
    if (rest.empty() || rest[0].row > row)
      return next_rows(cursor, partition, rest.empty() ? chunk.rows : rest[0].row);
    const std::span faults(rest.begin(), std::ranges::upper_bound(rest, row, {}, &Fault::row));
    Widening::Verdict verdict = widening_.judge(faults, fields_, spec_);
    const int64_t label = chunk.labels[row];
    if (verdict.settled) {
      Field& field = fields_[*verdict.settled];
      stop_decoding();
      field.is_blank = false;
      field.is_as_written = field.may_become_text();
      decode_again();
      continue;
    }
    if (!verdict.fault) {
      return {.kind = Piece::Kind::Offer,
              .partition = partition,
              .first_label = label,
              .offer = verdict.offer};
    }
    note_handed_out(chunk, ++cursor.row, fields_);
    cursor.fault += faults.size();
    Place where = place(label);
    bad_ = {label,
            std::move(where.file),
            where.line,
            std::move(verdict.fault->column),
            std::move(verdict.fault->value),
            std::move(verdict.fault->reason),
            std::string(chunk.view(chunk.spans[row])),
            where.item};
    return {.kind = Piece::Kind::Bad, .partition = partition, .bad = &bad_};
  }
}

std::optional<std::string> ChunkSource::row_text(int64_t label) const {
  for (auto chunk = recent_.rbegin(); chunk != recent_.rend(); ++chunk) {
    const std::optional<size_t> row = find_label({(*chunk)->labels.data(), (*chunk)->rows}, label);
    if (row) return std::string((*chunk)->view((*chunk)->spans[*row]));
  }
  return std::nullopt;
}

void ChunkSource::copy_last_rows(RowTexts& texts) const {
  for (size_t row = last_rows_.row; row < last_rows_end_; ++row) {
    const Chunk& chunk = *last_rows_.chunk;
    texts.add(chunk.labels[row], chunk.view(chunk.spans[row]));
  }
}

std::vector<std::string> ChunkSource::take_notes() { return std::exchange(notes_, {}); }

}  // namespace flowjit::io
