package flowjit.flink;

import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/** A reporter that keeps the metrics of the group "flowjit". */
public final class Metrics implements MetricReporter, MetricReporterFactory {
  static final Map<Metric, String> SEEN = new ConcurrentHashMap<>();

  /** Flink finds it as a service. */
  public Metrics() {}

  static long total(String name) {
    return SEEN.entrySet().stream()
        .filter(entry -> entry.getValue().equals(name))
        .map(Map.Entry::getKey)
        .mapToLong(
            each ->
                each instanceof Counter count
                    ? count.getCount()
                    : (Long) ((Gauge<?>) each).getValue())
        .sum();
  }

  @Override
  public MetricReporter createMetricReporter(Properties settings) {
    return this;
  }

  @Override
  public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
    if (group.getMetricIdentifier(name).endsWith(".flowjit." + name)) {
      SEEN.put(metric, name);
    }
  }

  @Override
  public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {}

  @Override
  public void open(MetricConfig settings) {}

  @Override
  public void close() {}
}
