package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.nfa.aftermatch.AfterMatchSkipStrategy;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * `match` takes the same rows as Flink's CEP library, on seeded patterns whose steps exclude each
 * other. FLOWJIT_SEED and FLOWJIT_CASES choose other ones.
 */
final class CepTest {
  private static final int ID = 0;
  private static final int MILLIS = 1;
  private static final int KEY = 2;
  private static final int KIND = 3;
  private static final int KINDS = 4;
  private static final int UNBOUNDED = Integer.MAX_VALUE;
  private static final TypeInformation<Row> ROW =
      Types.ROW(Types.LONG, Types.LONG, Types.LONG, Types.LONG);

  @TempDir static Path folder;
  @RegisterExtension static final Cluster cluster = new Cluster();

  /** The step at position i takes the rows of kind i. One that takes none is a `no`. */
  private record Step(int least, int most) {
    static final Step NO = new Step(0, 0);
  }

  private record Case(List<Step> steps, boolean isStrict, boolean overlaps, int within) {
    static Case pick(Random random) {
      boolean isStrict = random.nextInt(3) == 0;
      int size = 2 + random.nextInt(KINDS - 1);
      List<Step> steps = new ArrayList<>();
      for (int at = 0; at < size; at++) {
        Step before = at == 0 ? Step.NO : steps.get(at - 1);
        int least = 1 + random.nextInt(isStrict ? 2 : 3) / (at == 0 ? 1 : 2);
        boolean isAfterLoop = before.most == UNBOUNDED;
        if (!isStrict && before.least > 0 && !isAfterLoop && random.nextInt(3) == 0) {
          steps.add(Step.NO);
        } else if (at == size - 1 || random.nextBoolean()) {
          steps.add(new Step(least, least));
        } else if (!isStrict) {
          steps.add(new Step(least, UNBOUNDED));
        } else {
          int most = random.nextBoolean() ? UNBOUNDED : least + random.nextInt(3);
          steps.add(new Step(at > 0 && random.nextBoolean() ? 0 : least, most));
        }
      }
      boolean needsWithin = steps.get(size - 1).equals(Step.NO) || random.nextInt(4) != 0;
      return new Case(
          steps, isStrict, random.nextBoolean(), needsWithin ? 20 + random.nextInt(150) : 0);
    }

    String inFlow() {
      List<String> written = new ArrayList<>();
      for (Step step : steps) {
        String own = "s%1$d(kind == %1$d)".formatted(written.size());
        String most = step.most == UNBOUNDED ? "" : String.valueOf(step.most);
        written.add(step.equals(Step.NO) ? "no " + own : own + "{" + step.least + "," + most + "}");
      }
      return "input rows(id: int, ms: int, key: int, kind: int)\n"
          + "from rows | time from_epoch(ms, 1ms) | key by key expire 1d | match "
          + (isStrict ? "strict " : "")
          + String.join(" then ", written)
          + (within != 0 ? " within " + within + "ms" : "")
          + (overlaps ? " overlapping" : "")
          + " with ids = string_agg(id, \" \") | select ids";
    }

    Pattern<Row, Row> inFlink() {
      Pattern<Row, Row> pattern = null;
      for (int at = 0; at < steps.size(); at++) {
        pattern = isStrict ? withStrictStep(pattern, at) : withLooseStep(pattern, at);
      }
      // Flink's window leaves out its end.
      return within != 0 ? pattern.within(Duration.ofMillis(within + 1)) : pattern;
    }

    private Pattern<Row, Row> withStrictStep(Pattern<Row, Row> before, int at) {
      Step step = steps.get(at);
      Pattern<Row, Row> pattern = withRow(before, "s", at);
      int least = Math.max(step.least, 1);
      if (step.most > 1) {
        pattern =
            step.most == UNBOUNDED ? pattern.timesOrMore(least) : pattern.times(least, step.most);
        pattern = pattern.consecutive();
      }
      return step.least == 0 ? pattern.optional() : pattern;
    }

