#include <fmt/core.h>
#include <poll.h>

#include <algorithm>

#include "base/value_text.h"
#include "hosts/io/chunk_source.h"
#include "hosts/io/decoder.h"
#include "hosts/io/escape.h"
#include "hosts/io/kafka.h"
#include "hosts/io/kafka_address.h"
#include "hosts/io/kafka_partition.h"
#include "hosts/io/posix.h"
#include "hosts/io/text.h"

namespace flowjit::io {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::string_view kTopicPosition = "an input topic";
constexpr int kOffsetBits = 43;  // A label is a partition and an offset.
constexpr int32_t kMaxPartitions = 4096;
constexpr int64_t kEarliest = -1;
constexpr std::chrono::seconds kPartitionCheck{5};

int64_t label_of(int32_t partition) { return int64_t{partition} << kOffsetBits; }

KafkaClient::Setup consumer_setup(const KafkaAddress& address, const ReadOptions& options) {
  return {RD_KAFKA_CONSUMER,
          address.brokers,
          options.kafka_config,
          {{"auto.offset.reset", "error"},
           {"isolation.level", "read_committed"},
           {"queued.max.messages.kbytes", "8192"},
           {"fetch.max.bytes", "52428800"},
           {"fetch.wait.max.ms", "100"},
           {"fetch.queue.backoff.ms", "10"}},
          {{"enable.partition.eof", "true"},
           {"enable.auto.commit", "false"},
           {"auto.commit.enable", "false"},
           {"enable.auto.offset.store", "false"}}};
}

Layout layout_of(const KafkaAddress& address, const SourceSpec& spec) {
  const Format format = address.format(spec.options.format.value_or(Format::JsonLines));
  if (format == Format::JsonLines) return {};
  Layout layout{.delimiter = format == Format::Tsv ? '\t' : ','};
  if (spec.options.delimiter != 0) layout.delimiter = spec.options.delimiter;
  const std::string listed = address.option("columns");
  for (std::string_view rest = listed; !rest.empty();) {
    layout.names.emplace_back(trimmed(take_until(rest, ',')));
  }
  for (const Column& column : spec.declared) {
    const bool in_value = std::ranges::count(kMessageColumns, column.name) == 0;
    if (listed.empty() && in_value) layout.names.push_back(column.name);
  }
  if (layout.names.empty()) {
    address.refuse(
        "CSV values have no header; declare their columns in order with `input`, or "
        "add columns=a,b,c to the address");
  }
  layout.required = layout.names.size();
  return layout;
}

// Reads without a consumer group: a checkpoint, not the broker, holds the offsets.
class TopicSource final : public ChunkSource {
 public:
  explicit TopicSource(SourceSpec given)
      : ChunkSource(std::move(given)),
        address_(KafkaAddress::parse(spec().addresses[0], {"start", "stop", "format", "columns"})),
        layout_(layout_of(address_, spec())),
        start_time_(start_time()),
        finite_(stops_at_end()),
        client_(consumer_setup(address_, spec().options)),
        topic_(client_.topic(address_.topic)) {
    int32_t count = 0;
    client_.insist("read topic " + address_.topic, [&](int timeout) {
      const rd_kafka_resp_err_t error = client_.count_partitions(topic_.get(), timeout, count);
      return error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? RD_KAFKA_RESP_ERR__NOENT : error;
    });
    if (!spec().resume.empty()) resume(count);
    while (spec().resume.empty() && partitions() < count) add_first_time();
  }

  bool live() const override { return !finite_; }
  int32_t partitions() const override { return static_cast<int32_t>(partitions_.size()); }
  int ready_descriptor() const override { return bell_.descriptor(); }
  void stop() override { stopped_ = true; }

  Place place(int64_t label) const override {
    const auto partition = static_cast<int32_t>(label >> kOffsetBits);
    return {fmt::format("{}[{}]", address_.topic, partition), label - label_of(partition)};
  }

  Progress progress() const override {
    int64_t lag = 0;
    for (const Partition& partition : partitions_) {
      const int64_t last = partition.reader.end().value_or(partition.reader.high_offset());
      lag += std::max<int64_t>(last - std::max<int64_t>(partition.here().offset, 0), 0);
    }
    return {.bytes = bytes_, .lag = lag};
  }

