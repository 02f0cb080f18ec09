package flowjit.flink;

import java.io.Serializable;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;

/** A topic, read at the job's parallelism. */
record InputTopic(Topic topic, KafkaSettings settings) implements JobInput, Serializable {
  static InputTopic of(String address, KafkaSettings settings, boolean hasCheckpoints) {
    Topic topic = Topic.parse(address, List.of("start", "stop", "format", "columns", "group"));
    settings.checkFor(topic);
    InputTopic input = new InputTopic(topic, settings);
    if (!topic.options().getOrDefault("stop", "end").equals("end")) {
      throw topic.refusal("stop can only be end");
    }
    if (topic.options().containsKey("columns") && topic.format().equals("jsonl")) {
      throw topic.refusal(
          "columns names the fields of CSV values\nhint: add format=csv, or drop it");
    }
    try {
      input.startTime();
    } catch (DateTimeParseException | ArithmeticException error) {
      throw topic.refusal(
          "start must be earliest, latest, committed or a time like 2024-01-31T14:00:00Z");
    }
    input.checkGroup(hasCheckpoints);
    return input;
  }

  private void checkGroup(boolean hasCheckpoints) {
    if (startsAtCommitted() && group() == null) {
      throw topic.refusal("start=committed needs group=NAME");
    }
    if (!topic.options().containsKey("group")) {
      return;
    }
    if (group().isBlank()) {
      throw topic.refusal("group needs a name");
    }
    if (settings.group() != null && !settings.group().equals(group())) {
      throw topic.refusal("group differs from group.id in --kafka-config\nhint: drop one of them");
    }
    if (!startsAtCommitted() && !hasCheckpoints) {
      throw topic.refusal(
          "group commits offsets with each checkpoint, and this job takes none\n"
              + "hint: give flink run -Dexecution.checkpointing.interval=10s");
    }
    if (!startsAtCommitted() && !commits()) {
      throw topic.refusal(
          "group does nothing while commit.offsets.on.checkpoint is off in --kafka-config\n"
              + "hint: drop one of them");
    }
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
  public DataStream<Row> read(
      StreamExecutionEnvironment job, TextInput text, Timing timing, String name) {
    return job.fromSource(
            new TopicSource(this, text, timing),
            WatermarkStrategy.noWatermarks(),
            name,
            Column.rowType(text.rowColumns()))
        .uid(name);
  }

  String address() {
    return Topic.SCHEME + topic.brokers() + "/" + topic.name();
  }

  /** Null if it has none. */
  String group() {
    return topic.options().getOrDefault("group", settings.group());
  }

  boolean commits() {
    return group() != null && settings.commitsOnCheckpoint();
  }

  String start() {
    return topic.options().getOrDefault("start", "earliest");
  }

  boolean startsAtCommitted() {
    return start().equals("committed");
  }

  /** In milliseconds, or null if the start is not a time. */
  Long startTime() {
    if (List.of("earliest", "latest", "committed").contains(start())) {
      return null;
    }
    // Kafka gives negative times other meanings.
    return Math.max(0, OffsetDateTime.parse(start()).toInstant().toEpochMilli());
  }
}
