package flowjit.flink;

/** Flink counts milliseconds, and the language microseconds. */
final class Micros {
  private static final long PER_MILLI = 1000;

  private Micros() {}

  static long ofMillis(long time) {
    return time * PER_MILLI;
  }

  static long toMillis(long time) {
    return Math.floorDiv(time, PER_MILLI);
  }

  static long toMillisUp(long time) {
    return -toMillis(-time);
  }

  /** The last microsecond of that millisecond. */
  static long ofWatermark(long watermark) {
    if (watermark <= Long.MIN_VALUE / PER_MILLI) {
      return Long.MIN_VALUE;
    }
    return watermark >= Long.MAX_VALUE / PER_MILLI ? Long.MAX_VALUE : ofMillis(watermark + 1) - 1;
  }

  /** The last millisecond that is wholly past. */
  static long toWatermark(long watermark) {
    boolean isEndless = watermark == Long.MIN_VALUE || watermark == Long.MAX_VALUE;
    return isEndless ? watermark : toMillis(watermark + 1) - 1;
  }
}
