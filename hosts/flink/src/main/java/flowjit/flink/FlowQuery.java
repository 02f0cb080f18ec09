package flowjit.flink;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.types.Row;

/**
 * Runs a Flow query on streams of rows. docs/flink.md is its manual.
 *
 * <pre>{@code
 * DataStream<Row> totals =
 *     FlowQuery.of("time ts | key by shop | window tumble 1h sum(amount)").apply(orders);
 * }</pre>
 */
public final class FlowQuery {
  /** The name of the main output, and of an only input. */
  public static final String MAIN = "";

  /** An output of the bad rows, with `reason` and `row`. Without it, one fails the job. */
  public static final String REJECTS = "#rejects";

  private final String fileName;
  private final byte[] text;
  private final Map<String, String> params = new LinkedHashMap<>();
  private final List<Integer> discard = new ArrayList<>();
  private String name = "flowjit";
  private boolean inputWatermarks;
  private boolean inputKeys;
  private boolean upgrades;

  private FlowQuery(String fileName, byte[] text) {
    this.fileName = fileName;
    this.text = text;
  }

  /** Its imports are found from the working directory. */
  public static FlowQuery of(String text) {
    return new FlowQuery("<query>", text.getBytes(StandardCharsets.UTF_8));
  }

  /** The file and its imports travel with the job, so only this machine needs them. */
  public static FlowQuery read(Path file) throws IOException {
    return new FlowQuery(file.toString(), Files.readAllBytes(file));
  }

  /** Sets a `param`, spelled as on the command line. */
  public FlowQuery param(String name, String value) {
    params.put(name, value);
    return this;
  }

  /** Names its operators, and its state in savepoints. Each query of a job needs its own name. */
  public FlowQuery name(String name) {
    this.name = name;
    return this;
  }

  /** Follows the inputs' own watermarks, in place of those that `time ... lag` would make. */
  public FlowQuery useInputWatermarks() {
    inputWatermarks = true;
    return this;
  }

  /**
   * Spares the first shuffle. The inputs must be KeyedStreams, in which rows with the same first
   * `key by` have the same key. It implies {@link #useInputWatermarks}.
   */
  public FlowQuery useInputKeys() {
    inputKeys = true;
    return useInputWatermarks();
  }

  /** Lets it go on from the savepoint of another query, and logs what it keeps, adds and drops. */
  public FlowQuery upgrade() {
    upgrades = true;
    return this;
  }

  /** Lets an {@link #upgrade} drop the state of these stages. A refusal gives their numbers. */
  public FlowQuery discard(int... stages) {
    Arrays.stream(stages).forEach(discard::add);
    return this;
  }

  /**
   * Gives the main output of a query with one input.
   *
   * @throws FlowException if the query is wrong, or cannot run inside Flink
   */
  public DataStream<Row> apply(DataStream<Row> input) {
    return apply(Map.of(MAIN, input), MAIN).get(MAIN);
  }

  /**
   * Gives each of the `outputs`: {@link #MAIN}, {@link #REJECTS}, or the name of an `into` or a
   * `late into`.
   *
   * @throws FlowException if the query is wrong, or cannot run inside Flink
   */
  public Map<String, DataStream<Row>> apply(
      Map<String, DataStream<Row>> inputs, String... outputs) {
    ParsedQuery query = parse();
    List<DataStream<Row>> streams = query.forEachInput(inputs);
    if (inputKeys && !streams.stream().allMatch(KeyedStream.class::isInstance)) {
      throw new FlowException("useInputKeys() needs KeyedStreams, as keyBy gives");
    }
    List<List<InputField>> fields =
        streams.stream().map(stream -> InputField.ofRows(stream.getType())).toList();
    var upgrade = new Upgrade(upgrades, discard, "FlowQuery.upgrade()", ".discard(STAGE)");
    JobPlan plan = JobPlan.of(query, fields, List.of(outputs), inputKeys, upgrade);
    Topology topology =
        new Topology(plan, streams, name, part -> inputWatermarks ? null : part.time());
    Map<String, DataStream<Row>> results = new LinkedHashMap<>();
    for (String output : outputs) {
      results.put(output, topology.result(output));
    }
    return results;
  }

  ParsedQuery parse() {
    return ParsedQuery.parse(fileName, text, params);
  }
}
