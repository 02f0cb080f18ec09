package flowjit.flink;

import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.WithBoundedness;
import org.apache.flink.types.Row;

/** Flink's batch mode sorts rows by key and then by timestamp, so a key's rows lose their order. */
final class BatchMode {
  private BatchMode() {}

  /** By the job so far. An operator checks again as it starts. */
  static void refuse(List<DataStream<Row>> inputs) {
    StreamExecutionEnvironment job = inputs.get(0).getExecutionEnvironment();
    RuntimeExecutionMode mode = job.getConfiguration().get(ExecutionOptions.RUNTIME_MODE);
    if (mode == RuntimeExecutionMode.STREAMING) {
      return;
    }
    boolean ends =
        Stream.concat(
                job.getTransformations().stream(),
                inputs.stream().map(DataStream::getTransformation))
            .flatMap(step -> step.getTransitivePredecessors().stream())
            .noneMatch(
                step ->
                    step instanceof WithBoundedness source
                        && source.getBoundedness() != Boundedness.BOUNDED);
    if (mode == RuntimeExecutionMode.BATCH || ends) {
      throw refusal();
    }
  }

  static FlowException refusal() {
    return new FlowException(
        "a query cannot run in Flink's batch mode, which reorders each key's rows\n"
            + "hint: set execution.runtime-mode=STREAMING; the job still ends with its input");
  }
}
