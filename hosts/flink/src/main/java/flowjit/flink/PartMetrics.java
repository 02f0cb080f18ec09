package flowjit.flink;

import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;

/** Reporters read from threads of their own, so they are shown a copy of the native counters. */
final class PartMetrics {
  private static final String[] COUNTERS = {"rejectedRows", "droppedLateRows", "divertedLateRows"};
  private static final String[] GAUGES = {
    "lagNeededMicros", "stateKeys", "stateTimers", "stateBytes"
  };

  private final Counter[] counters = new Counter[COUNTERS.length];
  private volatile long[] values = new long[COUNTERS.length + GAUGES.length];

  PartMetrics(MetricGroup operator) {
    MetricGroup group = operator.addGroup("flowjit");
    for (int index = 0; index < COUNTERS.length; index++) {
      counters[index] = group.counter(COUNTERS[index]);
    }
    for (int index = 0; index < GAUGES.length; index++) {
      int at = COUNTERS.length + index;
      group.gauge(GAUGES[index], (Gauge<Long>) () -> values[at]);
    }
  }

  void update(long[] latest) {
    for (int index = 0; index < counters.length; index++) {
      counters[index].inc(latest[index] - values[index]);
    }
    values = latest;
  }

  long droppedLateRows() {
    return values[1];
  }

  long lagNeeded() {
    return values[COUNTERS.length];
  }
}
