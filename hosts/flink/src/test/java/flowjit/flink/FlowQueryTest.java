package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkGeneratorSupplier;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

final class FlowQueryTest {
  private static final Instant NOON = Instant.parse("2024-03-04T12:00:00Z");
  private static final TypeInformation<Row> SALE =
      Types.ROW_NAMED(new String[] {"ts", "shop", "n"}, Types.INSTANT, Types.STRING, Types.LONG);

  @RegisterExtension static final Cluster cluster = new Cluster();
  private final StreamExecutionEnvironment job = Cluster.job(2);

  @AfterEach
  void nativeMemoryIsFreed() throws Exception {
    Cluster.until("all parts are closed", () -> Handle.OPEN.get() == 0);
    Metrics.SEEN.clear();
  }

  private static Row sale(int minute, String shop, long n) {
    return Row.of(NOON.plusSeconds(60L * minute), shop, n);
  }

  private DataStream<Row> sales(Row... rows) {
    return job.fromData(List.of(rows), SALE);
  }

  /** With a watermark after each row, so that which ones are late does not depend on timing. */
  private DataStream<Row> punctuated(Row... rows) {
    return sales(rows).assignTimestampsAndWatermarks(new AfterEachRow());
  }

  private List<String> linesOf(DataStream<Row> rows) throws Exception {
    Collected.from(rows, "main");
    cluster.run(job);
    return Collected.lines("main");
  }

  private void expectFailure(DataStream<Row> rows, String message) {
    String said =
        ExceptionUtils.stringifyException(assertThrows(Exception.class, () -> linesOf(rows)));
    assertTrue(said.contains(message), said);
  }

  @Test
  void theResultsTypeComesFromTheQuery() throws Exception {
    DataStream<Row> orders = sales(sale(1, "a", 2), sale(2, "b", 5), sale(3, "a", 4));
    DataStream<Row> totals =
        FlowQuery.of("time ts | key by shop | window tumble 1h total = sum(n), mean = avg(n)")
            .apply(orders);
    String[] names = {"shop", "window_start", "window_end", "total", "mean"};
    assertEquals(
        Types.ROW_NAMED(
            names, Types.STRING, Types.INSTANT, Types.INSTANT, Types.LONG, Types.DOUBLE),
        totals.getType());
    String hour = "2024-03-04T12:00:00Z,2024-03-04T13:00:00Z";
    assertEquals(List.of("a," + hour + ",6,3.0", "b," + hour + ",5,5.0"), linesOf(totals));
  }

  @Test
  void everyTypeCrossesAShuffle() throws Exception {
    var type =
        Types.ROW_NAMED(
            new String[] {"ok", "small", "price", "local", "wait", "user", "other"},
            Types.BOOLEAN,
            Types.FLOAT,
            Types.BIG_DEC,
            Types.LOCAL_DATE_TIME,
            TypeInformation.of(Duration.class),
            Types.ROW_NAMED(new String[] {"name"}, Types.STRING),
            Types.PRIMITIVE_ARRAY(Types.INT));
    String vast = "-123456789012345678901234567890.12";
    Row full =
        Row.of(
            true,
            1.5f,
            new BigDecimal(vast),
            LocalDateTime.parse("2024-07-01T12:00:00.000001"),
            Duration.ofMillis(-1500),
            Row.of("\uD83D\uDE00\0"),
            new int[0]);
    String query =
        """
        zone "Europe/Berlin"
        input rows(price: decimal(2))
        select ok, small, price, local, wait, user.name
        key by ok, price, name
        rolling all n = count()""";
    assertEquals(
        List.of(
            ",,,,,,1",
            "true,1.5," + vast + ",2024-07-01T10:00:00.000001Z,PT-1.5S,\uD83D\uDE00\0,1"),
        linesOf(FlowQuery.of(query).apply(job.fromData(List.of(full, new Row(7)), type))));
  }

  @Test
  void lateRowsAreASideOutput() throws Exception {
    String query = "time ts | key by shop | window tumble 10m late into late sum(n) | select sum_n";
    Map<String, DataStream<Row>> outputs =
        FlowQuery.of(query)
            .useInputWatermarks()
            .apply(
                Map.of("", punctuated(sale(1, "a", 1), sale(11, "a", 2), sale(2, "a", 4))),
                FlowQuery.MAIN,
                "late");
    Collected.from(outputs.get("late"), "late");
    assertEquals(List.of("1", "2"), linesOf(outputs.get(FlowQuery.MAIN)));
    assertEquals(List.of("2024-03-04T12:02:00Z,a,4"), Collected.lines("late"));
    assertEquals(1, Metrics.total("divertedLateRows"));
  }

