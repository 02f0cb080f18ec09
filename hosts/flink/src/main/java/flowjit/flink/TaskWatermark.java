package flowjit.flink;

import org.apache.flink.util.clock.RelativeClock;

/** The watermark of a `time` stage, from the rows of one task. Times are milliseconds. */
final class TaskWatermark {
  private final TimeStage stage;
  private final RelativeClock clock;
  private final long restored;
  private long watermark = Long.MIN_VALUE;
  private long quietFrom;
  private boolean hasNewRows = true;
  private boolean isIdle;

  /**
   * @param clock must stand still under backpressure, which would otherwise look like quiet
   * @param restored counts only once the task is idle, since rescaling may have brought it splits
   *     that are further behind
   */
  TaskWatermark(TimeStage stage, RelativeClock clock, long restored) {
    this.stage = stage;
    this.clock = clock;
    this.restored = restored;
  }

  void addRow(long time) {
    watermark = Math.max(watermark, stage.watermarkAfter(time));
    hasNewRows = true;
  }

  /** Reads the clock, and gives the watermark. */
  long update() {
    long now = clock.relativeTimeMillis();
    if (hasNewRows) {
      quietFrom = now + stage.idleMillis();
      hasNewRows = false;
      isIdle = false;
    } else if (stage.hasIdle() && now > quietFrom) {
      watermark = toSave();
      watermark += watermark == Long.MIN_VALUE ? 0 : now - quietFrom;
      quietFrom = now;
      isIdle = true;
    }
    return watermark;
  }

  boolean isIdle() {
    return isIdle;
  }

  long toSave() {
    return Math.max(watermark, restored);
  }
}
