package bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.util.Collector;

/** The queries of examples/nexmark. Every window aggregates as rows come, and holds none. */
final class Nexmark {
  private static final Duration TEN_SECONDS = Duration.ofSeconds(10);
  private static final Duration SLIDE = Duration.ofSeconds(2);
  private static final TypeInformation<Result> RESULT = Types.POJO(Result.class);

  static DataStream<Result> q5(DataStream<Event> bids) {
    DataStream<Result> counts =
        Main.keyed(bids, bid -> bid.key)
            .window(SlidingEventTimeWindows.of(TEN_SECONDS, SLIDE))
            .aggregate(new Count(), new Fold.Label());
    return greatest(counts, SLIDE);
  }

  static DataStream<Result> q7(DataStream<Event> bids) {
    return greatest(bids.map(bid -> new Result(bid.key, bid.value, 0, bid.other)), TEN_SECONDS);
  }

  static DataStream<Result> q8(DataStream<Event> peopleAndAuctions) {
    return Main.keyed(peopleAndAuctions, event -> event.key)
        .window(TumblingEventTimeWindows.of(TEN_SECONDS))
        .aggregate(new NameAndAuctions(), new Fold.Label())
        .filter(seller -> seller.other >= 0 && seller.measure > 0);
  }

  static DataStream<Result> q11(DataStream<Event> bids) {
    // Flink merges sessions that only touch, so the same sessions need a gap one tick shorter.
    return Main.keyed(bids, bid -> bid.other)
        .window(EventTimeSessionWindows.withGap(TEN_SECONDS.minusMillis(1)))
        .aggregate(new Count(), new Fold.Label());
  }

  private static DataStream<Result> greatest(DataStream<Result> results, Duration period) {
    return Main.keyed(results, result -> 0L)
        .window(TumblingEventTimeWindows.of(period))
        .aggregate(new Greatest(), Types.LIST(RESULT), Types.LIST(RESULT))
        .flatMap((List<Result> ties, Collector<Result> out) -> ties.forEach(out::collect), RESULT);
  }

  private static final class Count extends Fold {
    @Override
    public Result add(Event event, Result sofar) {
      sofar.measure++;
      return sofar;
    }
  }

  private static final class NameAndAuctions extends Fold {
    @Override
    public Result add(Event event, Result sofar) {
      if (event.value >= 0) {
        sofar.other = event.value;
      } else {
        sofar.measure++;
      }
      return sofar;
    }
  }

  private static final class Greatest
      implements AggregateFunction<Result, List<Result>, List<Result>> {
    @Override
    public List<Result> createAccumulator() {
      return new ArrayList<>();
    }

    @Override
    public List<Result> add(Result result, List<Result> ties) {
      if (!ties.isEmpty() && result.measure > ties.get(0).measure) {
        ties.clear();
      }
      if (ties.isEmpty() || result.measure == ties.get(0).measure) {
        ties.add(result);
      }
      return ties;
    }

    @Override
    public List<Result> getResult(List<Result> ties) {
      return ties;
    }

    @Override
    public List<Result> merge(List<Result> a, List<Result> b) {
      b.forEach(result -> add(result, a));
      return a;
    }
  }
}
