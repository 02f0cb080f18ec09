package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertIterableEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Queries on a cluster give the command's rows, whatever happens to the job. */
final class SameRowsTest {
  private static final String HEAD =
      "input orders(ts: time, shop: string, city: int, amount: decimal(2), id: int)\n"
          + "from orders | time ts lag 2s | ";
  private static final Map<String, String> QUERIES =
      new TreeMap<>(
          Map.of(
              "tumble",
              "key by city | window tumble 10s count(), sum(amount), count_distinct(shop)",
              "hop",
              "where id % 3 != 0 | key by city | window hop 1m slide 10s sum(amount), max(id)",
              "session",
              "key by shop, city | window session 9s count(), min(amount)",
              "rolling",
              "key by shop | rolling 20s total = sum(amount) | select id, total",
              "count",
              "key by shop | window count 100 timeout 1d fire_and_purge count(), sum(amount)",
              "two keys",
              "key by shop, city | window tumble 10s total = sum(amount)"
                  + " | key by city | window tumble 1m max(total) | top 2 by max_total desc",
              "no key",
              "window tumble 1m count(), sum(amount)",
              "asof",
              "where id % 5 == 0 | select ts, shop, offer = amount | into offers\n"
                  + "from orders | time ts lag 2s | left join offers on shop == offers.shop"
                  + " and offers.ts < ts and offer > amount asof within 1m"
                  + " | select id, since = offers.ts",
              "join",
              "where id % 50 == 0 | select city, rare = id | into rares\n"
                  + "from orders | time ts lag 2s | where id % 7 == 0"
                  + " | left join rares on city == rares.city within -3s .. 3s | select id, rare"));

  static {
    QUERIES.put(
        "process",
        """
        key by shop | process {
          state recent: list(int); state cities: map(int, int); state beat: timer
          on element {
            append(recent, id); cities[city ?? -1] = id; beat = beat ?? now + 1s
            if length(recent) > 3 { remove(recent, 1) }
          }
          on beat {
            emit at = string(now), total = list_sum(recent), n = length(cities)
            beat = now + 700ms
          }
        } | where n < 5 or at > "2024-03-05T00:04:50"
        """);
    // Many keys, so that each key group's last row is well before the last of all.
    QUERIES.put(
        "match",
        "key by shop, city | match high(amount > 500)+ then no low(amount < 100) within 900ms"
            + " with last = high.id, n = count()");
    String offers =
        "where id % 5 == 0 | select ts, shop, offer = amount | into offers\n"
            + "from orders | time ts lag 2s | left join offers on shop == offers.shop";
    QUERIES.put("nearest", offers + " asof nearest strict within 5s | select id, at = offers.ts");
    QUERIES.put(
        "window join",
        offers + " within -9s .. 2s with n = count(), best = max(offer) | select id, n, best");
    QUERIES.put(
        "ahead",
        "key by shop expire 20s | rolling 8s centered total = sum(amount), later = next(ts)"
            + " | select id, total, later");
  }

  private static final Map<String, List<String>> EXPECTED = new HashMap<>();

  @TempDir static Path folder;
  @RegisterExtension static final Cluster cluster = new Cluster();

  @BeforeAll
  static void askTheCommand() throws Exception {
    for (String name : QUERIES.keySet()) {
      EXPECTED.put(name, Orders.fromCommand(HEAD + QUERIES.get(name), folder));
      assertTrue(EXPECTED.get(name).size() >= 10, name);
    }
  }

  @AfterEach
  void nativeMemoryIsFreed() throws Exception {
    Cluster.until("all parts are closed", () -> Handle.OPEN.get() == 0);
  }