  @Test
  void lateRowsAreDroppedAndCountedWithALag() throws Exception {
    var query = FlowQuery.of("time ts lag 0s | window tumble 10m sum(n) | select sum_n");
    var rows = punctuated(sale(1, "a", 1), sale(11, "a", 2), sale(2, "a", 4));
    assertEquals(List.of("1", "2"), linesOf(query.useInputWatermarks().apply(rows)));
    assertEquals(1, Metrics.total("droppedLateRows"));
  }

  @Test
  void otherwiseALateRowFailsTheJob() {
    var query = FlowQuery.of("time ts | key by shop | window tumble 10m sum(n)");
    var rows = punctuated(sale(11, "a", 2), sale(2, "a", 4));
    expectFailure(query.useInputWatermarks().apply(rows), "the row is late");
  }

  @Test
  void orIsRejectedWithTheBadRows() throws Exception {
    Map<String, DataStream<Row>> outputs =
        FlowQuery.of("time ts | key by shop | window tumble 10m sum(n)")
            .useInputWatermarks()
            .apply(
                Map.of("", punctuated(sale(11, "a", 2), sale(2, "a", 4))),
                FlowQuery.MAIN,
                FlowQuery.REJECTS);
    List<String> rejected = linesOf(outputs.get(FlowQuery.REJECTS));
    assertEquals(1, rejected.size());
    assertTrue(rejected.get(0).contains("the row is late"), rejected.get(0));
  }

  @Test
  void aBadRowFailsTheJob() {
    var rows = sales(sale(1, "a", Long.MAX_VALUE));
    expectFailure(FlowQuery.of("select m = n + 1").apply(rows), "row (n=9223372036854775807): ");
  }

  @Test
  void badRowsCanBeAnOutput() throws Exception {
    var outputs =
        FlowQuery.of("select m = n + 1")
            .apply(
                Map.of("", sales(sale(1, "a", Long.MAX_VALUE), sale(2, "a", 1))),
                FlowQuery.MAIN,
                FlowQuery.REJECTS);
    Collected.from(outputs.get(FlowQuery.REJECTS), "rejects");
    assertEquals(List.of("2"), linesOf(outputs.get(FlowQuery.MAIN)));
    assertTrue(Collected.lines("rejects").get(0).contains("overflow"));
    assertEquals(1, Metrics.total("rejectedRows"));
  }

  @Test
  void aKeyedInputIsNotShuffledAgain() throws Exception {
    var keyed =
        punctuated(sale(1, "a", 1), sale(2, "b", 2), sale(3, "a", 4))
            .keyBy(row -> row.<String>getFieldAs(1), Types.STRING);
    var query = FlowQuery.of("time ts | key by shop | window tumble 1h sum(n) | select sum_n");
    DataStream<Row> sums = query.useInputKeys().apply(keyed);
    assertEquals(List.of(keyed.getTransformation()), sums.getTransformation().getInputs());
    assertEquals(List.of("2", "5"), linesOf(sums));
  }

  @Test
  void importsAndParamsTravelWithTheJob(@TempDir Path folder) throws Exception {
    Path library = Files.writeString(folder.resolve("lib.flow"), "fn twice(x: int) = 2 * x");
    String text = "import \"lib.flow\"\nparam more: int = 0\nselect m = twice(n) + more";
    var query = FlowQuery.read(Files.writeString(folder.resolve("main.flow"), text));
    DataStream<Row> rows = query.param("more", "1").apply(sales(sale(1, "a", 3)));
    Files.delete(library);
    assertEquals(List.of("7"), linesOf(rows));
  }

