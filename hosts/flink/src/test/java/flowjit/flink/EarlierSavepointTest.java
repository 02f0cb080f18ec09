package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertIterableEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The committed savepoint of every release still opens, and gives the undisturbed rows. They depend
 * on these queries and on the rows of Orders, so change neither.
 */
final class EarlierSavepointTest {
  private static final int STOP = 1700;
  private static final String HEAD =
      "input orders(ts: time, shop: string, city: int, amount: decimal(2), id: int)\n"
          + "from orders | time ts lag 2s | where id % 13 == 0 | ";
  private static final Map<String, String> QUERIES =
      new TreeMap<>(
          Map.of(
              "tumble",
              "key by city | window tumble 10s count(), sum(amount), count_distinct(shop)",
              "hop",
              "key by city | window hop 20s slide 5s sum(amount), max(id)",
              "session",
              "key by city | window session 4s count(), min(amount)",
              "rolling",
              "key by city | rolling 10s total = sum(amount) | select id, total",
              "count",
              "key by shop | window count 3 timeout 1m count(), sum(amount)",
              "two keys",
              "key by shop, city | window tumble 10s total = sum(amount)"
                  + " | key by city | window tumble 1m max(total) | top 2 by max_total desc",
              "no key",
              "window hop 1m slide 10s count(), sum(amount)",
              "pushed filter",
              "select id, city, amount | sort by id | where amount > 900 | select id, city",
              "asof",
              "select ts, city, offer = amount | into offers\n"
                  + "from orders | time ts lag 2s | where id % 17 == 0"
                  + " | left join offers on city == offers.city asof | select id, offer",
              "join",
              "select city, rare = id | into rares\n"
                  + "from orders | time ts lag 2s | where id % 17 == 0"
                  + " | left join rares on city == rares.city within -3s .. 3s | select id, rare"));

  @RegisterExtension static final Cluster cluster = new Cluster();

  private static StreamExecutionEnvironment job(int parallelism, Configuration settings) {
    StreamExecutionEnvironment job = Cluster.job(parallelism, settings).setMaxParallelism(4);
    DataStream<Row> orders = Orders.in(job);
    QUERIES.forEach(
        (name, text) -> Collected.from(FlowQuery.of(HEAD + text).name(name).apply(orders), name));
    return job;
  }

  @ParameterizedTest
  @CsvSource({"0.1.0, 2", "0.1.0, 3"})
  void itResumes(String release, int parallelism, @TempDir Path folder) throws Exception {
    String savepoint = getClass().getResource("/savepoints/" + release).toString();
    Orders.holdAt(Orders.COUNT);
    cluster.run(
        job(parallelism, new Configuration().set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint)));
    for (String name : QUERIES.keySet()) {
      List<String> expected = Orders.fromCommand(HEAD + QUERIES.get(name), folder);
      assertTrue(expected.size() >= 10, name);
      assertIterableEquals(expected, Collected.lines(name), name);
    }
  }

  /** The other queries' state is left behind. */
  private static void resumeOne(String name, FlowQuery query) throws Exception {
    String savepoint = EarlierSavepointTest.class.getResource("/savepoints/0.1.0").toString();
    var settings =
        new Configuration()
            .set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint)
            .set(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE, true);
    StreamExecutionEnvironment job = Cluster.job(2, settings).setMaxParallelism(4);
    Collected.from(query.name(name).apply(Orders.in(job)), name);
    Orders.holdAt(Orders.COUNT);
    cluster.run(job);
  }

  @Test
  void itUpgrades(@TempDir Path folder) throws Exception {
    String query = HEAD + "where id < 30000 | let spare = 1 | " + QUERIES.get("two keys");
    String said =
        ExceptionUtils.stringifyException(
            assertThrows(Exception.class, () -> resumeOne("two keys", FlowQuery.of(query))));
    assertTrue(said.contains("FlowQuery.upgrade() would work for this operator"), said);
    resumeOne("two keys", FlowQuery.of(query).upgrade());
    assertIterableEquals(Orders.fromCommand(query, folder), Collected.lines("two keys"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"distinct id | ", "into a\nfrom a | union a | "})
  void butNotIfItsPartsHaveOtherNumbers(String stages) {
    FlowQuery query = FlowQuery.of(HEAD + stages + QUERIES.get("tumble")).upgrade();
    String said =
        ExceptionUtils.stringifyException(
            assertThrows(Exception.class, () -> resumeOne("tumble", query)));
    assertTrue(said.contains("resume it with the query that it was taken with"), said);
  }

  /** With -Dflowjit.savepoints=FOLDER, takes a new release's savepoint, as one file. */
  @Test
  @EnabledIfSystemProperty(named = "flowjit.savepoints", matches = ".+")
  void take() throws Exception {
    var inOneFile =
        new Configuration()
            .set(CheckpointingOptions.FS_SMALL_FILE_THRESHOLD, MemorySize.ofMebiBytes(1));
    Orders.holdAt(STOP);
    JobID job = cluster.start(job(2, inOneFile));
    cluster.awaitRunning(job);
    Cluster.until("the source stops", Orders::areAtGate);
    String target = Path.of(System.getProperty("flowjit.savepoints")).toUri().toString();
    cluster.flink.stopWithSavepoint(job, target, false, SavepointFormatType.CANONICAL).get();
  }
}
