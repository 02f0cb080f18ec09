package flowjit.flink;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeFeaturesOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/** Asks the brokers which topic has an input's name, and where its partitions start and end. */
final class TopicSurveyor implements AutoCloseable {
  /**
   * @param topic whose unassigned partitions are those that this survey found
   * @param ends the high watermark of each partition
   * @param unwritable the partitions that are below min.insync.replicas
   */
  record Survey(KnownTopic topic, Map<Integer, Long> ends, Set<Integer> unwritable) {}

  private static final int ANSWER_MILLIS = 3000;

  private final InputTopic input;
  private final boolean mindsReplicas;
  private final String name;
  private final Admin admin;

  TopicSurveyor(InputTopic input, boolean mindsReplicas) {
    this.input = input;
    this.mindsReplicas = mindsReplicas;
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
    // The client goes on asking a leader that has died until the request times out.
    var options = new ListOffsetsOptions().timeoutMs(isFirst ? null : ANSWER_MILLIS);
    Map<Integer, Long> ends = offsets(count, OffsetSpec.latest(), options);
    Set<Integer> unwritable = Set.of();
    if (mindsReplicas && !isFirst) {
      pingFollowers(topic);
      unwritable = unwritable(topic);
    }
    Map<Integer, Long> starts = isFirst ? starts(committed, ends) : Map.of();
    List<Partition> found = new ArrayList<>();
    for (int index = known.partitions(); index < count; index++) {
      long stop = input.ends() ? ends.get(index) : Partition.ENDLESS;
      found.add(new Partition(index, starts.getOrDefault(index, Partition.EARLIEST), stop));
    }
    return new Survey(new KnownTopic(name, clusterId, topicId, count, found), ends, unwritable);
  }

  /** A partition's end stands still while an in-sync follower is away, though its leader answers. */
  private void pingFollowers(TopicDescription topic) throws InterruptedException {
    Set<Node> followers = new HashSet<>();
    topic.partitions().forEach(partition -> followers.addAll(partition.isr()));
    topic.partitions().forEach(partition -> followers.remove(partition.leader()));
    // This request needs no ACL. One about a partition goes to its leader once the client knows
    // that, whichever broker is chosen.
    List<KafkaFuture<?>> answers = new ArrayList<>();
    for (Node follower : followers) {
      var options = new DescribeFeaturesOptions().nodeId(follower.id()).timeoutMs(ANSWER_MILLIS);
      answers.add(admin.describeFeatures(options).featureMetadata());
    }
    for (KafkaFuture<?> each : answers) {
      answer(each);
    }
  }

  // The minimum is asked for each time, since lowering it is one way to end such an outage.
  private Set<Integer> unwritable(TopicDescription topic) throws InterruptedException {
    List<TopicPartitionInfo> underReplicated =
        topic.partitions().stream()
            .filter(partition -> partition.isr().size() < partition.replicas().size())
            .toList();
    int least = underReplicated.isEmpty() ? 1 : leastInSync();
    return underReplicated.stream()
        .filter(partition -> partition.isr().size() < least)
        .map(TopicPartitionInfo::partition)
        .collect(Collectors.toSet());
  }

  private int leastInSync() throws InterruptedException {
    try {
      return Integer.parseInt(configOf(admin, name).getOrDefault("min.insync.replicas", "1"));
    } catch (AuthorizationException | UnsupportedVersionException untold) {
      return 1;
    }
  }

  static Map<String, String> configOf(Admin admin, String topic) throws InterruptedException {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    Map<String, String> config = new HashMap<>();
    answer(admin.describeConfigs(List.of(resource)).values().get(resource))
        .entries()
        .forEach(entry -> config.put(entry.name(), entry.value()));
    return config;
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
      Map<Integer, Long> starts =
          offsets(
              ends.size(), OffsetSpec.forTimestamp(input.startTime()), new ListOffsetsOptions());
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
  private Map<Integer, Long> offsets(int count, OffsetSpec which, ListOffsetsOptions options)
      throws InterruptedException {
    Map<TopicPartition, OffsetSpec> request = new HashMap<>();
    IntStream.range(0, count).forEach(index -> request.put(new TopicPartition(name, index), which));
    Map<Integer, Long> offsets = new HashMap<>();
    answer(admin.listOffsets(request, options).all())
        .forEach((partition, found) -> offsets.put(partition.partition(), found.offset()));
    return offsets;
  }

  private static <T> T answer(KafkaFuture<T> future) throws InterruptedException {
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
