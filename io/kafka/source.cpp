#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <mutex>

#include <set>
#include "io/chunk_source.h"
#include "io/formats/decoder.h"
#include "io/formats/escape.h"
#include "io/kafka/kafka.h"
#include "io/kafka/reader.h"
#include "io/kafka/schema_values.h"
#include "io/kafka/table.h"
#include "io/schemas/framing.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kTopicPosition = "an input topic";
constexpr int kOffsetBits = 43;  // A label is a partition and an offset.
constexpr size_t kChunkMessages = 2048;
constexpr size_t kMessageBytesPerChunk = size_t{256} << 10;

int64_t label_of(size_t partition) { return static_cast<int64_t>(partition) << kOffsetBits; }

bool is_full(const Chunk& chunk) {
  return chunk.messages.size() == kChunkMessages || chunk.size >= kMessageBytesPerChunk;
}

void refuse_if_framed(Chunk& chunk, std::string_view value) {
  const std::optional<std::string_view> frame = schemas::frame_of(value);
  if (!frame) return;
  set_unreadable(
      chunk,
      fmt::format("it is not JSON, but seems to have Confluent's framing, with the schema {}; "
                  "add registry=URL to the address, or schema=FILE&framing=confluent",
                  schemas::id_text(*frame)));
}

// Turns a topic's messages into rows, and knows how far they have been handed out.
class TopicSource final : public ChunkSource {
 public:
  explicit TopicSource(SourceSpec given) : ChunkSource(std::move(given)), input_(spec()) {
    if (!input_.group.empty()) group_.emplace(input_.address, input_.settings, input_.group);
    const auto notes = [this](std::string text) { note(std::move(text)); };
    if (input_.schemas) values_.emplace(*input_.schemas, notes);
    std::optional<TopicReader::Saved> saved = spec().resume.empty() ? std::nullopt : resume();
    if (values_) set_iso_columns(values_->time_columns());
    input_.reads_headers = has_headers_column();
    const bool is_new = !saved;
    reader_.emplace(input_, std::move(saved), group_ ? &*group_ : nullptr, spec().resumable, notes);
    if (reader_->size() < partitions_.size()) refuse_checkpoint("it has fewer partitions");
    if (input_.is_table && is_new && reader_->is_compacted() != false) table_.emplace();
    is_unread_table_ = table_.has_value();
    first_ends_ = reader_->survey()->ends;
    tend();
  }

  bool live() const override { return !input_.finite; }
  int32_t partitions() const override { return static_cast<int32_t>(partitions_.size()); }
  int ready_descriptor() const override { return reader_->bell().descriptor(); }
  void stop() override { stopped_ = true; }
  Progress progress() const override { return {.bytes = bytes_}; }
  std::span<const std::optional<Silence>> silences() const override { return silences_; }

  void rely_on_silences() override { reader_->mind_replicas(); }

  Place place(int64_t label) const override {
    const auto partition = static_cast<size_t>(label >> kOffsetBits);
    return {fmt::format("{}[{}]", topic(), partition), label - label_of(partition)};
  }

  std::string partition_name(int32_t partition) const override {
    return fmt::format("partition {} of topic {}", partition, topic());
  }

  std::string whereabouts() const override {
    constexpr size_t kMostShown = 16;
    std::string text = fmt::format("topic {} at offset{}", topic(), partitions() > 1 ? "s" : "");
    for (size_t index = 0; index < std::min(partitions_.size(), kMostShown); ++index) {
      text += fmt::format("{} {}", index == 0 ? "" : ",", unread_from(index));
    }
    return partitions_.size() > kMostShown ? text + "..." : text;
  }

  std::vector<int64_t> lags() const override {
    std::vector<int64_t> lags = reader_->watch().latest()->ends;
    const std::lock_guard lock(unread_mutex_);
    if (input_.finite) lags.resize(unread_.size());
    for (size_t index = 0; index < std::min(lags.size(), unread_.size()); ++index) {
      const TopicReader::Range& unread = unread_[index];
      lags[index] = std::max<int64_t>(unread.end.value_or(lags[index]) - unread.offset, 0);
    }
    return lags;
  }

  void tend() override {
    reader_->look_around();
    for (size_t index = silences_.size(); index < reader_->size(); ++index) {
      if (index == partitions_.size()) partitions_.emplace_back();
      silences_.emplace_back();
      show_progress(index);
    }
    if (!reader_->is_answering() || reader_->survey() != survey_) judge_silences();
    const std::string failure = group_ ? group_->tend() : "";
    if (!failure.empty() && !std::exchange(noted_failed_commit_, true)) {
      note(
          fmt::format("offsets could not be committed to group {}, so its lag is out of date "
                      "until they can: {}",
                      printable(input_.group), failure));
    }
  }

