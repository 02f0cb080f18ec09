package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** A savepoint goes on under a changed query, or is refused with a remedy that works. */
final class UpgradeTest {
  private static final String HEAD = "time ts | key by shop | ";
  private static final String HOURLY = "window tumble 1h total = sum(n)";
  private static final String TOTALS = " | select shop, total";
  private static final List<Row> BEFORE = List.of(Sales.of(1, "a", 1), Sales.of(2, "b", 2));
  private static final List<Row> AFTER = List.of(Sales.of(3, "a", 10), Sales.of(4, "b", 20));
  private static final Logger LOG =
      Logger.getLogger("org.apache.flink.streaming.api.operators.AbstractStreamOperator");
  private static final List<String> REPORTS = new CopyOnWriteArrayList<>();

  @TempDir static Path folder;
  @RegisterExtension static final Cluster cluster = new Cluster();
  private static String hourly;

  private final Configuration settings = new Configuration();
  private boolean isKeyed;
  private String[] outputs = {FlowQuery.MAIN};

  @BeforeAll
  static void takeASavepoint() throws Exception {
    LOG.setFilter(
        entry -> entry.getMessage().startsWith("the upgrade") && REPORTS.add(entry.getMessage()));
    hourly = new UpgradeTest().save(FlowQuery.of(HEAD + HOURLY + TOTALS), null, BEFORE);
  }

  @BeforeEach
  void forgetReports() {
    REPORTS.clear();
  }

