package flowjit.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.streaming.api.operators.Output;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.types.Row;
import org.apache.flink.util.OutputTag;

/** Emits a part's rows: its first output as the operator's own, and the rest as side outputs. */
final class PartOutputs implements Native.Receiver {
  private static final ValueType TEXT = ValueType.of(ValueType.Kind.STRING);
  static final Part.Output REJECTS =
      new Part.Output(
          true, "", false, List.of(new Column("reason", TEXT), new Column("row", TEXT)));

  private record Outlet(RowMaker maker, OutputTag<Row> tag, boolean timed) {}

  private final List<Outlet> outlets = new ArrayList<>();
  private final Output<StreamRecord<Row>> downstream;
  private final StreamRecord<Row> element = new StreamRecord<>(null);

  PartOutputs(Part part, Output<StreamRecord<Row>> downstream) {
    this.downstream = downstream;
    for (int index = 0; index <= part.outputs().size(); index++) {
      Part.Output output = outputOf(part, index);
      outlets.add(new Outlet(new RowMaker(output.rowColumns()), tag(part, index), output.timed()));
    }
  }

  /** The bad rows follow the part's own outputs. */
  static OutputTag<Row> tag(Part part, int index) {
    return new OutputTag<>("flowjit-" + index, Column.rowType(outputOf(part, index).rowColumns()));
  }

  private static Part.Output outputOf(Part part, int index) {
    return index < part.outputs().size() ? part.outputs().get(index) : REJECTS;
  }

  @Override
  public void receive(int output, int rows, long[] words, boolean[] nulls, byte[] text) {
    Outlet outlet = outlets.get(output);
    for (int row = 0; row < rows; row++) {
      element.replace(outlet.maker.make(row, rows, words, nulls, text));
      if (outlet.timed) {
        element.setTimestamp(Micros.toMillis(words[words.length - rows + row]));
      } else {
        element.eraseTimestamp();
      }
      if (output == 0) {
        downstream.collect(element);
      } else {
        downstream.collect(outlet.tag, element);
      }
    }
  }
}
