package flowjit.flink;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.types.Row;

/** Sends a few rows, each with its watermark, whatever a savepoint has seen. It may then wait. */
@SuppressWarnings("deprecation")
final class Sales implements SourceFunction<Row> {
  private static final long serialVersionUID = 1;
  private static volatile boolean areSent;

  private final ArrayList<Row> rows;
  private volatile boolean ends;

  private Sales(List<Row> rows, boolean ends) {
    this.rows = new ArrayList<>(rows);
    this.ends = ends;
  }

  /** `n` is the price without its fraction. */
  static Row of(int minute, String shop, double price) {
    Instant time = Instant.parse("2024-03-04T12:00:00Z").plusSeconds(60L * minute);
    return Row.of(time, shop, (long) price, price);
  }

  static DataStream<Row> in(StreamExecutionEnvironment job, List<Row> rows, boolean ends) {
    areSent = false;
    String[] names = {"ts", "shop", "n", "price"};
    var type = Types.ROW_NAMED(names, Types.INSTANT, Types.STRING, Types.LONG, Types.DOUBLE);
    return job.addSource(new Sales(rows, ends), type).uid("sales");
  }

  static boolean areSent() {
    return areSent;
  }

  @Override
  public void run(SourceContext<Row> context) throws InterruptedException {
    synchronized (context.getCheckpointLock()) {
      for (Row row : rows) {
        context.collect(row);
        context.emitWatermark(new Watermark(row.<Instant>getFieldAs(0).toEpochMilli() - 1));
      }
    }
    areSent = true;
    while (!ends) {
      Thread.sleep(5);
    }
  }

  @Override
  public void cancel() {
    ends = true;
  }
}
