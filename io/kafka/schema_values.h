#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "io/inference/sampler.h"
#include "io/schemas/transcoder.h"

namespace flowjit::io {

// The values of a topic that has schemas. Its chunks are transcoded to JSON just before they are
// decoded, and its columns have the schemas' types.
class SchemaValues {
 public:
  struct Transcoded {
    std::shared_ptr<Chunk> chunk;  // Null if the first message cannot be given yet.
    bool has_changed = false;      // The first message has brought a schema, so ask again.
  };

  SchemaValues(schemas::SchemaOptions options, schemas::Catalog::Notes note)
      : transcoder_(std::move(options), std::move(note)) {}

  void add_to_sample(std::shared_ptr<const Chunk> chunk, int64_t first_label);
  // Fetches the schemas of the sample. False while the registry has not answered.
  bool study_sample();
  bool has_full_sample() const;
  bool has_values() const { return sampled_values_ > 0; }
  bool knows_a_schema() const { return transcoder_.knows_a_schema(); }
  void settle(const SourceSpec& spec);
  // Then shows `sampler` the good messages. If there is none, it gives the label of a bad one, and
  // why it is bad.
  std::optional<std::pair<int64_t, std::string>> end_sample(Sampler& sampler);
  // Puts the schemas' columns before, or in place of, those that the sampler has found.
  void type_fields(std::vector<Field>& found) const;

  std::vector<std::string> time_columns() const;
  // What the schemas have added to the `fields` that are used, or widened.
  std::vector<WiderColumn> changes(std::span<const Field> fields, const SourceSpec& spec) const;
  // As many of the messages from `first` on as it can.
  Transcoded transcode(const Chunk& raw, size_t first = 0);

  void save(PositionWriter& out) const { transcoder_.save(out); }
  void load(PositionReader& in) { transcoder_.load(in); }

 private:
  struct Sampled {
    std::shared_ptr<const Chunk> chunk;
    int64_t first_label;
  };

  schemas::Transcoder transcoder_;
  std::vector<Sampled> sample_;
  size_t studied_chunks_ = 0;
  size_t studied_messages_ = 0;  // Of the next chunk.
  size_t sampled_values_ = 0;
  size_t sampled_bytes_ = 0;
  bool has_asked_ = false;
};

}  // namespace flowjit::io
