#include <fmt/format.h>

#include "io/formats/escape.h"
#include "io/formats/row_writer.h"
#include "io/kafka/avro_output.h"
#include "io/kafka/kafka.h"
#include "io/kafka/schema_options.h"
#include "io/kafka/transactions.h"
#include "io/position.h"
#include "io/posix.h"
#include "io/text.h"
#include "runtime/columns/arrow_export.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kSinkPosition = "an output topic";
constexpr int kFlushMillis = 100;
constexpr int kFullQueueMillis = 10;

// A struct schema or array without one of its children, which it borrows.
template <typename Node>
class Without {
 public:
  Without(const Node& whole, std::optional<size_t> child)
      : node_(whole), children_(whole.children, whole.children + whole.n_children) {
    if (child) children_.erase(children_.begin() + static_cast<ptrdiff_t>(*child));
    node_.children = children_.data();
    node_.n_children = std::ssize(children_);
  }
  Without(const Without&) = delete;
  Without& operator=(const Without&) = delete;

  const Node& operator*() const { return node_; }

 private:
  Node node_;
  std::vector<Node*> children_;
};

class TopicSink final : public Sink {
 public:
  TopicSink(const SinkSpec& spec, const ArrowSchema& schema)
      : address_(output_address(spec.address)),
        settings_(spec.kafka_config, address_.brokers),
        format_(address_.format(spec.format.value_or(Format::JsonLines), kTopicOut)),
        schemas_(schema_options(address_, settings_, format_)),
        zone_(spec.zone),
        headers_(headers_column(schema)),
        writer_(*Without(schema, headers_), schemas_ ? Format::JsonLines : format_, spec),
        key_(column_for("key", *Without(schema, headers_))),
        time_(column_for("time", *Without(schema, headers_))),
        reject_(spec.reject),
        warn_(spec.warn),
        transactions_(std::static_pointer_cast<KafkaTransactions>(spec.transactions)),
        limits_(transactions_ ? transactions_->limits(address_.topic)
                              : OutputTopic(address_, settings_).limits),
        own_client_(transactions_ ? nullptr
                                  : make_producer(address_.brokers, settings_, {&limits_, 1}, "")),
        client_(transactions_ ? transactions_->client() : *own_client_),
        topic_(client_.topic(address_.topic)) {
    if (!spec.resume.empty()) PositionReader(spec.resume, kSinkPosition);
    if (limits_.is_compacted() && !key_) {
      address_.refuse("it is compacted, so its messages need keys; add key=COLUMN to the address");
    }
    Placement placement;
    client_.insist("write to topic " + address_.topic,
                   [&] { return client_.list_partitions(topic_.get(), placement); });
    if (schemas_) avro_.emplace(address_, settings_, *schemas_, *Without(schema, headers_), zone_);
  }

  void write(ArrowArray* moved) override {
    using std::chrono::floor, std::chrono::microseconds, std::chrono::milliseconds;
    const OwnedArray owned(moved);
    const Without values(owned.get(), headers_);
    const ArrowArray& rows = *values;
    const int64_t now = wall_clock_micros() / 1000;
    for (int64_t row = 0; row < rows.length; ++row) {
      std::string refusal = avro_ ? avro_->write(rows, row, encoded_) : "";
      OutgoingMessage message{avro_ ? encoded_ : text_of(rows, row)};
      if (key_) message.key = key_of(rows, row);
      if (headers_) {
        const ColumnView column = exported_column(owned.get(), *headers_, headers_type_);
        message.headers = headers_from(headers_type_, column.at(headers_type_, row), zone_);
      }
      if (const auto time = time_ ? writer_.time(rows, *time_, row) : std::nullopt) {
        message.millis = floor<milliseconds>(microseconds(*time)).count();
      }
      if (refusal.empty()) {
        refusal = limits_.why_refused(message, transactions_ ? Stamps::kMostBytes : 0, now);
      }
      if (refusal.empty()) refusal = send(message);
      if (!refusal.empty()) {
        reject_({.file = "topic " + address_.topic,
                 .line = BadRow::kNoLine,
                 .reason = std::move(refusal),
                 .text = std::string(text_of(rows, row))});
      } else if (message.millis && !has_warned_) {
        warn_of_lost_time(*message.millis, now, rows, row);
      }
    }
    flush();
  }

  std::string why_fixed(const ArrowSchema& schema) const override {
    for (const ArrowSchema* child : std::span(schema.children, time_ ? schema.n_children : 0)) {
      if (child->name == writer_.columns()[time_.value()].name &&
          !std::string_view(child->format).starts_with("ts")) {
        return fmt::format("the messages of topic {} take their time from {}", address_.topic,
                           in_quotes(child->name));
      }
    }
    const Without values(schema, column_for("headers", schema));
    return avro_ ? avro_->why_fixed(*values) : writer_.why_fixed(*values);
  }

  void retype(const ArrowSchema& schema, const Zone& zone) override {
    zone_ = zone;
    headers_ = headers_column(schema);
    const Without values(schema, headers_);
    writer_.retype(*values, zone);
    key_ = column_for("key", *values);
    time_ = column_for("time", *values);
    if (avro_) avro_->retype(*values, zone);
  }

  // librdkafka sends within milliseconds by itself.
  void flush() override { client_.poll(0); }

  std::string sync() override {
    finish();
    return PositionWriter(kSinkPosition).bytes();
  }

  void finish() override {
    while (kafka().rd_kafka_flush(client_.get(), kFlushMillis) != kKafkaOk) flush();
    flush();
  }

