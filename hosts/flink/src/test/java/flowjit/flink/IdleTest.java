package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** `idle` closes windows by the wall clock, in a job of the user's own. */
@SuppressWarnings("deprecation")
final class IdleTest {
  private static final Instant NOON = Instant.parse("2024-03-04T12:00:00Z");
  private static final Instant END = Instant.MAX;
  private static final Map<String, Queue<Instant>> WAITING = new ConcurrentHashMap<>();
  private static final String COUNT = " | window tumble 1h n = count() | select n";
  private static final String UNION =
      """
      input a(ts: time)
      input b(ts: time)
      from a | time ts lag 0s idle 200ms | into first
      from b | time ts lag 0s idle 200ms | union first"""
          + COUNT;

  @RegisterExtension static final Cluster cluster = new Cluster();

  @BeforeEach
  void forgetRows() {
    WAITING.clear();
  }

  private static Queue<Instant> task(String source, int index) {
    return WAITING.computeIfAbsent(source + index, name -> new ConcurrentLinkedQueue<>());
  }

  private static DataStream<Row> source(StreamExecutionEnvironment job, String name) {
    var type = Types.ROW_NAMED(new String[] {"ts"}, Types.INSTANT);
    return job.addSource(new Fed(name), type).uid(name);
  }

  private static Instant justBefore(int hour) {
    return NOON.plusSeconds(3600L * hour).minusMillis(100);
  }

  private static void awaitCounts(String... counts) throws Exception {
    Cluster.until("windows close", () -> Collected.lines("main").size() >= counts.length);
    assertEquals(List.of(counts), Collected.lines("main"));
  }

  private static JobID startCount(int parallelism, String idle, Configuration settings)
      throws Exception {
    StreamExecutionEnvironment job = Cluster.job(parallelism, settings);
    FlowQuery query = FlowQuery.of("time ts lag 0s idle " + idle + COUNT);
    Collected.from(query.apply(source(job, "a")), "main");
    return cluster.start(job);
  }

  private static JobID startUnion() throws Exception {
    StreamExecutionEnvironment job = Cluster.job(2);
    var inputs = Map.of("a", source(job, "a"), "b", source(job, "b"));
    Collected.from(FlowQuery.of(UNION).apply(inputs, FlowQuery.MAIN).get(FlowQuery.MAIN), "main");
    return cluster.start(job);
  }

  @Test
  void afterARestoreWithNoNewRow(@TempDir Path folder) throws Exception {
    JobID first = startCount(2, "3s", new Configuration());
    cluster.awaitRunning(first);
    task("a", 1).add(justBefore(1));
    Cluster.until("the row is read", task("a", 1)::isEmpty);
    String target = folder.toUri().toString();
    String savepoint =
        cluster.flink.stopWithSavepoint(first, target, false, SavepointFormatType.CANONICAL).get();
    var restoring = new Configuration().set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint);
    JobID second = startCount(3, "3s", restoring);
    awaitCounts("1");
    cluster.cancel(second);
  }

  @Test
  void anOldInputHoldsNoOtherBackWhenAllAreIdle() throws Exception {
    JobID id = startUnion();
    task("a", 0).add(justBefore(-10_000));
    awaitCounts("1");
    task("b", 1).add(justBefore(1));
    awaitCounts("1", "1");
    cluster.cancel(id);
  }

  @Test
  void timeGoesOnAfterTheOtherInputHasEnded() throws Exception {
    task("a", 0).add(END);
    task("a", 1).add(END);
    expectTimeToGoOn("b", startUnion());
  }

  @Test
  void timeGoesOnAfterAnotherTaskHasEnded() throws Exception {
    task("a", 1).add(END);
    expectTimeToGoOn("a", startCount(2, "200ms", new Configuration()));
  }

  private static void expectTimeToGoOn(String source, JobID job) throws Exception {
    task(source, 0).add(justBefore(1));
    awaitCounts("1");
    task(source, 0).add(justBefore(2));
    awaitCounts("1", "1");
    cluster.cancel(job);
  }

  /** Each task emits the times that it is given, until END. */
  private static final class Fed extends RichParallelSourceFunction<Row> {
    private static final long serialVersionUID = 1;

    private final String name;
    private volatile boolean isCancelled;

    Fed(String name) {
      this.name = name;
    }

    @Override
    public void run(SourceContext<Row> context) throws InterruptedException {
      Queue<Instant> times = task(name, getRuntimeContext().getTaskInfo().getIndexOfThisSubtask());
      while (!isCancelled && !END.equals(times.peek())) {
        if (times.isEmpty()) {
          Thread.sleep(5);
        } else {
          synchronized (context.getCheckpointLock()) {
            context.collect(Row.of(times.remove()));
          }
        }
      }
    }

    @Override
    public void cancel() {
      isCancelled = true;
    }
  }
}