    /**
     * A Flink loop that may skip rows also tries each shorter and longer run, and applies a later
     * `no` from its first row on. So a step's last row stands by itself, and its loop takes every
     * row up to the next step's, of which `idsOf` keeps the step's own.
     */
    private Pattern<Row, Row> withLooseStep(Pattern<Row, Row> before, int at) {
      Step step = steps.get(at);
      if (step.equals(Step.NO)) {
        return before.notFollowedBy("no" + at).where(isOfKind(at));
      }
      Pattern<Row, Row> pattern = before;
      if (step.least > 1) {
        pattern = withRow(pattern, "first", at).times(step.least - 1);
      }
      pattern = withRow(pattern, "last", at);
      if (step.most != UNBOUNDED) {
        return pattern;
      }
      long next = at + 1;
      return pattern
          .next("more" + at)
          .where(SimpleCondition.of(row -> !row.getField(KIND).equals(next)))
          .oneOrMore()
          .consecutive()
          .optional();
    }

    private Pattern<Row, Row> withRow(Pattern<Row, Row> before, String name, int at) {
      var skip =
          overlaps ? AfterMatchSkipStrategy.noSkip() : AfterMatchSkipStrategy.skipPastLastEvent();
      Pattern<Row, Row> pattern =
          before == null
              ? Pattern.begin(name + at, skip)
              : isStrict || before.getName().startsWith("more")
                  ? before.next(name + at)
                  : before.followedBy(name + at);
      return pattern.where(isOfKind(at));
    }
  }

  private static SimpleCondition<Row> isOfKind(long kind) {
    return SimpleCondition.of(row -> row.getField(KIND).equals(kind));
  }

  /** Kinds mostly come in their order, or else strict patterns would seldom match. */
  private static List<Row> rows(Random random) {
    List<Row> rows = new ArrayList<>();
    long[] kinds = new long[3];
    long millis = 0;
    for (long id = 0; id < 600; id++) {
      int key = random.nextInt(kinds.length);
      int roll = random.nextInt(10);
      kinds[key] = roll < 4 ? kinds[key] : roll < 8 ? (kinds[key] + 1) % KINDS : random.nextInt(5);
      millis += 1 + random.nextInt(5);
      rows.add(Row.of(id, millis, (long) key, kinds[key]));
    }
    // At its end Flink lets every deadline pass, and Flow only those that time has reached.
    rows.add(Row.of(-1L, millis + 1000, -1L, -1L));
    return rows;
  }

  private static Row idsOf(Map<String, List<Row>> match) {
    return Row.of(
        match.keySet().stream()
            .flatMap(
                step ->
                    match.get(step).stream().filter(row -> step.endsWith("" + row.getField(KIND))))
            .map(row -> (Long) row.getField(ID))
            .sorted()
            .map(String::valueOf)
            .collect(Collectors.joining(" ")));
  }

  private static int setting(String name, int usual) {
    return Integer.parseInt(System.getenv().getOrDefault(name, String.valueOf(usual)));
  }

  @Test
  void matchesAreFlinks() throws Exception {
    Random random = new Random(setting("FLOWJIT_SEED", 1));
    List<Row> rows = rows(random);
    Path file =
        Files.write(folder.resolve("rows.csv"), rows.stream().map(Collected::lineOf).toList());
    StreamExecutionEnvironment job = Cluster.job(1);
    DataStream<Row> keyed =
        job.fromData(rows, ROW)
            .assignTimestampsAndWatermarks(
                WatermarkStrategy.<Row>forMonotonousTimestamps()
                    .withTimestampAssigner((row, old) -> (Long) row.getField(MILLIS)))
            .keyBy(row -> (Long) row.getField(KEY), Types.LONG);
    List<Case> cases = new ArrayList<>();
    while (cases.size() < setting("FLOWJIT_CASES", 40)) {
      Case each = Case.pick(random);
      Collected.from(
          CEP.pattern(keyed, each.inFlink()).select(CepTest::idsOf, Types.ROW(Types.STRING)),
          "pattern " + cases.size());
      cases.add(each);
    }
    cluster.run(job);

    int fruitful = 0;
    List<String> differences = new ArrayList<>();
    for (int index = 0; index < cases.size(); index++) {
      String query = cases.get(index).inFlow();
      List<String> flinks = Collected.lines("pattern " + index);
      List<String> ours = Orders.fromCommandOn(query, file);
      if (!ours.equals(flinks)) {
        differences.add(
            "%s%nonly Flink: %s%nonly Flow: %s%n"
                .formatted(query, without(flinks, ours), without(ours, flinks)));
      }
      fruitful += flinks.isEmpty() ? 0 : 1;
    }
    assertEquals("", String.join("", differences));
    assertTrue(fruitful > cases.size() * 3 / 4);
  }

  private static List<String> without(List<String> all, List<String> others) {
    return all.stream().filter(line -> !others.contains(line)).limit(4).toList();
  }
}