  @Test
  void resultsComeWhileTheInputIsQuiet() throws Exception {
    Orders.holdAt(8);
    DataStream<Row> orders = Orders.in(job);
    String idle = "time ts lag 2s idle 100ms | key by shop | window session 1s count()";
    Collected.from(FlowQuery.of("select id").name("plain").apply(orders), "plain");
    Collected.from(FlowQuery.of(idle).name("idle").apply(orders), "idle");
    Collected.from(FlowQuery.of("window tumble 100ms count()").name("now").apply(orders), "now");
    Collected.from(FlowQuery.of("key by id | window global count()").apply(orders), "held");
    JobID id = cluster.start(job);
    Cluster.until("rows pass", () -> Collected.lines("plain").size() == 8);
    Cluster.until("sessions end", () -> !Collected.lines("idle").isEmpty());
    Cluster.until("the clock closes a window", () -> !Collected.lines("now").isEmpty());
    Cluster.until("the keys are counted", () -> Metrics.total("stateKeys") >= 8);
    assertTrue(Metrics.total("stateBytes") > 0);
    cluster.flink.cancelJob(id).get();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "select shopp; <query>:1:8: error: there is no column `shopp`",
        "select shopp; did you mean `shop`?",
        "window tumble; <query>:1:",
        "time ts | window tumble 1m fill 1h count(); `fill` cannot run inside Flink",
        "time ts | window tumble 1m count() | time window_end; time cannot start afresh",
        "table t(n: int) from s | join t on n == t.n; a table cannot be used inside Flink",
        "input a(n: int) input b(n: int) from a | union b; name the input; it reads a, b",
        "input a(ts: bool) select ts; column ts is declared as bool, but the stream has time",
        "select n | into other; the query has no main output",
        "time n into t from t join t on shop == t.shop and t.n < n - 5 asof; the unit of a time",
        "precision ns select ts; cannot count in nanoseconds",
      })
  void aQueryThatCannotRunIsRefusedAsTheJobIsBuilt(String query, String message) {
    DataStream<Row> rows = sales(sale(1, "a", 1));
    String said =
        assertThrows(FlowException.class, () -> FlowQuery.of(query).apply(rows)).getMessage();
    assertTrue(said.contains(message), said);
  }

  @ParameterizedTest
  @EnumSource(names = {"BATCH", "AUTOMATIC"})
  void batchModeIsRefused(RuntimeExecutionMode mode) {
    FlowQuery query = FlowQuery.of("key by shop | window count 2 sum(n)");
    DataStream<Row> rows = sales(sale(1, "a", 1));
    DataStream<Row> beforeTheModeIsSet = query.apply(rows);
    job.setRuntimeMode(mode);
    var refusal = assertThrows(FlowException.class, () -> query.name("after").apply(rows));
    assertTrue(refusal.getMessage().contains("execution.runtime-mode=STREAMING"));
    expectFailure(beforeTheModeIsSet, "execution.runtime-mode=STREAMING");
  }

  @Test
  void automaticModeRunsAnEndlessSource() throws Exception {
    Orders.holdAt(Orders.COUNT);
    job.setRuntimeMode(RuntimeExecutionMode.AUTOMATIC);
    FlowQuery query = FlowQuery.of("window global count()");
    assertEquals(List.of("" + Orders.COUNT), linesOf(query.apply(Orders.in(job))));
  }

  @Test
  void finerDigitsAreABadRow() throws Exception {
    DataStream<Row> rows = sales(Row.of(NOON.plusNanos(1901), "a", 1L));
    Map<String, DataStream<Row>> outputs =
        FlowQuery.of("select ts").apply(Map.of("", rows), FlowQuery.MAIN, FlowQuery.REJECTS);
    String rejected = linesOf(outputs.get(FlowQuery.REJECTS)).get(0);
    assertTrue(rejected.contains("finer than a microsecond"), rejected);
  }

  @Test
  void finerDigitsAreDroppedIfAsked() throws Exception {
    DataStream<Row> rows = sales(Row.of(NOON.plusNanos(1901), "a", 1L));
    FlowQuery query = FlowQuery.of("precision us select n = to_epoch(ts, 1us) % 1000");
    assertEquals(List.of("1"), linesOf(query.apply(rows)));
  }

  private static final class AfterEachRow implements WatermarkStrategy<Row> {
    private static final long serialVersionUID = 1;

    @Override
    public WatermarkGenerator<Row> createWatermarkGenerator(
        WatermarkGeneratorSupplier.Context context) {
      return new WatermarkGenerator<>() {
        @Override
        public void onEvent(Row row, long ignored, WatermarkOutput output) {
          output.emitWatermark(new Watermark(row.<Instant>getFieldAs(0).toEpochMilli() - 1));
        }

        @Override
        public void onPeriodicEmit(WatermarkOutput output) {}
      };
    }
  }
}
