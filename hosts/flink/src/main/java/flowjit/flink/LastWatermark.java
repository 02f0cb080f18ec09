package flowjit.flink;

/**
 * The watermark with which one part tells the next that it has ended, and the greatest time that it
 * has seen. It lies after all times, and the further before Long.MAX_VALUE the greater that time
 * is.
 * So the least of all the tasks', which Flink passes on, holds the greatest time of them all.
 */
final class LastWatermark {
  private static final long REACH = 1L << 59; // In microseconds, further than any time is from 0.

  private LastWatermark() {}

  static long of(long greatest) {
    return greatest == Long.MIN_VALUE ? Long.MAX_VALUE : Long.MAX_VALUE - REACH - greatest;
  }

  static boolean is(long watermark) {
    return watermark >= Long.MAX_VALUE - 2 * REACH;
  }

  /** Long.MIN_VALUE if it holds none. */
  static long greatestIn(long watermark) {
    return watermark == Long.MAX_VALUE ? Long.MIN_VALUE : Long.MAX_VALUE - REACH - watermark;
  }
}
