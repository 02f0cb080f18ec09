package flowjit.flink;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.types.Row;

/**
 * Reads a topic. Unlike Flink's Kafka source it has one watermark, which the enumerator works out
 * from the readers' reports and the brokers' answers: no one reader can tell that a partition is
 * new, or that another's is read to its end.
 */
record TopicSource(InputTopic input, TextInput text, JobInput.Timing timing)
    implements Source<Row, Partition, KnownTopic> {
  /** A partition, and how many of its rows have passed the `time` stage since the task started. */
  record Progress(Partition partition, long rows) implements Serializable {}

  /**
   * From a reader, about rows that it has emitted.
   *
   * @param isLast then it gets no reply, since an event for a task that has ended fails the job
   */
  record Report(List<Progress> partitions, boolean isIdle, boolean isLast) implements SourceEvent {}

  /**
   * The enumerator's reply to a report.
   *
   * @param mayRead once the topic is known to be the one that the offsets belong to
   */
  record Reply(boolean mayRead, long watermark, boolean isIdle) implements SourceEvent {}

  @Override
  public Boundedness getBoundedness() {
    return input.ends() ? Boundedness.BOUNDED : Boundedness.CONTINUOUS_UNBOUNDED;
  }

  @Override
  public SourceReader<Row, Partition> createReader(SourceReaderContext context) {
    return new TopicReader(this, context);
  }

  @Override
  public SplitEnumerator<Partition, KnownTopic> createEnumerator(
      SplitEnumeratorContext<Partition> context) {
    return restoreEnumerator(context, KnownTopic.NOTHING);
  }

  @Override
  public SplitEnumerator<Partition, KnownTopic> restoreEnumerator(
      SplitEnumeratorContext<Partition> context, KnownTopic known) {
    return new TopicEnumerator(input, timing, context, known);
  }

  @Override
  public SimpleVersionedSerializer<Partition> getSplitSerializer() {
    return new Partition.Serializer();
  }

  @Override
  public SimpleVersionedSerializer<KnownTopic> getEnumeratorCheckpointSerializer() {
    return new KnownTopic.Serializer();
  }
}
