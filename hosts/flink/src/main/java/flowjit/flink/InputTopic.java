package flowjit.flink;

import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Properties;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.KafkaSourceBuilder;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** A topic, read by Flink's Kafka source at the job's parallelism. */
record InputTopic(Topic topic, Properties settings) implements JobInput {
  static InputTopic of(String address, Properties settings) {
    Topic topic = Topic.parse(address, List.of("start", "stop", "format", "columns"));
    if (!topic.options().getOrDefault("stop", "end").equals("end")) {
      throw topic.refusal("stop can only be end");
    }
    return new InputTopic(topic, settings);
  }

  @Override
  public TextInput infer(ParsedQuery query, int index, ReadOptions options) {
    String listed = topic.options().get("columns");
    List<String> columns = listed == null ? List.of() : List.of(listed.split("\\s*,\\s*"));
    return TextInput.inferred(
        query, index, options.withFormat(topic.format()), columns, address(), null);
  }

  @Override
  public boolean ends() {
    return topic.options().containsKey("stop");
  }

  @Override
  public boolean hasPartitions() {
    return true;
  }

  @Override
  public DataStream<Row> read(
      StreamExecutionEnvironment job, TextInput text, WatermarkStrategy<Row> marks, String name) {
    KafkaSourceBuilder<Row> source =
        KafkaSource.<Row>builder()
            .setProperty("isolation.level", "read_committed")
            .setProperties(settings)
            .setBootstrapServers(topic.brokers())
            .setTopics(topic.name())
            .setStartingOffsets(start())
            .setDeserializer(new Messages(text, address()));
    if (ends()) {
      source.setBounded(OffsetsInitializer.latest());
    }
    return job.fromSource(source.build(), marks, name).uid(name);
  }

  private String address() {
    return Topic.SCHEME + topic.brokers() + "/" + topic.name();
  }

  private OffsetsInitializer start() {
    String start = topic.options().getOrDefault("start", "earliest");
    try {
      return switch (start) {
        case "earliest" -> OffsetsInitializer.earliest();
        case "latest" -> OffsetsInitializer.latest();
        default ->
            OffsetsInitializer.timestamp(OffsetDateTime.parse(start).toInstant().toEpochMilli());
      };
    } catch (DateTimeParseException error) {
      throw topic.refusal("start must be earliest, latest or a time like 2024-01-31T14:00:00Z");
    }
  }

  private static final class Messages implements KafkaRecordDeserializationSchema<Row> {
    private static final long serialVersionUID = 1;

    private final TextInput text;
    private final String address;
    private transient TextInput.Reader reader;

    Messages(TextInput text, String address) {
      this.text = text;
      this.address = address;
    }

    @Override
    public void open(DeserializationSchema.InitializationContext context) {
      reader = text.open(address, null);
    }

    @Override
    public void deserialize(ConsumerRecord<byte[], byte[]> message, Collector<Row> out) {
      if (message.value() == null || message.value().length == 0) {
        return;
      }
      reader.addMessage(
          message.value(),
          message.key(),
          message.timestamp(),
          message.partition(),
          message.offset());
      for (Row row = reader.next(); row != null; row = reader.next()) {
        out.collect(row);
      }
    }

    @Override
    public TypeInformation<Row> getProducedType() {
      return Column.rowType(text.rowColumns());
    }
  }
}
