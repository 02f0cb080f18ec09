package flowjit.flink;

import java.util.List;
import org.slf4j.LoggerFactory;

/**
 * A query that is checked against its inputs and cut into parts.
 *
 * @param request from which each task works out the same plan; job_plan.cpp reads it
 * @param fields of each of the query's inputs
 */
record JobPlan(byte[] request, List<List<InputField>> fields, List<Part> parts) {
  static JobPlan of(
      ParsedQuery query,
      List<List<InputField>> fields,
      List<String> outputs,
      boolean keyedInputs,
      Upgrade upgrade) {
    List<String> streams =
        outputs.stream().filter(name -> !name.equals(FlowQuery.REJECTS)).toList();
    if (streams.isEmpty()) {
      throw new FlowException("name at least one of the query's streams as an output");
    }
    if (streams.contains(FlowQuery.MAIN) && !query.streams().contains(FlowQuery.MAIN)) {
      throw new FlowException(
          "the query has no main output; name one of " + String.join(", ", query.streams()));
    }
    Fields.Writer out = new Fields.Writer().bytes(query.packed()).flag(keyedInputs);
    out.flag(outputs.contains(FlowQuery.REJECTS));
    upgrade.write(out);
    out.list(streams.stream().distinct().sorted().toList(), out::text);
    for (List<InputField> input : fields) {
      out.list(
          input,
          field ->
              out.text(field.path()).type(field.type()).text(field.unusable()).type(field.sent()));
    }
    Fields.Reader in = new Fields.Reader(Native.plan(out.toBytes()));
    String warnings = in.text();
    if (!warnings.isEmpty()) {
      LoggerFactory.getLogger(FlowQuery.class).warn(warnings);
    }
    return new JobPlan(out.toBytes(), fields, in.list(() -> Part.read(in)));
  }

  List<Column> columnsOf(String result) {
    return parts.stream()
        .flatMap(part -> part.outputs().stream())
        .filter(output -> output.isResult() && output.name().equals(result))
        .findAny()
        .orElse(PartOutputs.REJECTS)
        .rowColumns();
  }

  /** Which of the query's inputs a part's rows come from; for a join, its left side's. */
  int inputOf(Part part) {
    Part.Input first = part.inputs().get(0);
    return first.isUsers() ? first.index() : inputOf(parts.get(first.part()));
  }

  /** Those that a part reads of one of its inputs. */
  List<InputField> fieldsOf(Part.Input input) {
    List<InputField> all =
        input.isUsers()
            ? fields.get(input.index())
            : InputField.ofColumns(parts.get(input.part()).outputs().get(input.index()).columns());
    return input.fields().stream().map(all::get).toList();
  }
}
