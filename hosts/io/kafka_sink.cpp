#include <fmt/core.h>

#include "hosts/io/arrow_export.h"
#include "hosts/io/escape.h"
#include "hosts/io/kafka.h"
#include "hosts/io/kafka_address.h"
#include "hosts/io/kafka_client.h"
#include "hosts/io/position.h"
#include "hosts/io/row_writer.h"
#include "hosts/io/text.h"

namespace flowjit::io {
namespace {

constexpr int kPollMs = 100;
// How long an outage may last. It is the longest transaction that brokers allow by default.
constexpr std::chrono::milliseconds kOutage = std::chrono::minutes(15);

KafkaAddress sink_address(const std::string& address) {
  return KafkaAddress::parse(address, {"format", "key", "time"});
}

KafkaClient::Setup producer_setup(const KafkaAddress& address, const std::string& settings_file,
                                  const std::string& transactional_id) {
  KafkaClient::Setup setup{
      RD_KAFKA_PRODUCER,
      address.brokers,
      settings_file,
      {{"enable.idempotence", "true"},
       {"partitioner", "murmur2_random"},  // As Java's clients have it.
       {"queue.buffering.max.kbytes", "32768"},
       {transactional_id.empty() ? "message.timeout.ms" : "transaction.timeout.ms",
        std::to_string(kOutage.count())}},
      {{"delivery.report.only.error", "true"}}};
  if (!transactional_id.empty()) setup.fixed.emplace_back("transactional.id", transactional_id);
  return setup;
}

// A broker may be creating the topic, so an unknown one is asked for again.
KafkaHandle<rd_kafka_topic_t> await_topic(KafkaClient& client, const std::string& name) {
  KafkaHandle<rd_kafka_topic_t> topic = client.topic(name);
  int32_t count = 0;
  client.insist("write to topic " + name,
                [&](int timeout) { return client.count_partitions(topic.get(), timeout, count); });
  return topic;
}

// The marker is the checkpoint's number, committed with the transaction as the offset of a consumer
// group that has no members. So it needs no topic of its own.
class KafkaTransactions final : public Transactions {
 public:
  KafkaTransactions(const std::string& address, std::string settings_file,
                    const std::string& job_id)
      : address_(sink_address(address)),
        settings_file_(std::move(settings_file)),
        id_("flowjit-" + job_id),
        client_(producer_setup(address_, settings_file_, id_)) {
    await_topic(client_, address_.topic);
    constexpr std::chrono::minutes kRecovery{1};
    retry("start a transaction", kRecovery,
          [&](int timeout) { return kafka().rd_kafka_init_transactions(client_.get(), timeout); });
    begin();
  }

  // Readers would otherwise wait for the open transaction to time out.
  ~KafkaTransactions() override {
    constexpr int kTimeout = 3000;
    kafka().rd_kafka_error_destroy(kafka().rd_kafka_abort_transaction(client_.get(), kTimeout));
  }

  KafkaClient& client() { return client_; }

  std::optional<int64_t> last_committed() override {
    KafkaClient reader({RD_KAFKA_CONSUMER,
                        address_.brokers,
                        settings_file_,
                        {},
                        {{"group.id", id_},
                         {"enable.auto.commit", "false"},
                         {"isolation.level", "read_committed"}}});
    int64_t marker = 0;
    reader.insist("find the last committed checkpoint", [&](int timeout) {
      const auto list = KafkaClient::offsets(address_.topic, 0, RD_KAFKA_OFFSET_INVALID);
      const auto error = kafka().rd_kafka_committed(reader.get(), list.get(), timeout);
      marker = list->elems[0].offset;
      return error != RD_KAFKA_RESP_ERR_NO_ERROR ? error : list->elems[0].err;
    });
    return marker >= 0 ? std::optional(marker) : std::nullopt;
  }

  void commit(int64_t checkpoint) override {
    const auto marker = KafkaClient::offsets(address_.topic, 0, checkpoint);
    const KafkaHandle<rd_kafka_consumer_group_metadata_t> group(
        kafka().rd_kafka_consumer_group_metadata_new(id_.c_str()),
        kafka().rd_kafka_consumer_group_metadata_destroy);
    const std::string what = fmt::format("commit checkpoint {}", checkpoint);
    retry(what, kOutage, [&](int /*timeout*/) {
      return kafka().rd_kafka_send_offsets_to_transaction(client_.get(), marker.get(), group.get(),
                                                          -1);
    });
    retry(what, kOutage,
          [&](int /*timeout*/) { return kafka().rd_kafka_commit_transaction(client_.get(), -1); });
    begin();
  }

 private:
  void begin() {
    retry("start a transaction", {},
          [&](int /*timeout*/) { return kafka().rd_kafka_begin_transaction(client_.get()); });
  }

