package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import flowjit.flink.TopicSource.Progress;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Two partitions with `idle 2s`, surveyed every 200 ms of a made-up clock. */
final class TopicWatermarkTest {
  private final TopicWatermark time = new TopicWatermark(new TimeStage(0, 2_000_000), 0);
  private final Map<Integer, Progress> progress = new HashMap<>();
  private final Map<Integer, Long> ends = new HashMap<>();
  private Set<Integer> unwritable = Set.of();
  private long now;

  @BeforeEach
  void readARowOfEach() {
    read(0, 1, 10);
    read(1, 1, 50_000);
    round(200);
  }

  private void read(int index, long rows, long watermark) {
    var partition = new Partition(index, rows, Partition.ENDLESS, watermark, Long.MIN_VALUE);
    progress.put(index, new Progress(partition, rows));
    ends.put(index, rows);
  }

  private void round(long millis) {
    now += millis;
    time.addRound(now, Map.copyOf(progress), Map.copyOf(ends), unwritable, false);
  }

  private void pass(long millis) {
    for (long left = millis; left > 0; left -= 200) {
      round(200);
    }
  }

  @Test
  void whenAllAreQuietTheGreatestMovesWithTheClock() {
    pass(1800);
    assertEquals(10, time.watermark());
    pass(1200);
    assertEquals(51_000, time.watermark());
    assertTrue(time.isIdle(now, progress));
  }

  @Test
  void anOutageIsTakenBackFromTheSilence() {
    pass(60_000);
    long before = time.watermark();
    assertFalse(time.isIdle(now + 1000, progress));
    round(1000);
    pass(1000);
    assertEquals(before, time.watermark());
    round(600_000);
    pass(2000);
    assertEquals(before, time.watermark());
    pass(200);
    assertEquals(before + 200, time.watermark());
  }

  @Test
  void anUnwritablePartitionIsWaitedForAndThenForIdle() {
    pass(60_000);
    long before = time.watermark();
    unwritable = Set.of(0);
    pass(60_000);
    unwritable = Set.of();
    pass(2000);
    assertEquals(before, time.watermark());
    pass(200);
    assertEquals(before + 200, time.watermark());
  }

  @Test
  void aSlowLinkIsNoOutage() {
    for (int count = 0; count < 5; count++) {
      round(1500);
    }
    assertTrue(time.watermark() > 50_000);
  }

  @Test
  void aQuietPartitionsUnreadRowIsNotPassed() {
    pass(2000);
    ends.put(0, 2L);
    read(1, 2, 90_000);
    pass(10_000);
    assertEquals(50_000, time.watermark());
    read(0, 2, 60_000);
    pass(400);
    assertEquals(60_000, time.watermark());
  }

  @Test
  void aNewRowEndsIdlenessAtOnce() {
    pass(3000);
    read(0, 2, 20);
    assertFalse(time.isIdle(now, progress));
  }
}
