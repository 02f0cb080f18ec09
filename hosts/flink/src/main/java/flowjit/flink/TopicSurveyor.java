package flowjit.flink;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeProducersOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/** Asks the brokers which topic has an input's name, and where its partitions start and end. */
final class TopicSurveyor implements AutoCloseable {
  /**
   * @param topic whose unassigned partitions are those that this survey found
   * @param ends the high watermark of each partition
   */
  record Survey(KnownTopic topic, Map<Integer, Long> ends) {}

  private static final int PING_MILLIS = 3000;

  private final InputTopic input;
  private final boolean mindsFollowers;
  private final String name;
  private final Admin admin;

  TopicSurveyor(InputTopic input, boolean mindsFollowers) {
    this.input = input;
    this.mindsFollowers = mindsFollowers;
    name = input.topic().name();
    admin = Admin.create(input.settings().forClient(input.topic()));
  }

  /** Blocks, and throws the client's own exceptions. */
  Survey survey(KnownTopic known) throws InterruptedException {
    if (differ(known.name(), name)) {
      throw notTheSame("the job's offsets are those of the topic " + known.name());
    }
    var described = admin.describeTopics(List.of(name)).topicNameValues().get(name);
    String clusterId = Objects.toString(answer(admin.describeCluster().clusterId()), "");
    if (differ(known.clusterId(), clusterId)) {
      throw notTheSame(
          "the brokers are of another cluster (%s) than the job's offsets (%s)"
              .formatted(clusterId, known.clusterId()));
    }
    TopicDescription topic = answer(described);
    Uuid id = topic.topicId();
    String topicId = id == null || id.equals(Uuid.ZERO_UUID) ? "" : id.toString();
    if (differ(known.topicId(), topicId)) {
      throw notTheSame("it was deleted and made again, so the job's offsets mean nothing in it");
    }

    boolean isFirst = known.partitions() == 0;
    boolean mayGrow = isFirst || (!input.ends() && input.settings().findsPartitions());
    int count = Math.max(known.partitions(), mayGrow ? topic.partitions().size() : 0);
    if (known.topicId().isEmpty() && topic.partitions().size() < count) {
      throw notTheSame("it has fewer partitions than the job has read, so it was made again");
    }
    Map<Integer, Long> committed = isFirst && input.startsAtCommitted() ? committed() : Map.of();
    Map<Integer, Long> ends = offsets(count, OffsetSpec.latest());
    if (mindsFollowers && !isFirst) {
      pingFollowers(topic);
    }
    Map<Integer, Long> starts = isFirst ? starts(committed, ends) : Map.of();
    List<Partition> found = new ArrayList<>();
    for (int index = known.partitions(); index < count; index++) {
      long stop = input.ends() ? ends.get(index) : Partition.ENDLESS;
      found.add(new Partition(index, starts.getOrDefault(index, Partition.EARLIEST), stop));
    }
    return new Survey(new KnownTopic(name, clusterId, topicId, count, found), ends);
  }

  /** A partition's end stands still while an in-sync follower is away, though its leader answers. */
  private void pingFollowers(TopicDescription topic) throws InterruptedException {
    Map<Node, TopicPartition> followers = new HashMap<>();
    for (TopicPartitionInfo partition : topic.partitions()) {
      var id = new TopicPartition(name, partition.partition());
      partition.isr().forEach(broker -> followers.put(broker, id));
    }
    topic.partitions().forEach(partition -> followers.remove(partition.leader()));
    // This request can go to a chosen replica, and needs no ACL but Read.
    List<KafkaFuture<?>> answers = new ArrayList<>();
    followers.forEach(
        (broker, id) -> {
          var options = new DescribeProducersOptions().brokerId(broker.id()).timeoutMs(PING_MILLIS);
          answers.add(admin.describeProducers(List.of(id), options).all());
        });
    for (KafkaFuture<?> each : answers) {
      try {
        answer(each);
      } catch (UnsupportedVersionException olderThanKafka28) {
        // It has told its versions, at least.
      }
    }
  }

  RuntimeException notTheSame(String reason) {
    return input
        .topic()
        .lastingRefusal(
            reason + "\nhint: to read it afresh, start the job without a savepoint or checkpoint");
  }

  private static boolean differ(String known, String found) {
    return !known.isEmpty() && !found.isEmpty() && !known.equals(found);
  }

  /** It leaves out those that start at their earliest. */
  private Map<Integer, Long> starts(Map<Integer, Long> committed, Map<Integer, Long> ends)
      throws InterruptedException {
    if (input.start().equals("latest")) {
      return ends;
    }
    if (input.startTime() != null) {
      Map<Integer, Long> starts = offsets(ends.size(), OffsetSpec.forTimestamp(input.startTime()));
      starts.replaceAll((index, offset) -> offset < 0 ? ends.get(index) : offset);
      return starts;
    }
    committed.forEach(
        (index, offset) -> {
          if (offset > ends.getOrDefault(index, Long.MAX_VALUE)) {
            String reason =
                "the group's offset %d is past the end of partition %d\n"
                    + "hint: reset the group's offsets, or use start=earliest";
            throw input.topic().lastingRefusal(reason.formatted(offset, index));
          }
        });
    return committed;
  }

  private Map<Integer, Long> committed() throws InterruptedException {
    Map<TopicPartition, OffsetAndMetadata> all =
        answer(admin.listConsumerGroupOffsets(input.group()).partitionsToOffsetAndMetadata());
    Map<Integer, Long> offsets = new HashMap<>();
    all.forEach(
        (partition, offset) -> {
          if (partition.topic().equals(name) && offset != null) {
            offsets.put(partition.partition(), offset.offset());
          }
        });
    return offsets;
  }

  // The admin client reads uncommitted, so the latest offset lies past any open transaction.
  private Map<Integer, Long> offsets(int count, OffsetSpec which) throws InterruptedException {
    Map<TopicPartition, OffsetSpec> request = new HashMap<>();
    IntStream.range(0, count).forEach(index -> request.put(new TopicPartition(name, index), which));
    Map<Integer, Long> offsets = new HashMap<>();
    answer(admin.listOffsets(request).all())
        .forEach((partition, found) -> offsets.put(partition.partition(), found.offset()));
    return offsets;
  }

  static <T> T answer(KafkaFuture<T> future) throws InterruptedException {
    try {
      return future.get();
    } catch (ExecutionException error) {
      throw error.getCause() instanceof RuntimeException cause
          ? cause
          : new IllegalStateException(error.getCause());
    }
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }
}
