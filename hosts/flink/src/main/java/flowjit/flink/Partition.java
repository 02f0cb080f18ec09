package flowjit.flink;

import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitSerializer;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * How far a partition of an input topic has been read.
 *
 * @param offset of the next message, or EARLIEST
 * @param stop the offset at which it ends, or ENDLESS
 * @param watermark that its own rows allow
 * @param topicWatermark that was last emitted, which `idle` may have taken further
 */
record Partition(int index, long offset, long stop, long watermark, long topicWatermark)
    implements SourceSplit, Serializable {
  static final long EARLIEST = KafkaPartitionSplit.EARLIEST_OFFSET;
  static final long ENDLESS = Long.MAX_VALUE;

  Partition(int index, long offset, long stop) {
    this(index, offset, stop, Long.MIN_VALUE, Long.MIN_VALUE);
  }

  static Partition of(KafkaPartitionSplit split) {
    return new Partition(
        split.getPartition(), split.getStartingOffset(), split.getStoppingOffset().orElse(ENDLESS));
  }

  boolean hasEnded() {
    return offset >= stop;
  }

  @Override
  public String splitId() {
    return Integer.toString(index);
  }

  /** Also reads the splits of Flink's Kafka source, which savepoints of earlier jars hold. */
  static final class Serializer implements SimpleVersionedSerializer<Partition> {
    private static final int VERSION = 100; // Clear of that source's.

    @Override
    public int getVersion() {
      return VERSION;
    }

    @Override
    public byte[] serialize(Partition partition) throws IOException {
      DataOutputSerializer out = new DataOutputSerializer(64);
      out.writeInt(partition.index);
      out.writeLong(partition.offset);
      out.writeLong(partition.stop);
      out.writeLong(partition.watermark);
      out.writeLong(partition.topicWatermark);
      return out.getCopyOfBuffer();
    }

    @Override
    public Partition deserialize(int version, byte[] bytes) throws IOException {
      if (version < VERSION) {
        return of(new KafkaPartitionSplitSerializer().deserialize(version, bytes));
      }
      DataInputDeserializer in = new DataInputDeserializer(bytes);
      return new Partition(
          in.readInt(), in.readLong(), in.readLong(), in.readLong(), in.readLong());
    }
  }
}