  Piece read(std::span<const int32_t> wanted) override {
    if (stopped_) return {Piece::Kind::End};
    if (!decoder_) decoder_.emplace(spec(), fields(), layout_);
    if (const auto& missing = decoder_->missing(); !missing.empty()) {
      throw Error(
          fmt::format("the topic has no column {}, which the query reads", in_quotes(missing[0])));
    }
    look_around();
    const size_t count = wanted.empty() ? partitions_.size() : wanted.size();
    for (size_t i = 0; i < count; ++i) {
      const size_t turn = turn_++ % count;
      Partition& partition = partitions_.at(wanted.empty() ? turn : wanted[turn]);
      if (has_rows(partition)) return next_piece(partition.cursor, partition.index);
      if (partition.reader.ended() && !std::exchange(partition.announced_end, true)) {
        return {Piece::Kind::PartitionEnd, partition.index};
      }
    }
    const bool ended = std::ranges::all_of(partitions_, &Partition::announced_end);
    return {ended ? Piece::Kind::End : Piece::Kind::Nothing};
  }

  std::string position() const override {
    PositionWriter out(kTopicPosition);
    out.text(address_.topic);
    save_columns(out);
    out.number(partitions());
    for (const Partition& partition : partitions_) {
      const Mark mark = partition.here();
      out.number(mark.offset).number(mark.rows).number(partition.reader.end().value_or(-1));
    }
    return out.bytes();
  }

 private:
  struct Mark {
    int64_t offset = 0;
    int64_t rows = 0;  // Of that message, already handed out. A CSV value may have several.
  };

  struct Partition {
    Partition(TopicSource& source, int32_t index, Mark start, std::optional<int64_t> end)
        : index(index),
          start(start),
          reader(source.client_, source.topic_.get(), index, start.offset, end,
                 source.bell_.ring_descriptor()) {}

    Mark here() const {
      if (cursor.done()) {
        const int64_t next =
            sampled.empty() ? reader.next_offset() : sampled[0]->messages[0].offset;
        return next == start.offset ? start : Mark{next};
      }
      const int64_t* labels = cursor.chunk->labels.data();
      const int64_t label = labels[cursor.row];
      return {label - label_of(index), std::count(labels, labels + cursor.row, label)};
    }

    int32_t index;
    Mark start;
    PartitionReader reader;
    std::deque<std::shared_ptr<Chunk>> sampled;
    ChunkCursor cursor;
    bool announced_end = false;
  };

  std::optional<int64_t> start_time() const {
    const std::string start = address_.option("start");
    if (start.empty() || start == "earliest" || start == "latest") return std::nullopt;
    const std::optional<int64_t> time = parse_iso_time(start, spec().zone);
    if (!time)
      address_.refuse("start must be earliest, latest or a time such as 2024-01-31T14:00:00Z");
    return std::max<int64_t>(*time + 999, 0) / 1000;
  }

  bool stops_at_end() const {
    const std::string stop = address_.option("stop");
    if (!stop.empty() && stop != "end") address_.refuse("stop can only be end");
    return !stop.empty();
  }

  std::pair<int64_t, int64_t> offset_range(int32_t partition) {
    std::pair<int64_t, int64_t> range;
    client_.insist("find the offsets of " + place(label_of(partition)).file, [&](int timeout) {
      return kafka().rd_kafka_query_watermark_offsets(
          client_.get(), address_.topic.c_str(), partition, &range.first, &range.second, timeout);
    });
    return range;
  }

  // Negative if no message is that late.
  int64_t offset_at(int32_t partition, int64_t millis) {
    int64_t offset = 0;
    client_.insist("find the start time in topic " + address_.topic, [&](int timeout) {
      const auto list = KafkaClient::offsets(address_.topic, partition, millis);
      const auto error = kafka().rd_kafka_offsets_for_times(client_.get(), list.get(), timeout);
      offset = list->elems[0].offset;
      return error != RD_KAFKA_RESP_ERR_NO_ERROR ? error : list->elems[0].err;
    });
    return offset;
  }

  void add(Mark start, std::optional<int64_t> end) {
    if (partitions() == kMaxPartitions) {
      address_.refuse(fmt::format("more than the limit of {} partitions", kMaxPartitions));
    }
    partitions_.emplace_back(*this, partitions(), start, end);
  }

  void add_first_time() {
    const auto [low, high] = offset_range(partitions());
    int64_t start = address_.option("start") == "latest" ? high : low;
    if (start_time_) start = offset_at(partitions(), *start_time_);
    add({start < 0 ? high : start}, finite_ ? std::optional(high) : std::nullopt);
  }

