package flowjit.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.legacy.SinkFunction;
import org.apache.flink.types.Row;

/** A sink whose rows are its state, so that a recovery takes back what it must. */
@SuppressWarnings("deprecation")
final class Collected implements SinkFunction<Row>, CheckpointedFunction {
  private static final long serialVersionUID = 1;
  private static final Map<String, List<String>> LINES = new ConcurrentHashMap<>();

  private final String name;
  private transient ListState<String> saved;
  private transient List<String> lines;

  private Collected(String name) {
    this.name = name;
  }

  static void from(DataStream<Row> rows, String name) {
    LINES.remove(name);
    rows.addSink(new Collected(name)).uid("sink " + name).setParallelism(1);
  }

  /** Those so far, sorted. */
  static List<String> lines(String name) {
    List<String> lines = LINES.getOrDefault(name, List.of());
    synchronized (LINES) {
      return lines.stream().sorted().toList();
    }
  }

  static String lineOf(Row row) {
    return IntStream.range(0, row.getArity())
        .mapToObj(field -> Objects.toString(row.getField(field), ""))
        .collect(Collectors.joining(","));
  }

  @Override
  public void initializeState(FunctionInitializationContext context) throws Exception {
    saved =
        context
            .getOperatorStateStore()
            .getListState(new ListStateDescriptor<>("rows", Types.STRING));
    lines = new ArrayList<>();
    saved.get().forEach(lines::add);
    LINES.put(name, lines);
  }

  @Override
  public void snapshotState(FunctionSnapshotContext context) throws Exception {
    saved.update(lines);
  }

  @Override
  public void invoke(Row row, Context context) {
    synchronized (LINES) {
      lines.add(lineOf(row));
    }
  }
}
