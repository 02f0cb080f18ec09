package flowjit.flink;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyGroupStatePartitionStreamProvider;
import org.apache.flink.runtime.state.KeyedStateCheckpointOutputStream;

/** A task's key groups, which a NativePart numbers from 0, and their place in raw keyed state. */
final class KeyGroups {
  private final int total;
  private final KeyGroupRange range;

  KeyGroups(TaskInfo task) {
    total = task.getMaxNumberOfParallelSubtasks();
    range =
        KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(
            total, task.getNumberOfParallelSubtasks(), task.getIndexOfThisSubtask());
  }

  int count() {
    return range.getNumberOfKeyGroups();
  }

  int of(Object key) {
    int group = KeyGroupRangeAssignment.assignToKeyGroup(key, total);
    if (!range.contains(group)) {
      throw new FlowException(
          "a row with the key "
              + key
              + " came to the wrong task\nhint: partition the stream with keyBy; a key's hashCode"
              + " must be the same in every JVM");
    }
    return group - range.getStartKeyGroup();
  }

  void save(NativePart part, KeyedStateCheckpointOutputStream stream) throws IOException {
    DataOutputStream out = new DataOutputStream(stream);
    for (int group : range) {
      byte[] snapshot = part.save(group - range.getStartKeyGroup());
      stream.startNewKeyGroup(group);
      out.writeInt(snapshot.length);
      out.write(snapshot);
    }
  }

  void restore(NativePart part, Iterable<KeyGroupStatePartitionStreamProvider> groups)
      throws IOException {
    for (KeyGroupStatePartitionStreamProvider group : groups) {
      DataInputStream in = new DataInputStream(group.getStream());
      part.restore(group.getKeyGroupId() - range.getStartKeyGroup(), in.readNBytes(in.readInt()));
    }
  }
}
