package bench;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.PatternSelectFunction;
import org.apache.flink.cep.nfa.aftermatch.AfterMatchSkipStrategy;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.IterativeCondition;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.streaming.api.datastream.DataStream;

/** Patterns in Flink's CEP library. Its "milliseconds" count microseconds here. */
final class Patterns {
  private static final KeySelector<Event, Long> AUCTION_AND_BIDDER =
      bid -> bid.key << 32 | bid.other;

  static DataStream<Result> failures(DataStream<Event> events) {
    var pattern =
        Pattern.<Event>begin("failed", AfterMatchSkipStrategy.skipPastLastEvent())
            .where(SimpleCondition.of(event -> event.amount() < 30))
            .times(3)
            .followedBy("passed")
            .where(SimpleCondition.of(event -> event.amount() >= 30))
            .within(atMost(Duration.ofMinutes(5)));
    return find(
        events,
        event -> event.key,
        pattern,
        match -> result(match, "passed", first(match, "passed").amount()));
  }

  static DataStream<Result> fallThenRise(DataStream<Event> bids) {
    var pattern =
        Pattern.<Event>begin("a", AfterMatchSkipStrategy.skipToLast("up"))
            .next("down")
            .where(condition((bid, taken) -> bid.value < lastPrice(taken)))
            .oneOrMore()
            .consecutive()
            .next("up")
            .where(condition((bid, taken) -> bid.value > lastPrice(taken)));
    return find(
        bids, AUCTION_AND_BIDDER, pattern, match -> result(match, "a", match.get("down").size()));
  }

  static DataStream<Result> lowMean(DataStream<Event> bids, boolean overlaps) {
    var skip =
        overlaps ? AfterMatchSkipStrategy.noSkip() : AfterMatchSkipStrategy.skipPastLastEvent();
    var pattern =
        Pattern.<Event>begin("a", skip)
            .where(condition((bid, taken) -> meanWith(bid, taken) < 10_000))
            .oneOrMore()
            .consecutive()
            .next("b")
            .where(condition((bid, taken) -> meanWith(bid, taken) >= 10_000));
    return find(
        bids,
        AUCTION_AND_BIDDER,
        pattern,
        match -> {
          var prices = match.get("a").stream().mapToLong(bid -> bid.value);
          return result(match, "a", prices.average().orElseThrow());
        });
  }

  static DataStream<Result> drop(DataStream<Event> bids) {
    var pattern =
        Pattern.<Event>begin("a", AfterMatchSkipStrategy.skipPastLastEvent())
            .next("b")
            .where(condition((bid, taken) -> bid.value > firstPrice(taken) - 50))
            .oneOrMore()
            .consecutive()
            .optional()
            .next("c")
            .where(condition((bid, taken) -> bid.value < firstPrice(taken) - 50))
            .within(atMost(Duration.ofSeconds(5)));
    return find(
        bids,
        AUCTION_AND_BIDDER,
        pattern,
        match -> result(match, "a", first(match, "a").value - first(match, "c").value));
  }

  private interface Test extends java.io.Serializable {
    boolean holds(Event event, IterativeCondition.Context<Event> taken) throws Exception;
  }

  private static IterativeCondition<Event> condition(Test test) {
    return new IterativeCondition<>() {
      @Override
      public boolean filter(Event event, Context<Event> taken) throws Exception {
        return test.holds(event, taken);
      }
    };
  }

  private static long firstPrice(IterativeCondition.Context<Event> taken) throws Exception {
    return taken.getEventsForPattern("a").iterator().next().value;
  }

  private static long lastPrice(IterativeCondition.Context<Event> taken) throws Exception {
    long price = firstPrice(taken);
    for (Event bid : taken.getEventsForPattern("down")) {
      price = bid.value;
    }
    return price;
  }

  private static double meanWith(Event bid, IterativeCondition.Context<Event> taken)
      throws Exception {
    long total = bid.value;
    long count = 1;
    for (Event each : taken.getEventsForPattern("a")) {
      total += each.value;
      count++;
    }
    return (double) total / count;
  }

  /** Flink's window leaves out its end. */
  private static Duration atMost(Duration span) {
    return span.multipliedBy(1000).plusMillis(1);
  }

  private static Event first(Map<String, List<Event>> match, String step) {
    return match.get(step).get(0);
  }

  private static Result result(Map<String, List<Event>> match, String step, double measure) {
    return new Result(first(match, step).key, measure, 0, 0);
  }

  private static DataStream<Result> find(
      DataStream<Event> events,
      KeySelector<Event, Long> key,
      Pattern<Event, Event> pattern,
      PatternSelectFunction<Event, Result> select) {
    // The library keeps the objects that it is given.
    var copies = events.map(Event::copy, Types.POJO(Event.class));
    return CEP.pattern(Main.keyed(copies, key), pattern).select(select, Types.POJO(Result.class));
  }
}
