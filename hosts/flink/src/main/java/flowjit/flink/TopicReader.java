package flowjit.flink;

import flowjit.flink.TopicSource.Progress;
import flowjit.flink.TopicSource.Reply;
import flowjit.flink.TopicSource.Report;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.connector.base.source.reader.synchronization.FutureCompletingBlockingQueue;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.metrics.Counter;
import org.apache.flink.types.Row;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Emits the rows of one task's partitions, and the watermarks that the enumerator sends. */
final class TopicReader implements SourceReader<Row, Partition> {
  private static final long REPORT_MILLIS = 100;

  /** A Partition that changes. */
  private static final class Cursor {
    final Partition start;
    long offset;
    long watermark;
    long rows;

    Cursor(Partition start) {
      this.start = start;
      offset = start.offset();
      watermark = start.watermark();
    }
  }

  private final TopicSource source;
  private final SourceReaderContext context;
  private final Counter messagesIn;
  private final TextInput.Reader text;
  private final RowTimes.Reader times; // Null without a `time` stage.
  private final FutureCompletingBlockingQueue<Fetcher.Fetch> fetches =
      new FutureCompletingBlockingQueue<>();
  private final Map<Integer, Cursor> cursors = new HashMap<>();
  private final List<Partition> unstarted = new ArrayList<>();
  private final NavigableMap<Long, List<Partition>> uncommitted = new TreeMap<>();
  private Fetcher fetcher; // Null until there is something to read.
  private Iterator<ConsumerRecord<byte[], byte[]>> messages = Collections.emptyIterator();
  private Map<Integer, Long> positions = Map.of(); // After those messages.
  private volatile boolean isReportDue = true;
  private Reply reply;
  private boolean hasUnreportedRows;
  private boolean hasAllPartitions;
  private boolean isIdle;
  private long watermark = Long.MIN_VALUE;

  TopicReader(TopicSource source, SourceReaderContext context) {
    this.source = source;
    this.context = context;
    messagesIn = context.metricGroup().getIOMetricGroup().getNumRecordsInCounter();
    text = source.text().open(source.input().address(), null);
    times = source.timing().times() == null ? null : source.timing().times().open();
  }

  @Override
  public void start() {
    fetches.notifyAvailable();
  }

  @Override
  public void addSplits(List<Partition> partitions) {
    for (Partition partition : partitions) {
      if (source.input().ends() == (partition.stop() == Partition.ENDLESS)) {
        throw source
            .input()
            .topic()
            .lastingRefusal(
                "stop=end cannot be added or removed once a job has started\n"
                    + "hint: give the address that it started with, or start without a savepoint");
      }
      cursors.put(partition.index(), new Cursor(partition));
      unstarted.add(partition);
    }
  }

  @Override
  public void notifyNoMoreSplits() {
    hasAllPartitions = true;
  }

  @Override
  public void handleSourceEvents(SourceEvent event) {
    reply = (Reply) event;
    fetches.notifyAvailable();
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return messages.hasNext()
        ? FutureCompletingBlockingQueue.AVAILABLE
        : fetches.getAvailabilityFuture();
  }

  // Whoever wakes the queue sets a flag first, so the flags are read after the queue is.
  @Override
  public InputStatus pollNext(ReaderOutput<Row> output) {
    boolean hasMore = messages.hasNext() || takeFetch();
    if (messages.hasNext()) {
      emit(messages.next(), output);
    }
    if (reply != null) {
      follow(output);
    }
    if (isReportDue && report()) {
      return InputStatus.END_OF_INPUT;
    }
    return hasMore ? InputStatus.MORE_AVAILABLE : InputStatus.NOTHING_AVAILABLE;
  }

  private boolean takeFetch() {
    positions.forEach((index, offset) -> cursors.get(index).offset = offset);
    positions = Map.of();
    Fetcher.Fetch fetch = fetches.poll();
    if (fetcher != null) {
      fetcher.throwIfFailed();
    }
    if (fetch != null) {
      messages = fetch.messages().iterator();
      positions = fetch.positions();
    }
    return fetch != null;
  }

  private void emit(ConsumerRecord<byte[], byte[]> message, ReaderOutput<Row> output) {
    Cursor cursor = cursors.get(message.partition());
    cursor.offset = message.offset() + 1;
    messagesIn.inc();
    if (message.value() != null && message.value().length == 0) {
      return;
    }
    text.addMessage(
        message.value(), message.key(), message.timestamp(), message.partition(), message.offset());
    for (Row row = text.next(); row != null; row = text.next()) {
      long time = times == null ? Long.MIN_VALUE : times.timeOf(row);
      if (time != Long.MIN_VALUE) {
        TimeStage stage = source.timing().times().stage();
        cursor.watermark = Math.max(cursor.watermark, stage.watermarkAfter(time));
        cursor.rows++;
        hasUnreportedRows = true;
        setIdle(false, output);
      }
      output.collect(row);
    }
  }

  private void follow(ReaderOutput<Row> output) {
    if (reply.mayRead() && !unstarted.isEmpty()) {
      if (fetcher == null) {
        fetcher = new Fetcher(source.input(), context, unstarted, fetches);
      } else {
        fetcher.add(unstarted);
      }
      unstarted.clear();
    }
    if (reply.watermark() > watermark) {
      watermark = reply.watermark();
      setIdle(false, output);
      output.emitWatermark(new Watermark(watermark));
    }
    setIdle(reply.isIdle() && !hasUnreportedRows, output);
    reply = null;
    CompletableFuture.delayedExecutor(REPORT_MILLIS, TimeUnit.MILLISECONDS, Runnable::run)
        .execute(
            () -> {
              isReportDue = true;
              fetches.notifyAvailable();
            });
  }

  private void setIdle(boolean idle, ReaderOutput<Row> output) {
    if (idle && !isIdle) {
      output.markIdle();
    } else if (!idle && isIdle) {
      output.markActive();
    }
    isIdle = idle;
  }

  /** Gives whether it was the last. */
  private boolean report() {
    List<Progress> all =
        cursors.values().stream().map(each -> new Progress(stateOf(each), each.rows)).toList();
    boolean isLast = hasAllPartitions && all.stream().allMatch(each -> each.partition().hasEnded());
    isReportDue = false;
    hasUnreportedRows = false;
    context.sendSourceEventToCoordinator(new Report(all, isIdle, isLast));
    return isLast;
  }

  private Partition stateOf(Cursor cursor) {
    Partition start = cursor.start;
    long reached = Math.max(watermark, start.topicWatermark());
    return new Partition(start.index(), cursor.offset, start.stop(), cursor.watermark, reached);
  }

  @Override
  public List<Partition> snapshotState(long checkpoint) {
    List<Partition> all = cursors.values().stream().map(this::stateOf).toList();
    if (source.input().commits()) {
      uncommitted.put(checkpoint, all);
    }
    return all;
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    if (fetcher != null && uncommitted.containsKey(checkpoint)) {
      fetcher.commit(uncommitted.get(checkpoint));
    }
    uncommitted.headMap(checkpoint, true).clear();
  }

  @Override
  public void close() {
    if (fetcher != null) {
      fetcher.close();
    }
    text.close();
    if (times != null) {
      times.close();
    }
  }
}
