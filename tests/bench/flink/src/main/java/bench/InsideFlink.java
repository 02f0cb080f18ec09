package bench;

import flowjit.flink.FlowQuery;
import java.time.Duration;
import java.util.function.Function;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.types.Row;

/** One job on a keyed stream of Rows, with Flink's window operator or with flowjit's. */
final class InsideFlink {
  private static final int TIME = 0;
  private static final int KEY = 1;
  private static final int VALUE = 2;

  static DataStream<Result> countOrTimeout(DataStream<Event> events) {
    return rowsOf(events)
        .window(TumblingEventTimeWindows.of(Duration.ofMillis(CountOrTimeout.DAY)))
        .trigger(new CountOrTimeout.CountTrigger())
        .aggregate(new Sum(), new Fold.Label());
  }

  static DataStream<Result> hop(DataStream<Event> events) {
    return rowsOf(events)
        .window(SlidingEventTimeWindows.of(Duration.ofMinutes(1), Duration.ofSeconds(1)))
        .aggregate(new Sum(), new Fold.Label());
  }

  static Function<DataStream<Event>, DataStream<Result>> flowjit(String window) {
    String query = "time ts | key by key | " + window + " total = sum(value) | select key, total";
    return events ->
        FlowQuery.of(query)
            .useInputKeys()
            .apply(rowsOf(events))
            .map(row -> new Result((Long) row.getField(0), (Double) row.getField(1), 0, 0));
  }

  private static KeyedStream<Row, Long> rowsOf(DataStream<Event> events) {
    String[] names = {"ts", "key", "value"};
    var type = Types.ROW_NAMED(names, Types.LONG, Types.LONG, Types.DOUBLE);
    return Main.keyed(events.map(new ToRow(), type), row -> (Long) row.getField(KEY));
  }

  private static final class ToRow implements MapFunction<Event, Row> {
    private final Row row = new Row(3);

    @Override
    public Row map(Event event) {
      row.setField(TIME, event.micros);
      row.setField(KEY, event.key);
      row.setField(VALUE, event.amount());
      return row;
    }
  }

  private static final class Sum implements AggregateFunction<Row, Result, Result> {
    @Override
    public Result createAccumulator() {
      return new Result();
    }

    @Override
    public Result add(Row row, Result sofar) {
      sofar.measure += (Double) row.getField(VALUE);
      return sofar;
    }

    @Override
    public Result getResult(Result sofar) {
      return sofar;
    }

    @Override
    public Result merge(Result a, Result b) {
      a.measure += b.measure;
      return a;
    }
  }
}
