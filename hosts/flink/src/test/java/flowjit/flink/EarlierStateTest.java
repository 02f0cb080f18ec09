package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumState;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumStateSerializer;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplitSerializer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** Savepoints of earlier job jars hold the state of Flink's Kafka source. */
final class EarlierStateTest {
  private static final KafkaPartitionSplit FIRST =
      new KafkaPartitionSplit(new TopicPartition("orders", 0), 7, 9);
  private static final KafkaPartitionSplit SECOND =
      new KafkaPartitionSplit(new TopicPartition("orders", 1), KafkaPartitionSplit.EARLIEST_OFFSET);

  @Test
  void ofAReader() throws Exception {
    var earlier = new KafkaPartitionSplitSerializer();
    assertEquals(
        new Partition(0, 7, 9),
        new Partition.Serializer().deserialize(earlier.getVersion(), earlier.serialize(FIRST)));
  }

  @Test
  void ofTheEnumerator() throws Exception {
    var earlier = new KafkaSourceEnumStateSerializer();
    byte[] bytes =
        earlier.serialize(new KafkaSourceEnumState(List.of(FIRST), List.of(SECOND), true));
    var serializer = new KnownTopic.Serializer();
    KnownTopic known = serializer.deserialize(earlier.getVersion(), bytes);
    var unassigned = List.of(new Partition(1, Partition.EARLIEST, Partition.ENDLESS));
    assertEquals(new KnownTopic("orders", "", "", 2, unassigned), known);
    assertEquals(
        known, serializer.deserialize(serializer.getVersion(), serializer.serialize(known)));
  }
}