  void resume(int32_t count) {
    PositionReader saved(spec().resume, kTopicPosition);
    const auto refuse = [&](std::string_view why) {
      throw Error(
          fmt::format("topic {} is not the one that the checkpoint was taken with: {}; "
                      "remove the checkpoint to start afresh",
                      address_.topic, why));
    };
    if (const std::string topic = saved.text(); topic != address_.topic)
      refuse("that was " + topic);
    load_columns(saved);
    const int64_t saved_count = saved.number(kMaxPartitions);
    if (saved_count > count) refuse("it has fewer partitions");
    while (partitions() < saved_count) {
      const Mark mark{saved.number(), saved.number(INT32_MAX)};
      const int64_t end = saved.number();
      const int64_t high = offset_range(partitions()).second;
      if (mark.offset > high) refuse("it has fewer messages");
      add(mark, finite_ ? std::optional(end < 0 ? high : end) : std::nullopt);
    }
    while (!finite_ && partitions() < count) add({kEarliest}, std::nullopt);
  }

  // Notices failures, outages and new partitions.
  void look_around() {
    constexpr int kTimeout = 200;
    bell_.silence();
    client_.poll(0);
    if (client_.take_outage() && !std::exchange(noted_outage_, true)) {
      note(fmt::format("Kafka at {} is not answering; waiting for it", address_.brokers));
    }
    if (finite_ || Clock::now() < next_check_) return;
    next_check_ = Clock::now() + kPartitionCheck;
    int32_t count = 0;
    client_.count_partitions(topic_.get(), kTimeout, count);
    while (partitions() < count) add({kEarliest}, std::nullopt);
  }

  std::shared_ptr<Chunk> fetch(Partition& partition) {
    std::shared_ptr<Chunk> chunk = partition.reader.take_messages();
    if (chunk) noted_outage_ = false;
    if (partition.reader.saw_empty_value() && !std::exchange(noted_empty_value_, true)) {
      note(fmt::format("topic {}: messages without a value are skipped", address_.topic));
    }
    return chunk;
  }

  bool has_rows(Partition& partition) {
    ChunkCursor& cursor = partition.cursor;
    while (cursor.done()) {
      const bool was_sampled = !partition.sampled.empty();
      std::shared_ptr<Chunk> chunk = was_sampled ? partition.sampled.front() : fetch(partition);
      if (!chunk) return false;
      if (was_sampled) partition.sampled.pop_front();
      bytes_ += static_cast<int64_t>(chunk->size);
      decoder_->decode(*chunk);
      cursor = open(chunk, label_of(partition.index));
      if (chunk->messages[0].offset != partition.start.offset) continue;
      cursor.row = std::min<size_t>(partition.start.rows, chunk->rows);
      cursor.fault = std::ranges::lower_bound(chunk->faults, cursor.row, {}, &Fault::row) -
                     chunk->faults.begin();
    }
    return true;
  }

  // A partition that has messages on their way is not pausing.
  Supply sample(Sampler& sampler) override {
    constexpr int kFetchTimeout = 500;
    sampler.add_layout(layout_);
    for (;;) {
      look_around();
      bool behind = false;
      for (size_t i = 0; i < partitions_.size(); ++i) {
        Partition& partition = partitions_[turn_++ % partitions_.size()];
        if (std::shared_ptr<Chunk> chunk = fetch(partition)) {
          sampler.add(*chunk, layout_, label_of(partition.index));
          partition.sampled.push_back(std::move(chunk));
          return Supply::More;
        }
        behind |= !partition.reader.caught_up() && !partition.reader.ended();
      }
      if (!behind) return finite_ ? Supply::Ended : Supply::Paused;
      pollfd ready{ready_descriptor(), POLLIN, 0};
      if (poll(&ready, 1, kFetchTimeout) <= 0) return Supply::Paused;
    }
  }

  KafkaAddress address_;
  Layout layout_;
  std::optional<int64_t> start_time_;  // In ms.
  bool finite_;
  Bell bell_;
  KafkaClient client_;
  KafkaHandle<rd_kafka_topic_t> topic_;
  std::deque<Partition> partitions_;
  std::optional<Decoder> decoder_;
  Clock::time_point next_check_ = Clock::now() + kPartitionCheck;
  size_t turn_ = 0;
  int64_t bytes_ = 0;
  bool stopped_ = false;
  bool noted_outage_ = false;
  bool noted_empty_value_ = false;
};

}  // namespace

std::unique_ptr<Source> open_topic_source(SourceSpec spec) {
  return std::make_unique<TopicSource>(std::move(spec));
}

}  // namespace flowjit::io