  Piece read(std::span<const int32_t> wanted) override {
    if (stopped_) return {Piece::Kind::End};
    if (!decoder_) decode_again();
    if (const auto& missing = decoder_->missing(); !missing.empty()) {
      throw Error(
          fmt::format("the topic has no column {}, which the query reads", in_quotes(missing[0])));
    }
    tend();
    const size_t count = wanted.empty() ? partitions_.size() : wanted.size();
    for (size_t i = 0; i < count; ++i) {
      const size_t turn = turn_++ % count;
      const size_t index = wanted.empty() ? turn : wanted[turn];
      const Piece piece = read_partition(index);
      show_progress(index);
      if (piece.kind != Piece::Kind::Nothing) return piece;
    }
    const bool ended = std::ranges::all_of(partitions_, &Partition::announced_end);
    return {ended ? Piece::Kind::End : Piece::Kind::Nothing};
  }

  // Offsets cannot say which keys of a compacted table have been handed out.
  bool has_position() const override {
    return is_unread_table_ || std::ranges::all_of(partitions_, [](const Partition& partition) {
             return !partition.is_compacted ||
                    (partition.survivors.empty() && partition.sampled.empty() &&
                     partition.cursor.done());
           });
  }

  std::string position() const override {
    PositionWriter out(kTopicPosition);
    out.text(topic());
    save_columns(out);
    out.number(partitions());
    for (size_t index = 0; index < partitions_.size(); ++index) {
      const Mark mark = here(index);
      out.number(mark.offset).number(mark.rows).number((*reader_)[index].end().value_or(-1));
    }
    out.number(is_unread_table_).text(reader_->watch().cluster_id());
    reader_->survey()->landmark.save(out);
    if (values_) values_->save(out);
    return out.bytes();
  }

  void release(bool /*finished*/) override {
    if (!group_) return;
    std::vector<int64_t> offsets(partitions_.size());
    for (size_t index = 0; index < offsets.size(); ++index) offsets[index] = unread_from(index);
    group_->commit(std::move(offsets));
  }

 private:
  struct Mark {
    int64_t offset = 0;
    int64_t rows = 0;  // Of that message, already handed out. A CSV value may have several.
  };

  struct Partition {
    Mark resumed_at;
    std::deque<std::shared_ptr<Chunk>> survivors;  // Of compaction, until they are fetched.
    std::deque<std::shared_ptr<Chunk>> sampled;    // Or waiting for their schemas.
    ChunkCursor cursor;
    std::shared_ptr<Chunk> raw;  // With schemas, what the cursor's chunk was transcoded from,
    std::vector<Message> taken;  // and the messages that it has given up for that.
    bool is_compacted = false;
    bool announced_end = false;
  };

  const std::string& topic() const { return input_.address.topic; }

  bool has_headers_column() const {
    std::vector<std::string> names = spec().mentioned;
    for (const Column& column : spec().declared) names.push_back(column.name);
    for (const Field& field : fields()) names.push_back(field.column.name);
    return std::ranges::count(names, kHeadersColumn, fold_case) > 0;
  }

  [[noreturn]] void refuse_checkpoint(std::string_view why) const {
    throw Error(
        fmt::format("topic {} is not the one that the checkpoint was taken with: {}; remove the "
                    "checkpoint to start afresh",
                    topic(), why));
  }

  // Nothing for a table that is to be read afresh.
  std::optional<TopicReader::Saved> resume() {
    PositionReader in(spec().resume, kTopicPosition);
    if (const std::string was = in.text(); was != topic()) refuse_checkpoint("that was " + was);
    load_columns(in);
    TopicReader::Saved saved;
    for (int64_t left = in.number(kMaxPartitions); left > 0; --left) {
      const Mark mark{in.number(), in.number(INT32_MAX)};
      const int64_t end = in.number();
      partitions_.push_back({mark});
      saved.ranges.push_back({mark.offset, end < 0 ? std::nullopt : std::optional(end)});
    }
    if (in.version() == 1) return saved;
    const bool is_unread_table = in.flag();
    saved.cluster_id = in.text();
    saved.landmark = Landmark::load(in);
    if (values_ && !in.at_end()) values_->load(in);
    return is_unread_table ? std::nullopt : std::optional(std::move(saved));
  }