  private JobID start(FlowQuery query, String savepoint, List<Row> rows, boolean ends)
      throws Exception {
    if (savepoint != null) {
      settings.set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint);
    }
    StreamExecutionEnvironment job = Cluster.job(2, settings).setMaxParallelism(4);
    DataStream<Row> sales = Sales.in(job, rows, ends);
    Map<String, DataStream<Row>> inputs =
        Map.of(FlowQuery.MAIN, isKeyed ? sales.keyBy(row -> "" + row.getField(1)) : sales);
    query.apply(inputs, outputs).forEach((name, results) -> Collected.from(results, "out" + name));
    return cluster.start(job);
  }

  private String save(FlowQuery query, String savepoint, List<Row> rows) throws Exception {
    JobID job = start(query, savepoint, rows, false);
    cluster.awaitRunning(job);
    Cluster.until("the rows are sent", Sales::areSent);
    String target = folder.toUri().toString();
    return cluster.flink.stopWithSavepoint(job, target, false, SavepointFormatType.CANONICAL).get();
  }

  private List<String> finish(FlowQuery query, String savepoint, List<Row> rows) throws Exception {
    cluster.await(start(query, savepoint, rows, true));
    return Collected.lines("out");
  }

  private void expectFailure(FlowQuery query, String savepoint, List<Row> rows, String... texts) {
    expectFailure(() -> finish(query, savepoint, rows), texts);
  }

  private static void expectFailure(Executable run, String... texts) {
    String said = ExceptionUtils.stringifyException(assertThrows(Exception.class, run));
    for (String text : texts) {
      assertTrue(said.contains(text), said);
    }
  }

  @Test
  void editsThatRenumberStagesAndPartsKeepAllState() throws Exception {
    String query =
        """
        input sales(ts: time)
        from sales | time ts | where n < 0 | into refunds
        from sales | time ts lag 1m | union refunds | where n != 20 | key by shop
        | window tumble 1h total = sum(n), most = max(n) | select shop, total, most""";
    expectFailure(FlowQuery.of(query), hourly, AFTER, "hint: FlowQuery.upgrade() would work,");
    assertEquals(List.of("a,11,", "b,2,"), finish(FlowQuery.of(query).upgrade(), hourly, AFTER));
    assertEquals(1, REPORTS.size(), REPORTS.toString());
    assertTrue(REPORTS.get(0).contains("keeps stage 2, `window tumble 1h by shop`"), "" + REPORTS);
    assertTrue(REPORTS.get(0).contains("adds `max(n)`, which is null"), "" + REPORTS);
  }

  @Test
  void anAddedOperatorStartsEmpty() throws Exception {
    var query = FlowQuery.of("time ts | distinct n | key by shop | " + HOURLY + TOTALS).upgrade();
    var rows = List.of(Sales.of(3, "a", 1), Sales.of(4, "a", 1));
    assertEquals(List.of("a,2", "b,2"), finish(query, hourly, rows));
    assertTrue(REPORTS.toString().contains("adds `distinct by n`, which starts"), "" + REPORTS);
  }

  @Test
  void aChangedStageIsDiscardedOnlyIfAskedAndOnlyOnce() throws Exception {
    String query = HEAD + HOURLY.replace("1h", "2h") + TOTALS;
    expectFailure(
        FlowQuery.of(query),
        hourly,
        AFTER,
        "FlowQuery.upgrade() alone would not work: stage 2, `window tumble 1h by shop`, is now",
        "add .discard(2)");
    expectFailure(FlowQuery.of(query).upgrade().discard(7), hourly, AFTER, "has no stage 7");
    FlowQuery discarding = FlowQuery.of(query).upgrade().discard(2);
    assertEquals(
        List.of("a,20", "b,40"), finish(discarding, save(discarding, hourly, AFTER), AFTER));
  }

  @Test
  void flinksLeaveToSkipAnOperatorDropsNothingByItself() throws Exception {
    settings.set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true);
    settings.set(
        PipelineOptions.OPERATOR_CHAINING_CHAIN_OPERATORS_WITH_DIFFERENT_MAX_PARALLELISM, false);
    FlowQuery query = FlowQuery.of("time ts | " + HOURLY + " | select total").upgrade();
    expectFailure(query, hourly, AFTER, "is now `window tumble 1h`", "add .discard(2)");
    assertEquals(List.of("30"), finish(query.discard(2), hourly, AFTER));
    assertTrue(REPORTS.toString().contains("drops stage 2"), "" + REPORTS);
  }

  @Test
  void anOperatorMayLoseItsLastStage() throws Exception {
    isKeyed = true;
    String savepoint = save(FlowQuery.of(HEAD + HOURLY).useInputKeys(), null, BEFORE);
    FlowQuery query = FlowQuery.of("time ts | select n").useInputKeys().upgrade();
    expectFailure(query, savepoint, AFTER, "is gone", "add .discard(2)");
    assertEquals(List.of("10", "20"), finish(query.discard(2), savepoint, AFTER));
  }

  @Test
  void aStageThatWouldChangeOperatorsIsRefused() {
    String query = HEAD + "distinct shop | distinct n | key by shop | " + HOURLY + TOTALS;
    expectFailure(
        FlowQuery.of(query).upgrade(), hourly, AFTER, "operator `by shop 1` to `by shop 2`");
  }

  @Test
  void aStageThatCouldBeEitherOfTwoIsRefused() {
    String branch = "from sales | " + HEAD + HOURLY + TOTALS;
    String query = "input sales(ts: time)\n" + branch + " | into more\n" + branch + " | union more";
    expectFailure(FlowQuery.of(query).upgrade(), hourly, AFTER, "in more than one way");
  }

  @Test
  void rowsThatTheUpgradeSetsFreeReachTheOutput() throws Exception {
    String head = "input sales(ts: time)\nfrom sales | time ts | select shop, m = n | into other\n";
    String join = "left join other on shop == other.shop within 0s .. 1d | ";
    String tail = "key by shop | " + HOURLY + TOTALS;
    var rows = List.of(Sales.of(1, "a", 1), Sales.of(90, "b", 2));
    FlowQuery joining = FlowQuery.of(head + "from sales | time ts | " + join + tail);
    String savepoint = save(joining, null, rows);
    assertEquals(List.of(), Collected.lines("out"));
    save(FlowQuery.of("time ts | " + tail).upgrade().discard(4), savepoint, List.of());
    assertEquals(List.of("a,1"), Collected.lines("out"));
  }

  @Test
  void theHintForALateRowWorks() throws Exception {
    String query = HEAD + HOURLY + TOTALS;
    var rows = List.of(Sales.of(70, "a", 100), Sales.of(5, "a", 10));
    expectFailure(
        FlowQuery.of(query).useInputWatermarks(),
        hourly,
        rows,
        "`late into NAME`",
        "then go on with FlowQuery.upgrade()");
    outputs = new String[] {FlowQuery.MAIN, "slow"};
    FlowQuery diverting = FlowQuery.of(query.replace("1h", "1h late into slow"));
    assertEquals(
        List.of("a,1", "a,100", "b,2"),
        finish(diverting.useInputWatermarks().upgrade(), hourly, rows));
    assertEquals(List.of(Collected.lineOf(rows.get(1))), Collected.lines("outslow"));
  }

  @Test
  void soDoesItsLag() throws Exception {
    var query = FlowQuery.of("time ts lag 2h | key by shop | " + HOURLY + TOTALS).upgrade();
    var rows = List.of(Sales.of(70, "a", 100), Sales.of(5, "a", 10));
    assertEquals(List.of("a,100", "a,11", "b,2"), finish(query, hourly, rows));
  }

  @Test
  void aValueThatNeedsAWiderTypeGetsItByAnUpgrade() throws Exception {
    String query = "input rows(price: int) | " + HEAD + "window tumble 1h total = sum(price)";
    String savepoint = save(FlowQuery.of(query + TOTALS), null, BEFORE);
    var rows = List.of(Sales.of(3, "a", 2.5));
    expectFailure(
        FlowQuery.of(query + TOTALS),
        savepoint,
        rows,
        "`input rows(price: float)` would accept it",
        "declare a wider one; then go on with FlowQuery.upgrade()");
    FlowQuery wider = FlowQuery.of(query.replace("int", "float") + TOTALS).upgrade();
    assertEquals(List.of("a,3.5", "b,2.0"), finish(wider, savepoint, rows));
  }

  /** The job jar names its operators as FlowQuery does, so only the source and sink are others. */
  private List<String> runJar(String query, String savepoint, String... options) throws Exception {
    Path place = Files.createTempDirectory(folder, "jar");
    Path text = Files.writeString(place.resolve("q.flow"), query);
    Path rows =
        Files.writeString(place.resolve("in.csv"), "ts,shop,price\n2024-03-04T12:03:00Z,a,2.5\n");
    Path out = place.resolve("out");
    List<String> words = new ArrayList<>(List.of("" + text, "" + rows, "--output", "" + out));
    words.addAll(List.of(options));
    settings.set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint);
    settings.set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true);
    StreamExecutionEnvironment job = Cluster.job(1, settings).setMaxParallelism(4);
    new FlowJob(new JobArguments(words.toArray(String[]::new)), job).build();
    cluster.run(job);
    List<String> lines = new ArrayList<>();
    try (var files = Files.walk(out)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        lines.addAll(Files.readString(file).lines().skip(1).toList());
      }
    }
    return lines.stream().sorted().toList();
  }

  @Test
  void soDoesOneInTheJobJar() throws Exception {
    String query =
        "input rows(price: int) | " + HEAD + "window tumble 1h total = sum(price)" + TOTALS;
    String savepoint = save(FlowQuery.of(query), null, BEFORE);
    expectFailure(() -> runJar(query, savepoint), "needs a wider type", "add --upgrade");
    String wider = query.replace("int", "float");
    assertEquals(List.of("a,3.5", "b,2.0"), runJar(wider, savepoint, "--upgrade"));
    String longer = wider.replace("1h", "2h");
    expectFailure(() -> runJar(longer, savepoint), "--upgrade alone", "add --discard 2");
    expectFailure(() -> runJar(longer, savepoint, "--discard", "2"), "hint: add --upgrade");
    assertEquals(List.of("a,2.5"), runJar(longer, savepoint, "--upgrade", "--discard", "2"));
  }

  @Test
  void aKeyMayWidenOnlyIfItsGroupsStay() throws Exception {
    String query =
        "input rows(n: int) | time ts | key by n | window tumble 1h c = count() | select c";
    String savepoint = save(FlowQuery.of(query), null, BEFORE);
    FlowQuery real = FlowQuery.of(query.replace("int", "float")).upgrade();
    expectFailure(real, savepoint, BEFORE, "`n: float` Flink puts its rows in other key groups");
    FlowQuery whole = FlowQuery.of(query.replace("int", "decimal(0)")).upgrade();
    assertEquals(List.of("2", "2"), finish(whole, savepoint, BEFORE));
  }
}
