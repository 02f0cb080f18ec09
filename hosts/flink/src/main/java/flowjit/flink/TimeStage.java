package flowjit.flink;

import java.io.Serializable;

/** The options of a `time` stage, in microseconds. Without `idle` that is negative. */
record TimeStage(long lag, long idle) implements Serializable {
  boolean hasIdle() {
    return idle >= 0;
  }

  TimeStage withoutIdle() {
    return new TimeStage(lag, -1);
  }

  long idleMillis() {
    return Micros.toMillisUp(idle);
  }

  /** Flink's watermark after a row of that millisecond. */
  long watermarkAfter(long time) {
    return time - Micros.toMillisUp(lag) - 1;
  }
}
