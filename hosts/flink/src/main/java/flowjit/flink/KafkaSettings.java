package flowjit.flink;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Properties;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** The --kafka-config file. No message shows a value of it. */
final class KafkaSettings implements Serializable {
  private static final long serialVersionUID = 1;
  private static final String DISCOVERY = "partition.discovery.interval.ms";
  private static final String TRANSACTION_TIMEOUT = "transaction.timeout.ms";
  private static final String REQUEST_SIZE = "max.request.size";
  // Those of Flink's Kafka connector.
  private static final Set<String> CONNECTORS =
      Set.of(
          DISCOVERY,
          "client.id.prefix",
          "commit.offsets.on.checkpoint",
          "flink.disable-metrics",
          "register.consumer.metrics",
          "register.producer.metrics");
  private static final String PLUGIN =
      ".*\\.(class|classes)|metric\\.reporters|(config|security)\\.providers";

  private final Properties given;

  private KafkaSettings(Properties given) {
    this.given = given;
  }

  static KafkaSettings of(Properties given) {
    KafkaSettings settings = new KafkaSettings(given);
    // A plugin may read settings of any name.
    if (given.stringPropertyNames().stream().noneMatch(name -> name.matches(PLUGIN))) {
      given.stringPropertyNames().forEach(KafkaSettings::checkKnown);
    }
    if (given.containsKey("transactional.id")) {
      throw refusal("transactional.id cannot be set\nhint: --name names the job's transactions");
    }
    for (String part : List.of("key", "value")) {
      settings.checkIs(part + ".deserializer", ByteArrayDeserializer.class);
      settings.checkIs(part + ".serializer", ByteArraySerializer.class);
    }
    if (!List.of("none", "earliest", "latest").contains(settings.offsetReset())) {
      throw refusal("auto.offset.reset must be none, earliest or latest");
    }
    List.of(DISCOVERY, TRANSACTION_TIMEOUT, REQUEST_SIZE).forEach(name -> settings.number(name, 0));
    return settings;
  }

  private static void checkKnown(String name) {
    if (CONNECTORS.contains(name)
        || ConsumerConfig.configNames().contains(name)
        || ProducerConfig.configNames().contains(name)
        || AdminClientConfig.configNames().contains(name)) {
      return;
    }
    // Anything else may be a stray line of a key or a password.
    throw refusal(
        name.matches("[a-z]+(\\.[a-z0-9]+)+")
            ? name + " is not a setting of Kafka's Java client\nhint: correct it, or drop it"
            : "a line is not a setting of Kafka's Java client\n"
                + "hint: a value that goes on needs a \\ at the end of each line");
  }

  private void checkIs(String name, Class<?> only) {
    if (!text(name, only.getName()).equals(only.getName())) {
      throw refusal(name + " cannot be set\nhint: the address's format= says what values hold");
    }
  }

  void checkFor(Topic topic) {
    if (!listed(text("bootstrap.servers", topic.brokers())).equals(listed(topic.brokers()))) {
      throw topic.refusal(
          "its brokers differ from bootstrap.servers in --kafka-config\nhint: drop that setting");
    }
  }

  private static Set<String> listed(String brokers) {
    return Arrays.stream(brokers.split(",")).map(String::strip).collect(Collectors.toSet());
  }

  /** Null if it names none. */
  String group() {
    return given.containsKey("group.id") ? text("group.id", "") : null;
  }

  String offsetReset() {
    return text("auto.offset.reset", "none").toLowerCase(Locale.ROOT);
  }

  boolean commitsOnCheckpoint() {
    return Boolean.parseBoolean(text("commit.offsets.on.checkpoint", "true"));
  }

  boolean registersMetrics() {
    return Boolean.parseBoolean(text("register.consumer.metrics", "true"));
  }

  boolean findsPartitions() {
    return number(DISCOVERY, 1) > 0;
  }

  // Flink's default is an hour, which is more than brokers allow unless they are told to.
  long transactionMillis() {
    return number(TRANSACTION_TIMEOUT, 900_000);
  }

  long requestBytes() {
    return number(REQUEST_SIZE, 1 << 20);
  }

  String compression() {
    return text("compression.type", "none");
  }

  Properties forConsumer(Topic topic, String group, int task) {
    Properties all = forClient(topic);
    all.putIfAbsent("isolation.level", "read_committed");
    all.putIfAbsent("enable.auto.commit", "false");
    all.putIfAbsent("allow.auto.create.topics", "false");
    all.put("auto.offset.reset", "none"); // Fetcher resets, so that it can say what was lost.
    all.put("key.deserializer", ByteArrayDeserializer.class.getName());
    all.put("value.deserializer", ByteArrayDeserializer.class.getName());
    String usual = group == null ? "flowjit-" + UUID.randomUUID() : group;
    all.put("client.id", text("client.id.prefix", text("client.id", usual)) + "-" + task);
    if (group != null) {
      all.put("group.id", group);
    }
    return all;
  }

  Properties forProducer(Topic topic) {
    Properties all = forClient(topic);
    all.put(TRANSACTION_TIMEOUT, Long.toString(transactionMillis()));
    return all;
  }

  Properties forClient(Topic topic) {
    Properties all = new Properties();
    all.putAll(given);
    all.put("bootstrap.servers", topic.brokers());
    return all;
  }

  private String text(String name, String otherwise) {
    return given.getProperty(name, otherwise).strip();
  }

  private long number(String name, long otherwise) {
    try {
      return Long.parseLong(text(name, Long.toString(otherwise)));
    } catch (NumberFormatException error) {
      throw refusal(name + " must be a whole number");
    }
  }

  private static FlowException refusal(String reason) {
    return new FlowException("--kafka-config: " + reason);
  }
}
