package bench;

import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** A large payment straight after a small one, within a minute. Rows must be in time order. */
final class SmallThenLarge extends KeyedProcessFunction<Long, Event, Result> {
  private static final long MINUTE = 60_000_000;

  private transient ValueState<Long> small; // Its time, which also gives the timer's.

  static DataStream<Result> of(DataStream<Event> events) {
    return Main.keyed(events, event -> event.key).process(new SmallThenLarge());
  }

  @Override
  public void open(OpenContext context) {
    small = getRuntimeContext().getState(new ValueStateDescriptor<>("small", Types.LONG));
  }

  @Override
  public void processElement(Event event, Context context, Collector<Result> out) throws Exception {
    Long before = small.value();
    if (before != null) {
      // Watermarks come only now and then, so the timer may be overdue.
      if (event.amount() > 90 && event.micros - before <= MINUTE) {
        out.collect(new Result(event.key, event.amount(), 0, before));
      }
      context.timerService().deleteEventTimeTimer((before + MINUTE) / 1000);
    }
    if (event.amount() < 10) {
      small.update(event.micros);
      context.timerService().registerEventTimeTimer((event.micros + MINUTE) / 1000);
    } else if (before != null) {
      small.clear();
    }
  }

  @Override
  public void onTimer(long time, OnTimerContext context, Collector<Result> out) {
    small.clear();
  }
}
