package flowjit.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.ReadableConfig;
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
  private final List<DataStream<Row>> rejects = new ArrayList<>();

  public static void main(String[] words) throws Exception {
    JobArguments arguments = new JobArguments(words);
    StreamExecutionEnvironment job = StreamExecutionEnvironment.getExecutionEnvironment();
    new FlowJob(arguments, job).build();
    job.execute(arguments.name());
  }

  FlowJob(JobArguments arguments, StreamExecutionEnvironment job) throws IOException {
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
    plan = JobPlan.of(query, fields, List.copyOf(outputs.keySet()), false, arguments.upgrade());
  }

  private JobInput inputAt(List<String> addresses) throws IOException {
    if (addresses.stream().noneMatch(address -> address.startsWith(Topic.SCHEME))) {
      return InputFiles.of(addresses);
    }
    if (addresses.size() > 1) {
      throw new FlowException(
          "a topic must be an input of its own; name each with --input, and use `union`");
    }
    return InputTopic.of(
        addresses.get(0),
        arguments.kafkaSettings(),
        job.getCheckpointConfig().isCheckpointingEnabled());
  }

  void build() {
    job.getConfig().enableObjectReuse();
    keepCheckpointOnFailure();
    List<DataStream<Row>> streams = new ArrayList<>();
    for (int index = 0; index < inputs.size(); index++) {
      streams.add(read(index));
    }
    Topology topology = new Topology(plan, streams, "flowjit", this::ownTime);
    // The rejects come last, since the other outputs add to them.
    outputs.forEach(
        (name, address) -> {
          DataStream<Row> rows = topology.result(name);
          if (name.equals(FlowQuery.REJECTS)) {
            rows = rejects.stream().reduce(rows, (all, more) -> all.union(more));
          }
          write(rows, name, address);
        });
  }

  // Flink's default deletes it, and a job that fails for good could then not go on once mended.
  private void keepCheckpointOnFailure() {
    ReadableConfig settings = job.getConfiguration();
    if (settings.getOptional(CheckpointingOptions.CHECKPOINTS_DIRECTORY).isPresent()
        && settings.getOptional(CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION).isEmpty()) {
      job.getCheckpointConfig()
          .setExternalizedCheckpointRetention(
              ExternalizedCheckpointRetention.DELETE_ON_CANCELLATION);
    }
  }

  /** A topic makes the watermarks of its first `time` stage. A slow file is not a quiet one. */
  private TimeStage ownTime(Part part) {
    if (part.time() == null) {
      return null;
    }
    if (inputs.get(plan.inputOf(part)) instanceof InputTopic input) {
      if (part.inputs().get(0).isUsers()) {
        return null;
      }
      if (part.time().hasIdle()) {
        throw input
            .topic()
            .refusal(
                "only the first `time` stage on a topic can tell `idle` from an outage\n"
                    + JobInput.Timing.ONE_STAGE);
      }
    }
    return part.time().withoutIdle();
  }

  private DataStream<Row> read(int index) {
    Set<Integer> used = new HashSet<>();
    RowTimes times = null;
    boolean hasLaterStage = false;
    for (int at = 0; at < plan.parts().size(); at++) {
      Part part = plan.parts().get(at);
      Part.Input first = part.inputs().get(0);
      if (plan.inputOf(part) != index) {
        continue;
      }
      if (!first.isUsers()) {
        hasLaterStage |= part.time() != null;
        continue;
      }
      used.addAll(first.fields());
      if (part.time() != null) {
        times = new RowTimes(plan.request(), at, plan.fieldsOf(first), part.time());
      }
    }
    boolean meetsOthers = plan.parts().stream().anyMatch(part -> part.inputs().size() > 1);
    var timing = new JobInput.Timing(times, hasLaterStage, meetsOthers);
    String title = ("input " + query.inputs().get(index)).strip();
    DataStream<Row> all = inputs.get(index).read(job, texts.get(index).using(used), timing, title);
    SingleOutputStreamOperator<Row> good =
        all.process(new Sieve(outputs.containsKey(FlowQuery.REJECTS)), all.getType())
            .name("readable rows")
            .uid(title + " sieve");
    Topology.keepOrder(all, good.getTransformation());
    rejects.add(good.getSideOutput(UNREADABLE));
    return good;
  }

  private void write(DataStream<Row> rows, String output, String address) {
    String title = ("output " + output).strip();
    TextOutput text = arguments.writing(query, plan.columnsOf(output));
    if (!address.startsWith(Topic.SCHEME)) {
      if (!job.getCheckpointConfig().isCheckpointingEnabled()
          && !inputs.stream().allMatch(JobInput::ends)) {
        throw new FlowException(
            "Flink finishes the files in "
                + address
                + " at a checkpoint or at the end of input, and this job has neither\n"
                + "hint: give flink run -Dexecution.checkpointing.interval=10s");
      }
      addSink(rows, OutputFolder.sink(address, text), title);
      return;
    }
    OutputTopic topic = OutputTopic.of(address, text, arguments.kafkaSettings());
    Sink<Row> sink = topic.sink(job.getCheckpointConfig(), "flowjit-" + arguments.name() + output);
    MessageMaker.Unfit unfit =
        output.equals(FlowQuery.REJECTS)
            ? MessageMaker.Unfit.SHORTEN
            : outputs.containsKey(FlowQuery.REJECTS)
                ? MessageMaker.Unfit.REJECT
                : MessageMaker.Unfit.FAIL;
    SingleOutputStreamOperator<Row> messages =
        rows.process(new MessageMaker(topic, unfit), MessageMaker.TYPE)
            .name("messages")
            .uid(title + " messages");
    Topology.keepOrder(rows, messages.getTransformation());
    rejects.add(messages.getSideOutput(MessageMaker.REFUSED));
    addSink(messages, sink, title);
  }

  private static void addSink(DataStream<Row> rows, Sink<Row> sink, String title) {
    Topology.keepOrder(rows, rows.sinkTo(sink).name(title).uid(title).getTransformation());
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
            TextInput.rejectOf(row).getField(0)
                + "\nhint: --rejects sets such rows aside\nhint: if a value needs a wider type,"
                + " declare that with `input`; to go on from a checkpoint, add --upgrade");
      }
    }
  }
}