  Mark here(size_t index) const {
    const Partition& partition = partitions_[index];
    const ChunkCursor& cursor = partition.cursor;
    if (cursor.done()) {
      const auto& waiting = partition.sampled.empty() ? partition.survivors : partition.sampled;
      const int64_t next =
          waiting.empty() ? (*reader_)[index].next_offset() : waiting[0]->messages[0].offset;
      return next == partition.resumed_at.offset ? partition.resumed_at : Mark{next};
    }
    const int64_t* labels = cursor.chunk->labels.data();
    const int64_t label = labels[cursor.row];
    return {label - label_of(index), std::count(labels, labels + cursor.row, label)};
  }

  int64_t unread_from(size_t index) const { return std::max<int64_t>(here(index).offset, 0); }

  void show_progress(size_t index) {
    const std::lock_guard lock(unread_mutex_);
    unread_.resize(std::max(unread_.size(), index + 1));
    unread_[index] = {unread_from(index), (*reader_)[index].end()};
  }

  // Before any message of the survey is handed out, so that a partition with one is waited for.
  void judge_silences() {
    survey_ = reader_->survey();
    const Silence& answered = survey_->answered;
    for (size_t index = 0; index < silences_.size(); ++index) {
      std::optional<Silence>& silence = silences_[index];
      if (!reader_->is_answering() || !survey_->has_leader[index] ||
          survey_->unwritable.contains(index) || unread_from(index) < survey_->ends[index]) {
        silence.reset();
      } else {
        silence = {silence ? std::max(silence->from, answered.from) : answered.until,
                   answered.until};
      }
    }
  }

  void add_to(Chunk& chunk, const ReceivedMessage& message) {
    // In Protobuf, that is a message in which each field has its default.
    const bool takes_empty = values_ && !input_.schemas->is_framed &&
                             input_.schemas->language != schemas::Language::Json;
    if (!message.value || !message.value->empty() || takes_empty) {
      add_message(chunk, message);
      if (!values_ && input_.layout.is_json() && message.value)
        refuse_if_framed(chunk, *message.value);
    } else if (!std::exchange(noted_empty_value_, true)) {
      note(fmt::format("topic {}: messages with an empty value are skipped", topic()));
    }
  }

  // Takes what has come, and tells whether that was anything.
  bool load_table(LatestMessages& table) {
    const size_t before = table.added();
    bool is_whole = true;
    for (size_t index = 0; index < reader_->size(); ++index) {
      for (size_t left = kChunkMessages; left > 0; --left) {
        const std::optional<ReceivedMessage> message = reader_->next(index);
        if (!message) break;
        table.add(*message);
      }
      is_whole &= (*reader_)[index].ended();
    }
    if (!is_whole) return table.added() > before;
    keep_survivors(table);
    table_.reset();
    return true;
  }

  void keep_survivors(const LatestMessages& table) {
    const std::vector<ReceivedMessage> survivors = table.survivors();
    if (!reader_->is_compacted().has_value() && survivors.size() < table.added()) {
      throw Error(fmt::format(
          "topic {} has several messages for a key, or tombstones, and the broker does not say "
          "whether it is compacted; give the user the ACL DescribeConfigs on it",
          topic()));
    }
    for (const ReceivedMessage& message : survivors) {
      Partition& partition = partitions_[message.partition];
      partition.is_compacted = true;
      auto& chunks = partition.survivors;
      if (chunks.empty() || is_full(*chunks.back())) chunks.push_back(std::make_shared<Chunk>());
      add_to(*chunks.back(), message);
      if (chunks.back()->messages.empty()) chunks.pop_back();
    }
  }

  // Null if nothing has come.
  std::shared_ptr<Chunk> fetch(size_t index) {
    while (table_) {
      if (!load_table(*table_) || spec().is_interrupted()) return nullptr;
      tend();
    }
    std::shared_ptr<Chunk> chunk;
    if (auto& survivors = partitions_[index].survivors; !survivors.empty()) {
      chunk = std::move(survivors.front());
      survivors.pop_front();
      return chunk;
    }
    while (const std::optional<ReceivedMessage> message = reader_->next(index)) {
      if (!chunk) chunk = std::make_shared<Chunk>();
      add_to(*chunk, *message);
      if (is_full(*chunk)) break;
    }
    return chunk && !chunk->messages.empty() ? chunk : nullptr;
  }

  bool has_ended(size_t index) const { return !table_ && (*reader_)[index].ended(); }

