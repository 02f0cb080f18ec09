#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "io/inference/column_watch.h"
#include "io/inference/sampler.h"
#include "io/inference/widening.h"
#include "io/source.h"

namespace flowjit::io {

class Decoder;

// How far a decoded chunk has been handed out.
struct ChunkCursor {
  std::shared_ptr<Chunk> chunk;
  size_t row = 0;
  size_t fault = 0;
  int64_t first_label = 0;

  bool done() const { return !chunk || row == chunk->rows; }
};

// What files and topics have in common: columns inferred from chunks, which then become pieces.
class ChunkSource : public Source {
 public:
  bool infer() final;
  const std::vector<Column>& columns() final;
  void reopen_columns() final;
  void start(std::span<const ColumnUse> uses, Precision precision) final;
  void accept_offer() final;
  void refuse_offer(std::string why) final;
  void retype(std::span<const ColumnUse> uses, Precision precision) final;
  std::optional<std::string> row_text(int64_t label) const final;
  void copy_last_rows(RowTexts& texts) const final;
  std::vector<std::string> take_notes() final;
  GuessedTimes guessed_times() const final { return watch_.guessed_times(); }

 protected:
  enum class Supply { More, Paused, Ended };

  explicit ChunkSource(SourceSpec spec);

  // Gives the sampler one more chunk, which is kept to be read later.
  virtual Supply sample(Sampler& sampler) = 0;
  // Shows it the start of each file that it has not reached.
  virtual void sample_ahead(Sampler& /*sampler*/) {}
  // Those that are not in the records.
  virtual void add_fields(std::vector<Field>& /*found*/) {}
  // Before the fields change: ends the work of other threads, and drops what they have decoded.
  virtual void stop_decoding() {}
  // After they have changed.
  virtual void decode_again() = 0;

  const SourceSpec& spec() const { return spec_; }
  const std::vector<Field>& fields() const { return fields_; }
  bool uses_every_column() const;
  // The start of a position.
  void save_columns(PositionWriter& out) const;
  void load_columns(PositionReader& in);
  void note(std::string text) { notes_.push_back(std::move(text)); }

  auto propose(WiderColumn column) { return widening_.propose(std::move(column)); }
  void set_iso_columns(std::vector<std::string> names) { spec_.iso_columns = std::move(names); }

  // One that proposes a change to the query or the options.
  void note_remedy(const std::string& text) {
    note(spec_.spool.empty() ? text : text + ", and go on with --upgrade");
  }

  // Turns a decoded chunk's lines or offsets into labels.
  ChunkCursor open(std::shared_ptr<Chunk> chunk, int64_t first_label);
  // Decodes the rows that the cursor has not come to, if there are any.
  void reopen(ChunkCursor& cursor, const Decoder& decoder);
  Piece next_piece(ChunkCursor& cursor, int32_t partition);

 private:
  void set_fields(std::vector<Field> fields);
  void set_uses(std::span<const ColumnUse> uses, Precision precision);
  void meet_stray_fields(Chunk& chunk);
  void note_nans(const Chunk& chunk);
  Piece next_rows(ChunkCursor& cursor, int32_t partition, size_t end);

  SourceSpec spec_;
  std::optional<Sampler> sampler_;  // Until the columns are settled.
  std::vector<Field> fields_;
  std::vector<Column> columns_;
  std::vector<std::string> notes_;
  bool noted_stray_field_ = false;
  bool noted_doubtful_row_ = false;
  bool noted_nan_ = false;
  ColumnWatch watch_;
  Widening widening_;
  std::deque<std::shared_ptr<Chunk>> recent_;
  ChunkCursor last_rows_;  // At the first row of the last piece that had rows.
  size_t last_rows_end_ = 0;
  OwnedArray rows_;
  BadRow bad_;
};

}  // namespace flowjit::io
