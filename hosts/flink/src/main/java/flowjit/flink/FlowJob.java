package flowjit.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/** The job jar's program: runs a .flow file on files or topics. docs/flink.md is its manual. */
public final class FlowJob {
  private static final OutputTag<Row> UNREADABLE =
      new OutputTag<>("unreadable", Column.rowType(PartOutputs.REJECTS.columns()));

  private final JobArguments arguments;
  private final StreamExecutionEnvironment job;
  private final ParsedQuery query;
  private final Map<String, String> outputs;
  private final List<JobInput> inputs = new ArrayList<>();
  private final List<TextInput> texts = new ArrayList<>();
  private final JobPlan plan;
  private final Set<Part> timedInSource = new HashSet<>();
  private final List<DataStream<Row>> unreadable = new ArrayList<>();

  public static void main(String[] words) throws Exception {
    JobArguments arguments = new JobArguments(words);
    StreamExecutionEnvironment job = StreamExecutionEnvironment.getExecutionEnvironment();
    job.getConfig().enableObjectReuse();
    new FlowJob(arguments, job).build();
    job.execute(arguments.name());
  }

  private FlowJob(JobArguments arguments, StreamExecutionEnvironment job) throws IOException {
    this.arguments = arguments;
    this.job = job;
    query = arguments.query();
    outputs = arguments.outputs();
    for (List<String> addresses : query.forEachInput(arguments.inputs())) {
      JobInput input = inputAt(addresses);
      texts.add(input.infer(query, inputs.size(), arguments.reading()));
      inputs.add(input);
    }
    List<List<InputField>> fields =
        texts.stream().map(text -> InputField.ofColumns(text.columns())).toList();
    plan = JobPlan.of(query, fields, List.copyOf(outputs.keySet()), false);
  }

  private JobInput inputAt(List<String> addresses) throws IOException {
    if (addresses.stream().noneMatch(address -> address.startsWith(Topic.SCHEME))) {
      return InputFiles.of(addresses);
    }
    if (addresses.size() > 1) {
      throw new FlowException(
          "a topic must be an input of its own; name each with --input, and use `union`");
    }
    return InputTopic.of(addresses.get(0), arguments.kafkaSettings());
  }

  private void build() {
    List<DataStream<Row>> streams = new ArrayList<>();
    for (int index = 0; index < inputs.size(); index++) {
      streams.add(read(index));
    }
    Topology topology = new Topology(plan, streams, "flowjit", timedInSource::contains);
    outputs.forEach(
        (name, address) -> {
          DataStream<Row> rows = topology.result(name);
          if (name.equals(FlowQuery.REJECTS)) {
            rows = unreadable.stream().reduce(rows, (all, more) -> all.union(more));
          }
          String title = ("output " + name).strip();
          Topology.keepOrder(
              rows, rows.sinkTo(sinkAt(address, name)).name(title).uid(title).getTransformation());
        });
  }

  private DataStream<Row> read(int index) {
    Set<Integer> used = new HashSet<>();
    WatermarkStrategy<Row> marks = WatermarkStrategy.noWatermarks();
    for (int at = 0; at < plan.parts().size(); at++) {
      Part part = plan.parts().get(at);
      Part.Input first = part.inputs().get(0);
      if (!first.isUsers() || first.index() != index) {
        continue;
      }
      used.addAll(first.fields());
      if (part.time() != null && inputs.get(index).hasPartitions()) {
        marks = new SplitWatermarks(plan.request(), at, plan.fieldsOf(first), part.time());
        timedInSource.add(part);
      }
    }
    String title = ("input " + query.inputs().get(index)).strip();
    DataStream<Row> all = inputs.get(index).read(job, texts.get(index).using(used), marks, title);
    SingleOutputStreamOperator<Row> good =
        all.process(new Sieve(outputs.containsKey(FlowQuery.REJECTS)), all.getType())
            .name("readable rows")
            .uid(title + " sieve");
    Topology.keepOrder(all, good.getTransformation());
    unreadable.add(good.getSideOutput(UNREADABLE));
    return good;
  }

  private Sink<Row> sinkAt(String address, String output) {
    TextOutput text = arguments.writing(query, plan.columnsOf(output));
    boolean hasCheckpoints = job.getCheckpointConfig().isCheckpointingEnabled();
    if (address.startsWith(Topic.SCHEME)) {
      String transactions = hasCheckpoints ? "flowjit-" + arguments.name() + output : null;
      return JobOutputs.topic(address, text, arguments.kafkaSettings(), transactions);
    }
    if (!hasCheckpoints && !inputs.stream().allMatch(JobInput::ends)) {
      throw new FlowException(
          "Flink finishes the files in "
              + address
              + " at a checkpoint or at the end of input, and this job has neither\n"
              + "hint: give flink run -Dexecution.checkpointing.interval=10s");
    }
    return JobOutputs.folder(address, text);
  }

  private static final class Sieve extends ProcessFunction<Row, Row> {
    private static final long serialVersionUID = 1;

    private final boolean keepsRejects;

    Sieve(boolean keepsRejects) {
      this.keepsRejects = keepsRejects;
    }

    @Override
    public void processElement(Row row, Context context, Collector<Row> out) {
      if (!TextInput.isBad(row)) {
        out.collect(row);
      } else if (keepsRejects) {
        context.output(UNREADABLE, TextInput.rejectOf(row));
      } else {
        throw new FlowException(
            TextInput.rejectOf(row).getField(0) + "\nhint: --rejects sets such rows aside");
      }
    }
  }
}
