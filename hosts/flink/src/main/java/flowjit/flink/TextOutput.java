package flowjit.flink;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.types.Row;

/** How one of the job's outputs is turned into text; text_output.h says more. */
record TextOutput(ParsedQuery query, boolean escapeFormulas, String format, List<Column> columns)
    implements Serializable {
  TextOutput withFormat(String other) {
    return new TextOutput(query, escapeFormulas, other, columns);
  }

  /** It holds up to `capacity` rows. */
  Writer open(int capacity) {
    Fields.Writer out = new Fields.Writer().bytes(query.packed()).flag(escapeFormulas).text(format);
    out.list(columns, column -> out.text(column.name()).type(column.type()));
    return new Writer(out.toBytes(), new Columns(InputField.ofColumns(columns), capacity));
  }

  static final class Writer implements AutoCloseable {
    private final Handle handle;
    private final Columns rows;

    private Writer(byte[] request, Columns rows) {
      this.rows = rows;
      handle = new Handle(Native.openOutput(request), Native::closeOutput);
    }

    byte[] header() {
      return handle.get(Native::header);
    }

    void add(Row row) {
      rows.add(row);
    }

    boolean isFull() {
      return rows.isFull();
    }

    /** Of the rows added since the last call. */
    byte[] takeLines() {
      byte[] lines = handle.get(output -> Native.lines(output, rows));
      rows.clear();
      return lines;
    }

    /** Of the first row of those lines, without quotes. Null for a null. */
    byte[] value(int column) {
      return handle.get(output -> Native.valueText(output, column));
    }

    @Override
    public void close() {
      handle.close();
    }
  }
}
