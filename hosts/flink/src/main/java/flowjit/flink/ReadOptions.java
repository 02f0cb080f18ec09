package flowjit.flink;

import java.io.Serializable;
import java.util.List;

/** The command's options for reading text. One that is not given is empty, or 0. */
record ReadOptions(
    String format,
    char delimiter,
    char decimalMark,
    int dateOrder,
    String timeFormat,
    String encoding,
    boolean noHeader,
    long headerLine,
    boolean trim,
    List<String> nulls)
    implements Serializable {
  ReadOptions withFormat(String other) {
    return new ReadOptions(
        other, delimiter, decimalMark, dateOrder, timeFormat, encoding, noHeader, headerLine, trim,
        nulls);
  }

  void write(Fields.Writer out) {
    out.text(format).number(delimiter).number(decimalMark).number(dateOrder);
    out.text(timeFormat).text(encoding).flag(noHeader).number(headerLine).flag(trim);
    out.list(nulls, out::text);
  }
}
