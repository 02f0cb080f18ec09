package flowjit.flink;

import java.io.InputStream;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import org.apache.flink.types.Row;

/**
 * How one of the job's inputs is turned from text into rows; text_input.h says more. After its
 * columns a row has a reason and a text, which are null unless it is a bad one.
 *
 * @param index among the query's inputs
 * @param valueColumns of a topic's CSV values, if they are not the declared ones
 * @param used which of the columns are read; the rest stay null
 */
record TextInput(
    ParsedQuery query,
    int index,
    ReadOptions options,
    List<String> valueColumns,
    List<Column> columns,
    Set<Integer> used)
    implements Serializable {
  /** Takes the columns from the start of `file`, or from the query if that is null. */
  static TextInput inferred(
      ParsedQuery query,
      int index,
      ReadOptions options,
      List<String> valueColumns,
      String address,
      InputStream file) {
    TextInput unknown = new TextInput(query, index, options, valueColumns, List.of(), Set.of());
    try (Reader reader = unknown.open(address, file)) {
      Fields.Reader in = new Fields.Reader(reader.handle.get(Native::describeInput));
      List<Column> columns = in.list(() -> Column.read(in));
      return new TextInput(query, index, options, valueColumns, columns, Set.of());
    }
  }

  TextInput using(Set<Integer> read) {
    return new TextInput(query, index, options, valueColumns, columns, read);
  }

  /** They are named by position, since a file may have a column of any name. */
  List<Column> rowColumns() {
    List<Column> all = new ArrayList<>(columns);
    all.addAll(PartOutputs.REJECTS.columns());
    return Column.numbered(all.stream().map(Column::type).toList());
  }

  static boolean isBad(Row row) {
    return row.getField(row.getArity() - 1) != null;
  }

  /** A bad row, as one of FlowQuery.REJECTS. */
  static Row rejectOf(Row row) {
    return Row.of(row.getField(row.getArity() - 2), row.getField(row.getArity() - 1));
  }

  /** A topic has no `file`. */
  Reader open(String address, InputStream file) {
    Fields.Writer out = new Fields.Writer().bytes(query.packed()).number(index).text(address);
    options.write(out);
    out.list(valueColumns, out::text).number(columns.size());
    for (int at = 0; at < columns.size(); at++) {
      out.text(columns.get(at).name()).type(columns.get(at).type()).flag(used.contains(at));
    }
    return new Reader(out.toBytes(), file, new RowMaker(rowColumns()));
  }

  static final class Reader implements AutoCloseable {
    private final Handle handle;
    private final InputStream file;
    private final Queue<Row> waiting = new ArrayDeque<>();
    private final Native.Receiver receiver;

    private Reader(byte[] request, InputStream file, RowMaker maker) {
      this.file = file;
      handle = new Handle(Native.openInput(request, file), Native::closeInput);
      receiver =
          (output, rows, words, nulls, text) -> {
            for (int row = 0; row < rows; row++) {
              waiting.add(maker.make(row, rows, words, nulls, text));
            }
          };
    }

    void addMessage(byte[] value, byte[] key, long millis, int partition, long offset) {
      handle.run(
          input -> Native.readMessage(input, receiver, value, key, millis, partition, offset));
    }

    /** Null after the last row of the file, or of the messages so far. */
    Row next() {
      if (waiting.isEmpty() && file != null) {
        handle.run(input -> Native.readFile(input, receiver, file));
      }
      return waiting.poll();
    }

    @Override
    public void close() {
      handle.close();
    }
  }
}
