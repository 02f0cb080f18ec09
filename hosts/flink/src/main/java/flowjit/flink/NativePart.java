package flowjit.flink;

import java.nio.charset.StandardCharsets;
import java.util.function.LongSupplier;

/** One task's share of a part, in native memory; part_run.h says more. Times are microseconds. */
final class NativePart implements AutoCloseable {
  private final Native.Receiver receiver;
  private final LongSupplier clock;
  private final Handle handle;
  private long[] progress = {Long.MIN_VALUE, Long.MIN_VALUE, Long.MAX_VALUE};

  NativePart(
      byte[] request,
      int part,
      int groups,
      boolean hasCheckpoints,
      Native.Receiver receiver,
      LongSupplier clock) {
    this.receiver = receiver;
    this.clock = clock;
    handle = new Handle(Native.openPart(request, part, groups, hasCheckpoints), Native::closePart);
  }

  /** `groups` has each row's, from 0, or is null if there is only one. */
  void push(int input, Columns rows, int[] groups) {
    progress =
        handle.get(part -> Native.push(part, receiver, clock.getAsLong(), input, rows, groups));
  }

  void advanceWatermark(long watermark) {
    progress = handle.get(part -> Native.advance(part, receiver, clock.getAsLong(), watermark));
  }

  void advanceClock() {
    advanceWatermark(Long.MIN_VALUE);
  }

  /** `greatest` is the greatest time that earlier parts have seen, or else Long.MIN_VALUE. */
  void finish(long greatest) {
    progress = handle.get(part -> Native.finish(part, receiver, clock.getAsLong(), greatest));
  }

  long peekTime(Columns row) {
    return handle.get(part -> Native.peekTime(part, row));
  }

  long watermark() {
    return progress[0];
  }

  long greatestTime() {
    return progress[1];
  }

  long deadline() {
    return progress[2];
  }

  long[] counters() {
    return handle.get(Native::counters);
  }

  byte[] save(int group) {
    return handle.get(part -> Native.save(part, group));
  }

  byte[] manifest() {
    return handle.get(Native::manifest);
  }

  void restoreManifest(byte[] manifest) {
    handle.run(part -> Native.restoreManifest(part, manifest));
  }

  void restore(int group, byte[] snapshot) {
    handle.run(part -> Native.restore(part, group, snapshot));
  }

  String endRestore(boolean hasStrayState) {
    byte[] report = handle.get(part -> Native.endRestore(part, hasStrayState));
    return new String(report, StandardCharsets.UTF_8);
  }

  @Override
  public void close() {
    handle.close();
  }
}
