package flowjit.flink;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.connector.base.source.reader.synchronization.FutureCompletingBlockingQueue;
import org.apache.flink.connector.kafka.source.metrics.KafkaSourceReaderMetrics;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A reader's Kafka consumer, on a thread of its own. */
final class Fetcher implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Fetcher.class);
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration LAST_COMMIT = Duration.ofSeconds(5);

  /**
   * @param positions that have moved, as of the last of the messages. They also pass the markers of
   *     transactions, and aborted messages
   */
  record Fetch(List<ConsumerRecord<byte[], byte[]>> messages, Map<Integer, Long> positions) {}

  private final InputTopic input;
  private final FutureCompletingBlockingQueue<Fetch> fetches;
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final KafkaSourceReaderMetrics metrics;
  private final Thread thread;
  private final Queue<List<Partition>> added = new ConcurrentLinkedQueue<>();
  private final Map<TopicPartition, Long> stops = new HashMap<>();
  private final Map<TopicPartition, Long> positions = new HashMap<>();
  private volatile Map<TopicPartition, OffsetAndMetadata> toCommit = Map.of();
  private Map<TopicPartition, OffsetAndMetadata> sent = toCommit;
  private boolean hasCommitFailed;
  private volatile Throwable failure;
  private volatile boolean isClosed;

  Fetcher(
      InputTopic input,
      SourceReaderContext context,
      List<Partition> first,
      FutureCompletingBlockingQueue<Fetch> fetches) {
    this.input = input;
    this.fetches = fetches;
    KafkaSettings settings = input.settings();
    consumer =
        new KafkaConsumer<>(
            settings.forConsumer(input.topic(), input.group(), context.getIndexOfSubtask()));
    metrics = new KafkaSourceReaderMetrics(context.metricGroup());
    if (settings.registersMetrics()) {
      metrics.registerKafkaConsumerMetrics(consumer);
    }
    metrics.registerNumBytesIn(consumer);
    add(first);
    thread = new Thread(this::run, "Fetcher for " + Thread.currentThread().getName());
    thread.setDaemon(true);
    thread.start();
  }

  void add(List<Partition> partitions) {
    added.add(List.copyOf(partitions));
  }

  void commit(List<Partition> partitions) {
    Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
    for (Partition partition : partitions) {
      if (partition.offset() != Partition.EARLIEST) {
        offsets.put(idOf(partition), new OffsetAndMetadata(partition.offset()));
      }
    }
    toCommit = offsets;
  }

  void throwIfFailed() {
    if (failure != null) {
      ExceptionUtils.rethrow(failure);
    }
  }

  private void run() {
    try {
      while (!isClosed) {
        sendCommit();
        while (!added.isEmpty()) {
          assign(added.remove());
        }
        Fetch fetch = fetch();
        if (!fetch.messages.isEmpty() || !fetch.positions.isEmpty()) {
          fetches.put(0, fetch);
        }
      }
      commitLast();
    } catch (KafkaException error) {
      fail(input.topic().failure("cannot read it from " + input.topic().brokers(), error));
    } catch (Throwable error) {
      fail(error);
    } finally {
      consumer.close(CloseOptions.timeout(Duration.ZERO));
    }
  }

  private void fail(Throwable error) {
    failure = error;
    fetches.notifyAvailable();
  }

  private void assign(List<Partition> partitions) {
    partitions.forEach(partition -> stops.put(idOf(partition), partition.stop()));
    consumer.assign(stops.keySet());
    for (Partition partition : partitions) {
      TopicPartition id = idOf(partition);
      metrics.registerTopicPartition(id);
      if (partition.offset() == Partition.EARLIEST) {
        consumer.seekToBeginning(Set.of(id));
      } else {
        consumer.seek(id, partition.offset());
      }
      if (partition.hasEnded()) {
        consumer.pause(Set.of(id));
      }
    }
  }

  private Fetch fetch() {
    Fetch fetch = new Fetch(new ArrayList<>(), new HashMap<>());
    try {
      ConsumerRecords<byte[], byte[]> polled = consumer.poll(POLL);
      for (TopicPartition id : polled.partitions()) {
        long stop = stops.get(id);
        polled.records(id).stream().filter(one -> one.offset() < stop).forEach(fetch.messages::add);
        metrics.maybeAddRecordsLagMetric(consumer, id);
      }
      metrics.updateNumBytesInCounter();
      stops.forEach((id, stop) -> notePosition(id, stop, fetch));
    } catch (OffsetOutOfRangeException error) {
      error.offsetOutOfRangePartitions().forEach(this::skipOrRefuse);
    }
    return fetch;
  }

  private void notePosition(TopicPartition id, long stop, Fetch fetch) {
    long position;
    try {
      position = Math.min(consumer.position(id, Duration.ZERO), stop);
    } catch (TimeoutException notYetKnown) {
      return;
    }
    if (!Long.valueOf(position).equals(positions.put(id, position))) {
      fetch.positions.put(id.partition(), position);
      metrics.recordCurrentOffset(id, position - 1);
      if (position == stop) {
        consumer.pause(Set.of(id));
        metrics.removeRecordsLagMetric(id);
      }
    }
  }

  private void skipOrRefuse(TopicPartition id, long offset) {
    long first = consumer.beginningOffsets(Set.of(id)).get(id);
    String loss =
        offset < first
            ? "offsets %d to %d of partition %d were deleted before they were read"
                .formatted(offset, first - 1, id.partition())
            : "partition %d no longer reaches offset %d: it was truncated or made again"
                .formatted(id.partition(), offset);
    switch (input.settings().offsetReset()) {
      case "earliest" -> consumer.seek(id, first);
      case "latest" -> consumer.seekToEnd(Set.of(id));
      default -> {
        String remedy =
            offset < first
                ? "to go on without them, put auto.offset.reset=earliest in --kafka-config, and"
                    + " start from the last checkpoint"
                : "to read it afresh, start the job without a savepoint or checkpoint";
        throw input.topic().lastingRefusal(loss + "\nhint: " + remedy);
      }
    }
    LOG.warn("topic {}: {}; going on, as auto.offset.reset asks", id.topic(), loss);
  }

  // The checkpoint holds the offsets that count, so a failure here stops nothing.
  private void sendCommit() {
    Map<TopicPartition, OffsetAndMetadata> offsets = toCommit;
    if (offsets != sent) {
      sent = offsets;
      consumer.commitAsync(offsets, (ignored, error) -> noteCommit(offsets, error));
    }
  }

  // No later checkpoint will make up for a failure, so this one is retried.
  private void commitLast() {
    if (!toCommit.isEmpty()) {
      try {
        consumer.commitSync(toCommit, LAST_COMMIT);
      } catch (KafkaException error) {
        noteCommit(toCommit, error);
      }
    }
  }

  private void noteCommit(Map<TopicPartition, OffsetAndMetadata> offsets, Exception error) {
    if (error == null) {
      metrics.recordSucceededCommit();
      stops.keySet().stream()
          .filter(offsets::containsKey)
          .forEach(id -> metrics.recordCommittedOffset(id, offsets.get(id).offset()));
    } else {
      metrics.recordFailedCommit();
      if (!hasCommitFailed) {
        LOG.warn(
            "topic {}: cannot commit offsets for the group {}: {}",
            input.topic().name(),
            input.group(),
            error.toString());
      }
    }
    hasCommitFailed = error != null;
  }

  private TopicPartition idOf(Partition partition) {
    return new TopicPartition(input.topic().name(), partition.index());
  }

  @Override
  public void close() {
    isClosed = true;
    fetches.wakeUpPuttingThread(0);
    try {
      thread.join(3 * LAST_COMMIT.toMillis());
    } catch (InterruptedException cancelled) {
      Thread.currentThread().interrupt();
    }
    thread.interrupt();
  }
}
