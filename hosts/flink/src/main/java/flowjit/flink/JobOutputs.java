package flowjit.flink;

import java.io.IOException;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.api.common.serialization.SerializationSchema;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.functions.sink.filesystem.OutputFileConfig;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.types.Row;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Flink's sinks for folders and topics, with rows written as the command writes them. */
final class JobOutputs {
  // Flink's default is an hour, which is more than brokers allow unless they are told to.
  private static final String TRANSACTION_MILLIS = "900000";

  private JobOutputs() {}

  static Sink<Row> folder(String address, TextOutput text) {
    return FileSink.<Row>forBulkFormat(new Path(address), file -> new Lines(text, file))
        .withBucketAssigner(new BasePathBucketAssigner<>())
        .withOutputFileConfig(
            OutputFileConfig.builder().withPartSuffix("." + text.format()).build())
        .build();
  }

  /** Without a `transactions` prefix, results are sent at once. */
  static Sink<Row> topic(
      String address, TextOutput text, Properties settings, String transactions) {
    Topic topic = Topic.parse(address, List.of("key", "time", "format"));
    int time = columnFor(topic, "time", text);
    if (time >= 0 && text.columns().get(time).type().kind() != ValueType.Kind.TIME) {
      throw topic.refusal("time must name a column of times");
    }
    var sink =
        KafkaSink.<Row>builder()
            .setProperty("transaction.timeout.ms", TRANSACTION_MILLIS)
            .setKafkaProducerConfig(settings)
            .setBootstrapServers(topic.brokers())
            .setRecordSerializer(
                new Messages(
                    text.withFormat(topic.format()),
                    topic.name(),
                    columnFor(topic, "key", text),
                    time));
    if (transactions == null) {
      return sink.setDeliveryGuarantee(DeliveryGuarantee.AT_LEAST_ONCE).build();
    }
    return sink.setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix(transactions + "-" + topic.name())
        .build();
  }

  private static int columnFor(Topic topic, String option, TextOutput text) {
    String wanted = topic.options().get(option);
    List<String> names = text.columns().stream().map(Column::name).toList();
    if (wanted != null && !names.contains(wanted)) {
      throw topic.refusal(option + " must be one of the columns " + String.join(", ", names));
    }
    return wanted == null ? -1 : names.indexOf(wanted);
  }

  private static final class Lines implements BulkWriter<Row> {
    private static final int BATCH_ROWS = 1024;

    private final TextOutput.Writer writer;
    private final FSDataOutputStream file;

    Lines(TextOutput text, FSDataOutputStream file) throws IOException {
      this.file = file;
      writer = text.open(BATCH_ROWS);
      file.write(writer.header());
    }

    @Override
    public void addElement(Row row) throws IOException {
      writer.add(row);
      if (writer.isFull()) {
        flush();
      }
    }

    @Override
    public void flush() throws IOException {
      file.write(writer.takeLines());
    }

    @Override
    public void finish() throws IOException {
      flush();
      writer.close();
    }
  }

  private static final class Messages implements KafkaRecordSerializationSchema<Row> {
    private static final long serialVersionUID = 1;

    private final TextOutput text;
    private final String topic;
    private final int key;
    private final int time;
    private transient TextOutput.Writer writer;

    Messages(TextOutput text, String topic, int key, int time) {
      this.text = text;
      this.topic = topic;
      this.key = key;
      this.time = time;
    }

    @Override
    public void open(SerializationSchema.InitializationContext context, KafkaSinkContext sink) {
      writer = text.open(1);
    }

    @Override
    public ProducerRecord<byte[], byte[]> serialize(Row row, KafkaSinkContext sink, Long ignored) {
      writer.add(row);
      byte[] line = writer.takeLines();
      Instant stamp = time < 0 ? null : (Instant) row.getField(time);
      return new ProducerRecord<>(
          topic,
          null,
          stamp == null || stamp.isBefore(Instant.EPOCH) ? null : stamp.toEpochMilli(),
          key < 0 ? null : writer.value(key),
          Arrays.copyOf(line, line.length - 1));
    }
  }
}