 private:
  std::optional<size_t> column_for(const std::string& option, const ArrowSchema& schema) const {
    const std::string name = address_.option(option);
    if (name.empty()) return std::nullopt;
    std::vector<std::string> names;
    for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
      names.emplace_back(child->name);
    const std::optional<size_t> index = find_name(names, name);
    if (!index)
      address_.refuse(fmt::format("{}: the output has no column {}", option, in_quotes(name)));
    const TypeKind kind = exported_type(*schema.children[*index]).kind;
    if (option == "headers" && kind != TypeKind::Map && kind != TypeKind::Struct) {
      address_.refuse(
          fmt::format("headers: the column {} is neither a map nor a struct", in_quotes(name)));
    }
    if (option == "time" && kind != TypeKind::Time) {
      address_.refuse(fmt::format("time: the column {} is not a time", in_quotes(name)));
    }
    return index;
  }

  std::optional<size_t> headers_column(const ArrowSchema& schema) {
    const std::optional<size_t> index = column_for("headers", schema);
    if (index) headers_type_ = exported_type(*schema.children[*index]);
    return index;
  }

  // It holds until the next call. For Avro it is JSON, to show to people.
  std::string_view text_of(const ArrowArray& rows, int64_t row) {
    text_.clear();
    writer_.write(rows, row, row + 1, text_);
    return text_.view().substr(0, text_.view().size() - 1);
  }

  std::optional<std::string> key_of(const ArrowArray& rows, int64_t row) const {
    if (writer_.columns()[*key_].type != kBytes) return writer_.text(rows, *key_, row);
    const Datum key = exported_column(rows, *key_, kBytes).at(kBytes, row);
    return key.null ? std::nullopt : std::optional<std::string>(key.text.view());
  }

  void warn_of_lost_time(int64_t millis, int64_t now, const ArrowArray& rows, int64_t row) {
    const std::string why = limits_.why_time_is_lost(millis, now);
    if (why.empty()) return;
    has_warned_ = true;
    warn_(fmt::format("topic {}: {}\n  the row: {}", address_.topic, why,
                      in_quotes(text_of(rows, row))));
  }

  // Gives why the client refuses it, or nothing.
  std::string send(const OutgoingMessage& message) {
    // Compaction could take the one stamped message of a transaction.
    const bool is_stamped =
        transactions_ && (limits_.is_compacted() || stamp_ != transactions_->stamp());
    const std::string_view stamp = is_stamped ? transactions_->stamp() : std::string_view();
    const std::optional<std::string>& key = message.key;
    const int64_t millis = message.millis ? std::max<int64_t>(*message.millis, 1) : 0;  // 0 is now.
    KafkaHandle<rd_kafka_headers_t> headers = header_list(message.headers, stamp);
    for (;; client_.poll(kFullQueueMillis)) {
      const bool was_empty = kafka().rd_kafka_outq_len(client_.get()) == 0;
      const KafkaStatus status = kafka().rd_kafka_producev(
          client_.get(), RD_KAFKA_VTYPE_RKT, topic_.get(), RD_KAFKA_VTYPE_MSGFLAGS,
          RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_VALUE, message.value.begin(), message.value.size(),
          RD_KAFKA_VTYPE_KEY, key ? key->data() : nullptr, key ? key->size() : 0,
          RD_KAFKA_VTYPE_TIMESTAMP, millis, headers ? RD_KAFKA_VTYPE_HEADERS : RD_KAFKA_VTYPE_END,
          headers.get(), RD_KAFKA_VTYPE_END);
      if (status == kKafkaOk) break;
      const bool is_full = status == RD_KAFKA_RESP_ERR__QUEUE_FULL;
      if (is_full && !was_empty) continue;
      if (is_full || status == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
        return fmt::format(
            "a message of {} bytes is too large for the client; raise {} in a --kafka-config "
            "file, or make the row smaller",
            message.value.size(), is_full ? "queue.buffering.max.kbytes" : "message.max.bytes");
      }
      flush();
      client_.fail("write to topic " + address_.topic, status);
    }
    [[maybe_unused]] const auto* owned_by_the_client = headers.release();
    if (is_stamped) {
      stamp_ = stamp;
      transactions_->has_written();
    }
    return {};
  }

  KafkaAddress address_;
  KafkaSettings settings_;
  Format format_;
  std::optional<schemas::SchemaOptions> schemas_;
  Zone zone_;
  Type headers_type_;
  std::optional<size_t>
      headers_;  // That column is no part of the value. The others count without it.
  RowWriter writer_;
  std::optional<size_t> key_;
  std::optional<size_t> time_;
  std::function<void(const BadRow&)> reject_;
  std::function<void(const std::string&)> warn_;
  std::shared_ptr<KafkaTransactions> transactions_;
  TopicLimits limits_;
  std::unique_ptr<KafkaClient> own_client_;
  KafkaClient& client_;
  KafkaHandle<rd_kafka_topic_t> topic_;
  std::optional<AvroOutput> avro_;
  TextBuffer text_;
  std::string encoded_;
  std::string stamp_;  // The last that was written.
  bool has_warned_ = false;
};

}  // namespace

Format topic_output_format(std::string_view address) {
  const KafkaAddress topic = output_address(std::string(address));
  const bool has_schema = topic.options.contains("registry") || topic.options.contains("schema");
  return has_schema ? Format::Avro : topic.format(Format::JsonLines, kTopicOut);
}

std::unique_ptr<Sink> open_topic_sink(const SinkSpec& spec, const ArrowSchema& schema) {
  return std::make_unique<TopicSink>(spec, schema);
}

}  // namespace flowjit::io
