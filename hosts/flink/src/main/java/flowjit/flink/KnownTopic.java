package flowjit.flink;

import java.io.IOException;
import java.util.List;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumState;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumStateSerializer;
import org.apache.flink.connector.kafka.source.enumerator.SplitAndAssignmentStatus;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * What a job knows of an input topic: the enumerator's state. A name or an id is "" until known.
 *
 * @param partitions how many have been found
 * @param unassigned those that no reader has yet
 */
record KnownTopic(
    String name, String clusterId, String topicId, int partitions, List<Partition> unassigned) {
  static final KnownTopic NOTHING = new KnownTopic("", "", "", 0, List.of());

  KnownTopic with(List<Partition> waiting) {
    return new KnownTopic(name, clusterId, topicId, partitions, List.copyOf(waiting));
  }

  /** Also reads the state of Flink's Kafka source, which savepoints of earlier jars hold. */
  static final class Serializer implements SimpleVersionedSerializer<KnownTopic> {
    private static final int VERSION = 100; // Clear of that source's.

    private final Partition.Serializer splits = new Partition.Serializer();

    @Override
    public int getVersion() {
      return VERSION;
    }

    @Override
    public byte[] serialize(KnownTopic topic) throws IOException {
      DataOutputSerializer out = new DataOutputSerializer(256);
      out.writeUTF(topic.name);
      out.writeUTF(topic.clusterId);
      out.writeUTF(topic.topicId);
      out.writeInt(topic.partitions);
      SimpleVersionedSerialization.writeVersionAndSerializeList(splits, topic.unassigned, out);
      return out.getCopyOfBuffer();
    }

    @Override
    public KnownTopic deserialize(int version, byte[] bytes) throws IOException {
      if (version < VERSION) {
        return of(new KafkaSourceEnumStateSerializer().deserialize(version, bytes));
      }
      DataInputDeserializer in = new DataInputDeserializer(bytes);
      var topic = new KnownTopic(in.readUTF(), in.readUTF(), in.readUTF(), in.readInt(), List.of());
      return topic.with(SimpleVersionedSerialization.readVersionAndDeserializeList(splits, in));
    }

    private static KnownTopic of(KafkaSourceEnumState state) {
      String name = "";
      int partitions = 0;
      for (SplitAndAssignmentStatus each : state.splits()) {
        name = each.split().getTopic();
        partitions = Math.max(partitions, each.split().getPartition() + 1);
      }
      return new KnownTopic(
          name, "", "", partitions, state.unassignedSplits().stream().map(Partition::of).toList());
    }
  }
}
