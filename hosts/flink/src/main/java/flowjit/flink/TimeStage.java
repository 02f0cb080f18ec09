package flowjit.flink;

import java.io.Serializable;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.util.clock.RelativeClock;

/** The options of a `time` stage, in microseconds. Without `idle` that is negative. */
record TimeStage(long lag, long idle) implements Serializable {
  boolean hasIdle() {
    return idle >= 0;
  }

  /** `clock` must stand still under backpressure, which would otherwise look like quiet. */
  <T> WatermarkGenerator<T> watermarks(RelativeClock clock) {
    return new WatermarkGenerator<>() {
      private long watermark = Long.MIN_VALUE;
      private boolean hasNewRows;
      private long quietFrom = clock.relativeTimeMillis() + Micros.toMillisUp(idle);

      @Override
      public void onEvent(T row, long time, WatermarkOutput output) {
        if (time == Long.MIN_VALUE) {
          return;
        }
        watermark = Math.max(watermark, time - Micros.toMillisUp(lag) - 1);
        hasNewRows = true;
      }

      @Override
      public void onPeriodicEmit(WatermarkOutput output) {
        long now = clock.relativeTimeMillis();
        if (hasNewRows) {
          quietFrom = now + Micros.toMillisUp(idle);
          hasNewRows = false;
        }
        boolean isQuiet = hasIdle() && now > quietFrom;
        if (watermark != Long.MIN_VALUE) {
          watermark += isQuiet ? now - quietFrom : 0;
          output.emitWatermark(new Watermark(watermark));
        }
        // So that it holds back no other task, whose rows may come faster than the clock goes.
        if (isQuiet) {
          quietFrom = now;
          output.markIdle();
        }
      }
    };
  }
}
