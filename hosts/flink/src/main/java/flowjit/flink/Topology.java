package flowjit.flink;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;
import org.apache.flink.streaming.api.transformations.SideOutputTransformation;
import org.apache.flink.types.Row;
import org.apache.flink.util.StringUtils;

/** Adds an operator to the job for each part of a plan. */
final class Topology {
  private final JobPlan plan;
  private final List<DataStream<Row>> inputs;
  private final List<SingleOutputStreamOperator<Row>> operators = new ArrayList<>();
  private final Map<String, DataStream<Row>> results = new LinkedHashMap<>();

  /** `ownTime` gives the stage from which a part makes watermarks, or null if it makes none. */
  Topology(
      JobPlan plan, List<DataStream<Row>> inputs, String name, Function<Part, TimeStage> ownTime) {
    BatchMode.refuse(inputs);
    this.plan = plan;
    this.inputs = inputs;
    for (Part part : plan.parts()) {
      // It has no outputs if it is an input that none of the wanted streams comes from.
      operators.add(part.outputs().isEmpty() ? null : add(part, name, ownTime.apply(part)));
    }
  }

  DataStream<Row> result(String name) {
    return results.get(name);
  }

  private SingleOutputStreamOperator<Row> add(Part part, String name, TimeStage ownTime) {
    String uid = name + ": " + part.operator();
    if (inputs.get(0).getExecutionEnvironment().getTransformations().stream()
        .anyMatch(earlier -> uid.equals(earlier.getUid()))) {
      throw new FlowException(
          "the job already has a query named " + name + "\nhint: give each its own, with name()");
    }
    var setup =
        new PartOperator.Setup(
            plan.request(),
            operators.size(),
            part,
            part.inputs().stream().map(plan::fieldsOf).toList(),
            ownTime);
    String title = name + ": " + part.title();
    TypeInformation<Row> type = Column.rowType(part.outputs().get(0).rowColumns());
    DataStream<Row> first = arriving(part, 0);
    SingleOutputStreamOperator<Row> operator =
        part.inputs().size() == 1
            ? first.transform(title, type, new PartOperator.OneInput(setup))
            : first
                .connect(arriving(part, 1))
                .transform(title, type, new PartOperator.TwoInputs(setup));
    // Savepoints of 0.1.0 have the part's number for a uid. Flink reads by both, and saves by ours.
    byte[] numbered = StreamGraphHasherV2.generateUserSpecifiedHash(name + "-" + operators.size());
    operator.uid(uid).setUidHash(StringUtils.byteToHexString(numbered));
    if (part.placement() == Part.Placement.SINGLE) {
      operator.forceNonParallel();
    } else if (part.placement() == Part.Placement.LOCAL) {
      keepOrder(first, operator.getTransformation());
    }

    for (int index = 0; index < part.outputs().size(); index++) {
      Part.Output output = part.outputs().get(index);
      if (output.isResult()) {
        results.put(output.name(), outputOf(operator, part, index));
      }
    }
    DataStream<Row> rejects = outputOf(operator, part, part.outputs().size());
    results.merge(FlowQuery.REJECTS, rejects, (earlier, more) -> earlier.union(more));
    return operator;
  }

  /** At another parallelism Flink would deal the rows out, and their order would be lost. */
  static void keepOrder(DataStream<Row> rows, Transformation<?> reader) {
    Transformation<?> source = rows.getTransformation();
    while (source instanceof SideOutputTransformation) {
      source = source.getInputs().get(0);
    }
    reader.setParallelism(source.getParallelism(), source.isParallelismConfigured());
  }

  private DataStream<Row> arriving(Part part, int side) {
    Part.Input input = part.inputs().get(side);
    if (input.isUsers()) {
      return inputs.get(input.index());
    }
    DataStream<Row> rows =
        outputOf(operators.get(input.part()), plan.parts().get(input.part()), input.index());
    return part.placement() == Part.Placement.LOCAL
        ? rows
        : rows.keyBy(new KeyHash(input.keys()), Types.INT);
  }

  private static DataStream<Row> outputOf(
      SingleOutputStreamOperator<Row> operator, Part part, int index) {
    return index == 0 ? operator : operator.getSideOutput(PartOutputs.tag(part, index));
  }
}