  void decode(size_t index, const std::shared_ptr<Chunk>& chunk) {
    Partition& partition = partitions_[index];
    if (chunk->messages[0].offset == partition.resumed_at.offset)
      chunk->first_row = partition.resumed_at.rows;
    decode_messages(*decoder_, fields(), *chunk);
    if (!decoder_->reads_tombstones() && !noted_tombstone_ &&
        std::ranges::any_of(chunk->messages, &Message::is_tombstone)) {
      noted_tombstone_ = true;
      note_remedy(
          fmt::format("topic {}: messages without a value are skipped; to read them, name `{}`",
                      topic(), kDeletedColumn));
    }
    partition.cursor = open(chunk, label_of(index));
  }

  void decode_again() override {
    decoder_.emplace(spec(), fields(), input_.layout);
    for (Partition& partition : partitions_) {
      ChunkCursor& cursor = partition.cursor;
      if (cursor.done()) continue;
      cursor.chunk->first_row = cursor.row;
      decode_messages(*decoder_, fields(), *cursor.chunk);
      cursor = open(cursor.chunk, cursor.first_label);
    }
  }

  // Makes the cursor's rows messages again, since a new schema may give them more defaults.
  static void take_back(Partition& partition) {
    const ChunkCursor cursor = std::exchange(partition.cursor, {});
    if (cursor.done()) return;
    const int64_t offset = cursor.chunk->labels[cursor.row] - cursor.first_label;
    std::vector<Message>& messages = partition.raw->messages;
    if (messages.empty()) partition.sampled.push_front(partition.raw);
    messages.insert(messages.begin(), std::ranges::find(partition.taken, offset, &Message::offset),
                    partition.taken.end());
  }

  // The next change of the schemas that has not been refused.
  std::span<const WiderColumn> offer_change(int64_t label) {
    for (const WiderColumn& change : values_->changes(fields(), spec())) {
      const auto [offer, refusal] = propose(change);
      if (!offer.empty()) return offer;
      if (!change.new_name.empty()) {
        if (!kept_columns_.emplace(change.index, change.new_name).second) continue;
        note(fmt::format("{}: its schema's new field {} is left out, since {}", describe(label),
                         in_quotes(change.new_name), refusal));
        continue;
      }
      const Field& field = fields()[change.index];
      if (!kept_columns_.emplace(change.index, type_name(change.type)).second) continue;
      note(fmt::format("{}: column {} stays {}, though its schema now has {}, since {}",
                       describe(label), in_quotes(field.column.name), type_name(field.use.type),
                       type_name(change.type), refusal));
    }
    has_changes_ = false;
    return {};
  }

  // Decodes the start of the partition's first waiting chunk, unless there is something else to
  // give.
  std::optional<Piece> transcode(size_t index) {
    Partition& partition = partitions_[index];
    const std::shared_ptr<Chunk> raw = partition.sampled.front();
    const int64_t label = label_of(index) + raw->messages[0].offset;
    if (has_changes_ && spec().widens) {
      const Piece piece{.kind = Piece::Kind::Offer,
                        .partition = static_cast<int32_t>(index),
                        .first_label = label,
                        .offer = offer_change(label)};
      if (!piece.offer.empty()) return piece;
    }
    const auto [chunk, has_changed] = values_->transcode(*raw);
    if (has_changed) {
      has_changes_ = true;
      set_iso_columns(values_->time_columns());
      std::ranges::for_each(partitions_, take_back);
      return std::nullopt;
    }
    if (!chunk) return Piece{Piece::Kind::Nothing};
    const auto end = raw->messages.begin() + std::ssize(chunk->messages);
    partition.raw = raw;
    partition.taken.assign(std::move_iterator(raw->messages.begin()), std::move_iterator(end));
    raw->messages.erase(raw->messages.begin(), end);
    if (raw->messages.empty()) partition.sampled.pop_front();
    decode(index, chunk);
    return std::nullopt;
  }

  // False if nothing has come.
  bool fetch_ahead(size_t index) {
    std::shared_ptr<Chunk> chunk = fetch(index);
    if (!chunk) return false;
    bytes_ += static_cast<int64_t>(chunk->size);
    partitions_[index].sampled.push_back(std::move(chunk));
    return true;
  }

  Piece read_partition(size_t index) {
    Partition& partition = partitions_[index];
    const auto number = static_cast<int32_t>(index);
    while (partition.cursor.done() && (!partition.sampled.empty() || fetch_ahead(index))) {
      if (!values_) {
        decode(index, partition.sampled.front());
        partition.sampled.pop_front();
      } else if (const std::optional<Piece> piece = transcode(index)) {
        return *piece;
      }
    }
    if (!table_) is_unread_table_ = false;
    if (!partition.cursor.done()) return next_piece(partition.cursor, number);
    const bool ends = has_ended(index) && !std::exchange(partition.announced_end, true);
    return {ends ? Piece::Kind::PartitionEnd : Piece::Kind::Nothing, number};
  }