  private static StreamExecutionEnvironment job(
      int parallelism, String savepoint, Map<String, String> queries) {
    Configuration settings =
        new Configuration()
            .set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, folder.toUri().toString())
            .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofDays(1))
            .set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay")
            .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, 2);
    if (savepoint != null) {
      settings.set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint);
    }
    StreamExecutionEnvironment job = Cluster.job(parallelism, settings);
    DataStream<Row> orders = Orders.in(job);
    queries.forEach(
        (name, text) -> Collected.from(FlowQuery.of(HEAD + text).name(name).apply(orders), name));
    return job;
  }

  private static JobID runUntil(int row, StreamExecutionEnvironment job) throws Exception {
    Orders.holdAt(row);
    JobID id = cluster.start(job);
    cluster.awaitRunning(id);
    Cluster.until("the source is at row " + row, Orders::areAtGate);
    return id;
  }

  private static String suspend(JobID job) throws Exception {
    String target = folder.toUri().toString();
    return cluster.flink.stopWithSavepoint(job, target, false, SavepointFormatType.CANONICAL).get();
  }

  private static void expectTheCommandsRows() {
    EXPECTED.forEach((name, lines) -> assertIterableEquals(lines, Collected.lines(name), name));
  }

  @Test
  void atParallelismFour() throws Exception {
    Orders.holdAt(Orders.COUNT);
    cluster.run(job(4, null, QUERIES));
    expectTheCommandsRows();
  }

  @Test
  void afterATaskManagerIsKilled() throws Exception {
    JobID job = runUntil(Orders.COUNT / 3, job(4, null, QUERIES));
    cluster.flink.triggerCheckpoint(job).get();
    int before = Collected.lines("tumble").size();
    Orders.holdAt(2 * Orders.COUNT / 3);
    Cluster.until("more windows fire", () -> Collected.lines("tumble").size() > before + 50);
    cluster.flink.terminateTaskManager(0).get();
    cluster.flink.startTaskManager();
    Orders.holdAt(Orders.COUNT);
    cluster.await(job);
    expectTheCommandsRows();
    var graph = cluster.flink.getExecutionGraph(job).get();
    assertEquals(
        1, graph.getCheckpointStatsSnapshot().getCounts().getNumberOfRestoredCheckpoints());
  }

  @Test
  void afterRescalingFromTwoToFourToOne() throws Exception {
    String first = suspend(runUntil(Orders.COUNT / 3, job(2, null, QUERIES)));
    assertFalse(Collected.lines("tumble").isEmpty());
    String second = suspend(runUntil(2 * Orders.COUNT / 3, job(4, first, QUERIES)));
    Orders.holdAt(Orders.COUNT);
    cluster.run(job(1, second, QUERIES));
    expectTheCommandsRows();
  }

  @Test
  void afterACheckpointOnRocksDbWithHeapTimers() throws Exception {
    Configuration rocks = new Configuration();
    rocks.setString("state.backend.type", "rocksdb");
    rocks.setString("state.backend.rocksdb.timer-service.factory", "HEAP");
    rocks.set(
        CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
        ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
    Map<String, String> query = Map.of("join", QUERIES.get("join"));
    StreamExecutionEnvironment first = job(2, null, query);
    first.configure(rocks);
    JobID id = runUntil(Orders.COUNT / 2, first);
    String checkpoint = cluster.flink.triggerCheckpoint(id).get();
    cluster.cancel(id);
    StreamExecutionEnvironment second = job(3, checkpoint, query);
    second.configure(rocks);
    Orders.holdAt(Orders.COUNT);
    cluster.run(second);
    assertIterableEquals(EXPECTED.get("join"), Collected.lines("join"));
  }

  @Test
  void aSavepointOfAnotherQueryIsRefused() throws Exception {
    String query = "key by shop | window count 100 count()";
    String savepoint = suspend(runUntil(1000, job(2, null, Map.of("count", query))));
    var changed = job(2, savepoint, Map.of("count", query.replace("100", "50")));
    Exception failure = assertThrows(Exception.class, () -> cluster.run(changed));
    String said = ExceptionUtils.stringifyException(failure);
    assertTrue(
        said.contains("`window count 100 count()` where there is now `window count 50"), said);
  }
}
