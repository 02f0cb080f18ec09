package flowjit.flink;

/**
 * Combines the watermarks of an operator's two inputs. Flink's own rule would jump to the end of
 * time, for good, when one input has ended and the other is idle.
 */
final class InputWatermarks {
  private final long[] watermarks = {Long.MIN_VALUE, Long.MIN_VALUE};
  private final boolean[] isIdle = new boolean[2];

  /** Long.MAX_VALUE ends the input. */
  void advance(int input, long watermark) {
    watermarks[input] = Math.max(watermarks[input], watermark);
  }

  void setIdle(int input, boolean idle) {
    isIdle[input] = idle;
  }

  /** The least of the active inputs', or else the greatest of the idle ones'. */
  long combined() {
    long least = Long.MAX_VALUE;
    long greatest = Long.MIN_VALUE;
    for (int input = 0; input < watermarks.length; input++) {
      if (isActive(input)) {
        least = Math.min(least, watermarks[input]);
      } else if (!hasEnded(input)) {
        greatest = Math.max(greatest, watermarks[input]);
      }
    }
    return least == Long.MAX_VALUE ? greatest : least;
  }

  boolean areIdle() {
    return !isActive(0) && !isActive(1) && !(hasEnded(0) && hasEnded(1));
  }

  private boolean isActive(int input) {
    return !isIdle[input] && !hasEnded(input);
  }

  private boolean hasEnded(int input) {
    return watermarks[input] == Long.MAX_VALUE;
  }
}
