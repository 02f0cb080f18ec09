package bench;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Path;
import java.util.function.Function;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.legacy.SinkFunction;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.streaming.api.watermark.Watermark;

/**
 * Usage: JOB/WAY DATA_FOLDER REPEATS. Prints the rows read, the fastest run's seconds, on the wall
 * clock and of its thread's CPU time, and the digest of its results. Only the time from the first
 * row to the last result counts.
 */
@SuppressWarnings("deprecation")
public final class Main {
  private static final int WARM_UP_ROUNDS = 2;
  private static final int WARM_UP_ROWS = 1_000_000;
  // Flink updates each of a row's windows, and would take over ten minutes for all the rows.
  private static final int WINDOWS_A_HOP_ROW = 60;
  private static final int HOP_ROWS = 700_000;
  // Each condition goes over all of an attempt's rows, and all the rows would take over an hour.
  private static final int CEP3_ROWS = 50_000;
  private static final int ROWS_PER_WATERMARK = 1024;
  private static final double REPEAT_FOR_SECONDS = 6;

  // The job runs in this process, and its functions reach these directly.
  private static Rows rows;
  private static int keyGroups;
  private static boolean countsMicros;
  private static double wallSeconds;
  private static double cpuSeconds;
  private static long results;
  private static double checksum;

  public static void main(String[] arguments) throws Exception {
    String name = arguments[0];
    Path folder = Path.of(arguments[1]);
    Function<DataStream<Event>, DataStream<Result>> job =
        switch (name) {
          case "count_timeout/flink" -> CountOrTimeout::withTrigger;
          case "count_timeout/flink_process" -> CountOrTimeout::withProcessFunction;
          case "in_flink_count/flink" -> InsideFlink::countOrTimeout;
          case "in_flink_count/flowjit" ->
              InsideFlink.flowjit("window count 1000 timeout 1d fire_and_purge");
          case "in_flink_hop/flink" -> InsideFlink::hop;
          case "in_flink_hop/flowjit" -> InsideFlink.flowjit("window hop 1m slide 1s");
          case "q5/flink" -> Nexmark::q5;
          case "q7/flink" -> Nexmark::q7;
          case "q8/flink", "q8_two_inputs/flink" -> Nexmark::q8;
          case "q11/flink" -> Nexmark::q11;
          case "small_large/flink_process", "small_large_many/flink_process" -> SmallThenLarge::of;
          case "failures/flink", "failures_many/flink" -> Patterns::failures;
          case "cep0/flink" -> Patterns::fallThenRise;
          case "cep1/flink" -> bids -> Patterns.lowMean(bids, false);
          case "cep2/flink" -> bids -> Patterns.lowMean(bids, true);
          case "cep3/flink" -> Patterns::drop;
          default -> throw new IllegalArgumentException("there is no job " + name);
        };
    // Rows of one millisecond would have no order in a pattern, and `within` would be coarser.
    countsMicros = name.startsWith("cep") || name.startsWith("failures");
    if (!name.startsWith("q") && !name.startsWith("cep")) {
      rows =
          new Rows(folder, name.contains("_many") ? "many_keys" : "events", "key", "value", null);
    } else if (name.startsWith("q8")) {
      rows = new Rows(folder, "sellers", "id", "name", null);
    } else {
      rows = new Rows(folder, "bids", "auction", "price", "bidder");
    }

    // Jobs that can be rescaled have Flink's usual number of key groups.
    keyGroups = name.startsWith("in_flink") ? 128 : 1;
    int count = Math.min(rows.size(), name.startsWith("in_flink_hop") ? HOP_ROWS : rows.size());
    int warmUp = WARM_UP_ROWS / (name.equals("in_flink_hop/flink") ? WINDOWS_A_HOP_ROW : 1);
    double scale = 1;
    if (name.startsWith("cep3")) {
      count = Math.min(count, CEP3_ROWS);
      warmUp = count / 5;
      scale = (double) rows.size() / count;
    }
    for (int round = 0; round < WARM_UP_ROUNDS; round++) {
      run(job, Math.min(count, warmUp));
    }
    double leastWall = Double.MAX_VALUE;
    double leastCpu = Double.MAX_VALUE;
    double spent = 0;
    for (int left = Integer.parseInt(arguments[2]);
        left > 0 && spent < REPEAT_FOR_SECONDS;
        left--) {
      run(job, count);
      leastWall = Math.min(leastWall, wallSeconds * scale);
      leastCpu = Math.min(leastCpu, cpuSeconds * scale);
      spent += wallSeconds;
    }
    System.out.println(count + " " + leastWall + " " + leastCpu + " " + results + " " + checksum);
  }

  /** With one task there is nothing to shuffle, so the operators stay in one chain. */
  static <T> KeyedStream<T, Long> keyed(DataStream<T> stream, KeySelector<T, Long> key) {
    return DataStreamUtils.reinterpretAsKeyedStream(stream, key, Types.LONG);
  }

  private static void run(Function<DataStream<Event>, DataStream<Result>> job, int count)
      throws Exception {
    var environment = StreamExecutionEnvironment.createLocalEnvironment(1, new Configuration());
    environment.setMaxParallelism(keyGroups);
    environment.getConfig().enableObjectReuse();
    job.apply(environment.addSource(new Source(count))).addSink(new Sink());
    results = 0;
    checksum = 0;
    environment.execute();
  }

  private static final class Source implements SourceFunction<Event> {
    private final int count;

    Source(int count) {
      this.count = count;
    }

    @Override
    public void run(SourceContext<Event> context) {
      Event event = new Event();
      ThreadMXBean threads = ManagementFactory.getThreadMXBean();
      long cpuStart = threads.getCurrentThreadCpuTime();
      long wallStart = System.nanoTime();
      synchronized (context.getCheckpointLock()) {
        for (int row = 0; row < count; row++) {
          rows.read(row, event);
          long time = countsMicros ? event.micros : event.micros / 1000;
          if (row % ROWS_PER_WATERMARK == 0) {
            context.emitWatermark(new Watermark(time - 1));
          }
          context.collectWithTimestamp(event, time);
        }
        context.emitWatermark(Watermark.MAX_WATERMARK);
      }
      wallSeconds = (System.nanoTime() - wallStart) / 1e9;
      cpuSeconds = (threads.getCurrentThreadCpuTime() - cpuStart) / 1e9;
    }

    @Override
    public void cancel() {}
  }

  private static final class Sink implements SinkFunction<Result> {
    @Override
    public void invoke(Result result, Context context) {
      results++;
      checksum += (result.key % 7 + 1) * result.measure * result.measure;
    }
  }
}
