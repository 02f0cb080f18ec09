package bench;

import java.time.Duration;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.triggers.Trigger;
import org.apache.flink.streaming.api.windowing.triggers.TriggerResult;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** Each key's sum at every 1,000th row, and at midnight. */
final class CountOrTimeout {
  private static final long COUNT = 1000;
  static final long DAY = Duration.ofDays(1).toMillis();

  static DataStream<Result> withTrigger(DataStream<Event> events) {
    return Main.keyed(events, event -> event.key)
        .window(TumblingEventTimeWindows.of(Duration.ofMillis(DAY)))
        .trigger(new CountTrigger())
        .aggregate(new Sum(), new Fold.Label());
  }

  /** Faster, but it is right only for rows in time order. */
  static DataStream<Result> withProcessFunction(DataStream<Event> events) {
    return Main.keyed(events, event -> event.key).process(new Batcher());
  }

  private static final class Sum extends Fold {
    @Override
    public Result add(Event event, Result sofar) {
      sofar.measure += event.amount();
      return sofar;
    }
  }

  /** It sets no timer: the window's own, for cleaning up, is at the same time. */
  static final class CountTrigger extends Trigger<Object, TimeWindow> {
    private final ValueStateDescriptor<Long> seen = new ValueStateDescriptor<>("seen", Types.LONG);

    @Override
    public TriggerResult onElement(Object row, long time, TimeWindow window, TriggerContext context)
        throws Exception {
      ValueState<Long> state = context.getPartitionedState(seen);
      Long before = state.value();
      long count = before == null ? 1 : before + 1;
      state.update(count % COUNT);
      return count == COUNT ? TriggerResult.FIRE_AND_PURGE : TriggerResult.CONTINUE;
    }

    @Override
    public TriggerResult onEventTime(long time, TimeWindow window, TriggerContext context) {
      return TriggerResult.FIRE_AND_PURGE;
    }

    @Override
    public TriggerResult onProcessingTime(long time, TimeWindow window, TriggerContext context) {
      return TriggerResult.CONTINUE;
    }

    @Override
    public void clear(TimeWindow window, TriggerContext context) {
      context.getPartitionedState(seen).clear();
    }
  }

  private static final class Batcher extends KeyedProcessFunction<Long, Event, Result> {
    // `other` counts the rows. Heap state may be changed in place.
    private transient ValueState<Result> state;

    @Override
    public void open(OpenContext context) {
      state = getRuntimeContext().getState(new ValueStateDescriptor<>("batch", Result.class));
    }

    @Override
    public void processElement(Event event, Context context, Collector<Result> out)
        throws Exception {
      long time = context.timestamp();
      Result batch = state.value();
      if (batch == null || time >= batch.end) {
        fire(batch, out);
        batch = new Result(event.key, 0, time - Math.floorMod(time, DAY) + DAY, 0);
        state.update(batch);
        context.timerService().registerEventTimeTimer(batch.end - 1);
      }
      batch.measure += event.amount();
      if (++batch.other == COUNT) {
        fire(batch, out);
      }
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Result> out) throws Exception {
      if (state.value().end == time + 1) {
        fire(state.value(), out);
        state.clear();
      }
    }

    private static void fire(Result batch, Collector<Result> out) {
      if (batch != null && batch.other > 0) {
        out.collect(batch);
        batch.measure = 0;
        batch.other = 0;
      }
    }
  }
}
