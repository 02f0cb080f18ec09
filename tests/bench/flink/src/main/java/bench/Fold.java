package bench;

import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** Folds a window's events into one Result, in place. */
abstract class Fold implements AggregateFunction<Event, Result, Result> {
  @Override
  public Result createAccumulator() {
    return new Result(0, 0, 0, -1);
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

  /** Adds the key and the window to a Result. */
  static final class Label implements WindowFunction<Result, Result, Long, TimeWindow> {
    @Override
    public void apply(Long key, TimeWindow window, Iterable<Result> one, Collector<Result> out) {
      Result result = one.iterator().next();
      result.key = key;
      result.end = window.getEnd();
      out.collect(result);
    }
  }
}
