package flowjit.flink;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.streaming.api.environment.CheckpointConfig;
import org.apache.flink.types.Row;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * A topic, written by Flink's Kafka sink.
 *
 * @param key the column that gives each message its key, or -1
 * @param time likewise, for its timestamp
 */
record OutputTopic(Topic topic, KafkaSettings settings, TextOutput text, int key, int time)
    implements Serializable {
  static OutputTopic of(String address, TextOutput text, KafkaSettings settings) {
    Topic topic = Topic.parse(address, List.of("key", "time", "format"));
    settings.checkFor(topic);
    int time = columnFor(topic, "time", text);
    if (time >= 0 && text.columns().get(time).type().kind() != ValueType.Kind.TIME) {
      throw topic.refusal("time must name a column of times");
    }
    return new OutputTopic(
        topic, settings, text.withFormat(topic.format()), columnFor(topic, "key", text), time);
  }

  private static int columnFor(Topic topic, String option, TextOutput text) {
    String wanted = topic.options().get(option);
    List<String> names = text.columns().stream().map(Column::name).toList();
    if (wanted != null && !names.contains(wanted)) {
      throw topic.refusal(option + " must be one of the columns " + String.join(", ", names));
    }
    return wanted == null ? -1 : names.indexOf(wanted);
  }

  /** It takes a MessageMaker's rows. Without checkpoints, they are sent at once. */
  Sink<Row> sink(CheckpointConfig checkpoints, String transactions) {
    var sink =
        KafkaSink.<Row>builder()
            .setKafkaProducerConfig(settings.forProducer(topic))
            .setRecordSerializer(new Records(topic.name()));
    if (!checkpoints.isCheckpointingEnabled()) {
      return sink.setDeliveryGuarantee(DeliveryGuarantee.AT_LEAST_ONCE).build();
    }
    long interval =
        Math.max(checkpoints.getCheckpointInterval(), checkpoints.getMinPauseBetweenCheckpoints());
    if (interval >= settings.transactionMillis()) {
      throw topic.refusal(
          "its transactions would time out before each checkpoint, and their results be lost\n"
              + "hint: keep execution.checkpointing.interval and min-pause well below"
              + " transaction.timeout.ms (15 minutes unless --kafka-config sets it), or raise that"
              + " and the brokers' transaction.max.timeout.ms");
    }
    return sink.setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix(transactions + "-" + topic.name())
        .build();
  }

  private record Records(String topic) implements KafkaRecordSerializationSchema<Row> {
    @Override
    public ProducerRecord<byte[], byte[]> serialize(Row row, KafkaSinkContext sink, Long ignored) {
      return new ProducerRecord<>(
          topic, null, (Long) row.getField(0), (byte[]) row.getField(1), (byte[]) row.getField(2));
    }
  }
}