  void retry(const std::string& what, std::chrono::milliseconds patience,
             const std::function<rd_kafka_error_t*(int)>& step) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (;; client_.poll(kPollMs)) {
      const KafkaHandle<rd_kafka_error_t> error(step(static_cast<int>(patience.count())),
                                                kafka().rd_kafka_error_destroy);
      if (!error) return;
      if (kafka().rd_kafka_error_is_retriable(error.get()) == 0 ||
          std::chrono::steady_clock::now() >= deadline) {
        client_.fail(what, fmt::format("{}; the same command goes on from the last checkpoint",
                                       kafka().rd_kafka_error_string(error.get())));
      }
    }
  }

  KafkaAddress address_;
  std::string settings_file_;
  std::string id_;
  KafkaClient client_;
};

class TopicSink final : public Sink {
 public:
  TopicSink(const SinkSpec& spec, const ArrowSchema& schema)
      : address_(sink_address(spec.address)),
        writer_(schema, address_.format(spec.format.value_or(Format::JsonLines)), spec),
        key_(column_for("key")),
        time_(column_for("time")),
        client_(connect(spec)),
        topic_(await_topic(*client_, address_.topic)) {
    if (!spec.resume.empty()) PositionReader(spec.resume, kPositionKind);
  }

  void write(ArrowArray* moved) override {
    const OwnedArray owned(moved);
    const ArrowArray& rows = owned.get();
    for (int64_t row = 0; row < rows.length; ++row) {
      text_.clear();
      writer_.write(rows, row, row + 1, text_);
      const std::optional<int64_t> time = time_ ? writer_.time(rows, *time_, row) : std::nullopt;
      send(text_.view().substr(0, text_.view().size() - 1),
           key_ ? writer_.text(rows, *key_, row) : std::nullopt,
           time ? std::max<int64_t>(*time / 1000, 1) : 0);
    }
    flush();
  }

  // librdkafka sends within milliseconds by itself.
  void flush() override { client_->poll(0); }

  std::string sync() override {
    finish();
    return PositionWriter(kPositionKind).bytes();
  }

  void finish() override {
    while (kafka().rd_kafka_flush(client_->get(), kPollMs) != RD_KAFKA_RESP_ERR_NO_ERROR) flush();
    flush();
  }

 private:
  static constexpr std::string_view kPositionKind = "an output topic";

  std::optional<size_t> column_for(const std::string& option) const {
    const std::string name = address_.option(option);
    if (name.empty()) return std::nullopt;
    std::vector<std::string> names;
    for (const RowWriter::Column& column : writer_.columns()) names.push_back(column.name);
    const std::optional<size_t> index = find_name(names, name);
    if (!index)
      address_.refuse(fmt::format("{}: the output has no column {}", option, in_quotes(name)));
    if (option == "time" && writer_.columns()[*index].type != kTime) {
      address_.refuse(fmt::format("time: the column {} is not a time", in_quotes(name)));
    }
    return index;
  }

  std::shared_ptr<KafkaClient> connect(const SinkSpec& spec) const {
    if (!spec.transactions) {
      return std::make_shared<KafkaClient>(producer_setup(address_, spec.kafka_config, ""));
    }
    KafkaClient& client = static_cast<KafkaTransactions&>(*spec.transactions).client();
    if (client.brokers() != address_.brokers) {
      address_.refuse(
          "with --checkpoint, all output topics must name the same brokers, since they "
          "share one transaction");
    }
    return {spec.transactions, &client};
  }

  // A time of 0 is the present.
  void send(std::string_view value, const std::optional<std::string>& key, int64_t millis) {
    for (;; client_->poll(kPollMs / 10)) {
      const rd_kafka_resp_err_t error = kafka().rd_kafka_producev(
          client_->get(), RD_KAFKA_VTYPE_RKT, topic_.get(), RD_KAFKA_VTYPE_MSGFLAGS,
          RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_VALUE, value.begin(), value.size(),
          RD_KAFKA_VTYPE_KEY, key ? key->data() : nullptr, key ? key->size() : 0,
          RD_KAFKA_VTYPE_TIMESTAMP, millis, RD_KAFKA_VTYPE_END);
      if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
      if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL) continue;
      flush();
      client_->fail(
          fmt::format("write a message of {} bytes to topic {}", value.size(), address_.topic),
          kafka().rd_kafka_err2str(error));
    }
  }

  KafkaAddress address_;
  RowWriter writer_;
  std::optional<size_t> key_;
  std::optional<size_t> time_;
  std::shared_ptr<KafkaClient> client_;
  KafkaHandle<rd_kafka_topic_t> topic_;
  TextBuffer text_;
};

}  // namespace

std::shared_ptr<Transactions> open_transactions(const std::string& address,
                                                const std::string& kafka_config,
                                                const std::string& job_id) {
  return std::make_shared<KafkaTransactions>(address, kafka_config, job_id);
}

std::unique_ptr<Sink> open_topic_sink(const SinkSpec& spec, const ArrowSchema& schema) {
  return std::make_unique<TopicSink>(spec, schema);
}

}  // namespace flowjit::io
