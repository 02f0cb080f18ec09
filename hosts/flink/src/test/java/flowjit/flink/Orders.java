package flowjit.flink;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.source.legacy.RichParallelSourceFunction;
import org.apache.flink.types.Row;

/**
 * Seeded rows, up to two seconds out of order, in four splits that can be replayed and moved. Each
 * shop is in one split, and each city in all. The source waits before the row numbered `gate`.
 */
@SuppressWarnings("deprecation")
final class Orders extends RichParallelSourceFunction<Row> implements CheckpointedFunction {
  static final int COUNT = 40_000;
  static volatile int gate = COUNT;

  private static final long serialVersionUID = 1;
  private static final int SPLITS = 4;
  private static final List<Row> ROWS = generate();
  private static final AtomicIntegerArray REACHED = new AtomicIntegerArray(SPLITS);

  private transient ListState<Integer> saved;
  private transient PriorityQueue<Integer> nextRows; // One for each of this task's splits.
  private volatile boolean isCancelled;

  private static List<Row> generate() {
    Random random = new Random(7);
    Instant start = Instant.parse("2024-03-04T23:55:00Z");
    List<Row> rows = new ArrayList<>();
    for (int index = 0; index < COUNT; index++) {
      rows.add(
          Row.of(
              start.plusNanos(1000 * (index * 15_001L - random.nextInt(2_000_000))),
              "shop 店 " + (random.nextInt(15) * SPLITS + index % SPLITS),
              random.nextInt(20) == 0 ? null : random.nextInt(9),
              random.nextInt(20) == 0 ? null : BigDecimal.valueOf(random.nextInt(100_000), 2),
              (long) index));
    }
    return rows;
  }

  static DataStream<Row> in(StreamExecutionEnvironment job) {
    String[] names = {"ts", "shop", "city", "amount", "id"};
    var type =
        Types.ROW_NAMED(names, Types.INSTANT, Types.STRING, Types.INT, Types.BIG_DEC, Types.LONG);
    return job.addSource(new Orders(), type).uid("orders");
  }

  static void holdAt(int row) {
    IntStream.range(0, SPLITS).forEach(split -> REACHED.set(split, 0));
    gate = row;
  }

  static boolean areAtGate() {
    return IntStream.range(0, SPLITS).allMatch(split -> REACHED.get(split) >= gate);
  }

  /** What the command gives for the query on these rows, sorted. */
  static List<String> fromCommand(String query, Path folder) throws Exception {
    Path file = folder.resolve("orders.csv");
    Files.write(file, ROWS.stream().map(Collected::lineOf).toList());
    return fromCommandOn(query, file);
  }

  /** The lines of its results on a file without a header, sorted. */
  static List<String> fromCommandOn(String query, Path file) throws Exception {
    String command = System.getProperty("flowjit.build") + "/bin/flowjit";
    Process run =
        new ProcessBuilder(command, "run", "-e", query, file.toString(), "--no-header")
            .redirectErrorStream(true)
            .start();
    String printed = new String(run.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    if (run.waitFor() != 0) {
      throw new IOException(printed);
    }
    return printed.lines().skip(1).sorted().toList();
  }

  @Override
  public void initializeState(FunctionInitializationContext context) throws Exception {
    saved =
        context.getOperatorStateStore().getListState(new ListStateDescriptor<>("next", Types.INT));
    nextRows = new PriorityQueue<>(Comparator.naturalOrder());
    saved.get().forEach(nextRows::add);
    var task = getRuntimeContext().getTaskInfo();
    for (int split = 0; split < SPLITS && !context.isRestored(); split++) {
      if (split % task.getNumberOfParallelSubtasks() == task.getIndexOfThisSubtask()) {
        nextRows.add(split);
      }
    }
  }

  @Override
  public void snapshotState(FunctionSnapshotContext context) throws Exception {
    saved.update(List.copyOf(nextRows));
  }

  @Override
  public void run(SourceContext<Row> context) throws InterruptedException {
    while (!isCancelled && !nextRows.isEmpty() && nextRows.peek() < COUNT) {
      if (nextRows.peek() >= gate) {
        nextRows.forEach(row -> REACHED.set(row % SPLITS, row));
        Thread.sleep(5);
        continue;
      }
      synchronized (context.getCheckpointLock()) {
        int row = nextRows.remove();
        context.collect(ROWS.get(row));
        nextRows.add(row + SPLITS);
      }
    }
  }

  @Override
  public void cancel() {
    isCancelled = true;
  }
}
