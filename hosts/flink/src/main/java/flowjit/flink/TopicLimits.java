package flowjit.flink;

import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.record.AbstractRecords;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.Record;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.SimpleRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.slf4j.LoggerFactory;

/**
 * Which messages an output topic takes. They are checked before they are sent, because a refusal by
 * the broker names no row, and spoils the whole transaction.
 */
final class TopicLimits {
  // No less than a batch of one message adds to its key and value.
  private static final int OVERHEAD_BYTES = 128;

  private final KafkaSettings settings;
  private final boolean hasKeyColumn;
  private final boolean isCompacted;
  private final long requestBytes;
  private final long messageBytes;
  private final long mostAhead;
  private final long mostBehind;
  private final long retention;

  private TopicLimits(OutputTopic output, Map<String, String> config) {
    settings = output.settings();
    hasKeyColumn = output.key() >= 0;
    String policy = config.getOrDefault("cleanup.policy", "");
    isCompacted = policy.contains("compact");
    requestBytes = settings.requestBytes();
    messageBytes = limit(config, "max.message.bytes");
    if ("LogAppendTime".equals(config.get("message.timestamp.type"))) {
      config = Map.of();
    }
    long either = limit(config, "message.timestamp.difference.max.ms"); // Before Kafka 4.
    mostAhead = Math.min(either, limit(config, "message.timestamp.after.max.ms"));
    mostBehind = Math.min(either, limit(config, "message.timestamp.before.max.ms"));
    retention = policy.contains("delete") ? limit(config, "retention.ms") : Long.MAX_VALUE;
  }

  private static long limit(Map<String, String> config, String name) {
    String value = config.get(name);
    return value == null || value.startsWith("-") ? Long.MAX_VALUE : Long.parseLong(value);
  }

  /** If the brokers will not tell, only the client's own limits are checked. */
  static TopicLimits of(OutputTopic output) throws InterruptedException {
    Topic topic = output.topic();
    Map<String, String> config = Map.of();
    Admin admin = Admin.create(output.settings().forClient(topic));
    try {
      try {
        config = TopicSurveyor.configOf(admin, topic.name());
      } catch (UnknownTopicOrPartitionException missing) {
        create(output);
        config = TopicSurveyor.configOf(admin, topic.name());
      }
    } catch (TimeoutException error) {
      throw topic.failure("cannot write it to " + topic.brokers(), error);
    } catch (ApiException error) {
      LoggerFactory.getLogger(TopicLimits.class)
          .warn(
              "topic {}: cannot read its limits, so a result that it refuses will fail the job:"
                  + " {}\nhint: allow DescribeConfigs on it",
              topic.name(),
              error.getMessage());
    } finally {
      admin.close(Duration.ZERO);
    }
    return new TopicLimits(output, config);
  }

  // As the sink's first message would, if the brokers allow it.
  private static void create(OutputTopic output) {
    var bytes = new ByteArraySerializer();
    try (var producer =
        new KafkaProducer<>(output.settings().forClient(output.topic()), bytes, bytes)) {
      producer.partitionsFor(output.topic().name());
    }
  }

  /** Why the message would be refused, and the remedy. Null if it fits. */
  String refusalOf(Long time, byte[] key, byte[] value) {
    if (key == null && isCompacted) {
      return hasKeyColumn
          ? "the result's key is null, and the topic is compacted\n"
              + "hint: give it one with `??`"
          : "the result has no key, and the topic is compacted\n"
              + "hint: add key=COLUMN to the address";
    }
    String refusal = time == null ? null : refusalOfTime(time);
    return refusal != null ? refusal : refusalOfSize(key, value);
  }

  private String refusalOfTime(long time) {
    long ahead = time - System.currentTimeMillis();
    if (time < 0) {
      return "the result's time is before 1970, which no message's timestamp can be\n"
          + "hint: drop time= from the address";
    }
    if (ahead <= mostAhead && -ahead <= mostBehind) {
      return null;
    }
    return ("the result's time is further %s the clock than the %d ms that the topic allows\n"
            + "hint: raise the topic's message.timestamp.%s.max.ms, or drop time= from the address")
        .formatted(
            ahead > 0 ? "ahead of" : "behind",
            ahead > 0 ? mostAhead : mostBehind,
            ahead > 0 ? "after" : "before");
  }

  String refusalOfSize(byte[] key, byte[] value) {
    long bytes = (long) value.length + (key == null ? 0 : key.length);
    if (bytes + OVERHEAD_BYTES <= Math.min(requestBytes, messageBytes)) {
      return null;
    }
    // The client measures a message as it is, and the broker once it is compressed.
    CompressionType type = CompressionType.forName(settings.compression());
    boolean isOverClients =
        AbstractRecords.estimateSizeInBytesUpperBound(
                RecordBatch.CURRENT_MAGIC_VALUE, type, key, value, Record.EMPTY_HEADERS)
            > requestBytes;
    boolean isOverTopics =
        MemoryRecords.withRecords(Compression.of(type).build(), new SimpleRecord(0, key, value))
                .sizeInBytes()
            > messageBytes;
    if (!isOverClients && !isOverTopics) {
      return null;
    }
    String topics = "the topic's max.message.bytes";
    String clients = "max.request.size in --kafka-config";
    return "the result has %d bytes, too many for a message of at most %d\nhint: raise %s"
        .formatted(
            bytes,
            isOverTopics ? messageBytes : requestBytes,
            !isOverClients ? topics : isOverTopics ? topics + " and " + clients : clients);
  }

  /** Whether retention may delete a message of that time as soon as it is written. */
  boolean hasExpired(long time) {
    return System.currentTimeMillis() - time > retention;
  }
}