  // A partition is not pausing while messages that it had at the start are on their way. Later ones
  // do not count, or a steady trickle would be sampled for hours.
  bool is_behind(size_t index) const {
    const PartitionReader& reader = (*reader_)[index];
    return !has_ended(index) && !reader.caught_up() && index < first_ends_.size() &&
           reader.next_offset() < first_ends_[index];
  }

  Supply fetch_sample(Sampler& sampler) {
    constexpr int kFetchMillis = 500;
    const auto deadline = Clock::now() + std::chrono::milliseconds(kFetchMillis);
    while (!stopped_) {
      tend();
      bool ended = true;
      is_sample_behind_ = false;
      for (size_t i = 0; i < partitions_.size(); ++i) {
        const size_t index = turn_++ % partitions_.size();
        if (fetch_ahead(index)) {
          add_to_sample(sampler, partitions_[index].sampled.back(), label_of(index));
          return Supply::More;
        }
        ended &= has_ended(index);
        is_sample_behind_ |= is_behind(index);
      }
      if (ended) break;
      if (!is_sample_behind_ || Clock::now() > deadline) return Supply::Paused;
      pollfd ready{ready_descriptor(), POLLIN, 0};
      poll(&ready, 1, kFetchMillis);
    }
    return Supply::Ended;
  }

  void add_to_sample(Sampler& sampler, const std::shared_ptr<Chunk>& chunk, int64_t first_label) {
    if (values_) return values_->add_to_sample(chunk, first_label);
    sampler.add(*chunk, input_.layout, first_label);
    for (const Message& message : chunk->messages) {
      if (!first_fault_ && !message.fault.empty())
        first_fault_ = {first_label + message.offset, message.fault};
    }
  }

  Supply sample(Sampler& sampler) override {
    sampler.add_layout(input_.layout);
    if (values_ && !stopped_) {
      if (!values_->study_sample()) return Supply::Paused;
      if (values_->has_full_sample()) return Supply::Ended;
    }
    const Supply supply = fetch_sample(sampler);
    if (supply != Supply::Paused) return supply;
    // With schemas there is no need to wait for rows, and without them no use.
    const bool is_enough = !values_ ? first_fault_ && !sampler.has_rows()
                                    : live() && (values_->has_values() ||
                                                 (values_->knows_a_schema() && !is_sample_behind_));
    return is_enough ? Supply::Ended : Supply::Paused;
  }

  void sample_ahead(Sampler& sampler) override {
    if (values_) {
      values_->settle(spec());
      set_iso_columns(values_->time_columns());
      first_fault_ = values_->end_sample(sampler);
    }
    const bool has_columns = sampler.has_rows() || !spec().declared.empty() || !fields().empty() ||
                             (values_ && values_->knows_a_schema());
    if (first_fault_ && !has_columns) {
      throw Error(fmt::format("{}: {}", describe(first_fault_->first), first_fault_->second));
    }
  }

  void add_fields(std::vector<Field>& found) override {
    if (values_) values_->type_fields(found);
    for (const Partition& partition : partitions_) {
      for (const auto& chunk : partition.sampled) type_message_columns(*chunk, found);
    }
  }

  TopicInput input_;
  std::optional<GroupOffsets> group_;
  std::optional<TopicReader> reader_;
  std::vector<Partition> partitions_;
  std::vector<int64_t> first_ends_;
  std::optional<LatestMessages> table_;  // While a compacted table is loaded.
  bool is_unread_table_ = false;
  std::optional<Decoder> decoder_;
  std::optional<SchemaValues> values_;
  bool has_changes_ = true;  // The schemas may have more than the fields.
  std::set<std::pair<size_t, std::string>> kept_columns_;  // With the types that they do not take.
  bool is_sample_behind_ = false;
  std::optional<std::pair<int64_t, std::string>> first_fault_;  // In the sample, with its label.
  std::shared_ptr<const Survey> survey_;                        // That the silences are from.
  std::vector<std::optional<Silence>> silences_;
  mutable std::mutex unread_mutex_;
  std::vector<TopicReader::Range> unread_;  // For lags(), on other threads.
  size_t turn_ = 0;
  int64_t bytes_ = 0;
  bool stopped_ = false;
  bool noted_empty_value_ = false;
  bool noted_tombstone_ = false;
  bool noted_failed_commit_ = false;
};

}  // namespace

std::unique_ptr<Source> open_topic_source(SourceSpec spec) {
  return std::make_unique<TopicSource>(std::move(spec));
}

}  // namespace flowjit::io
