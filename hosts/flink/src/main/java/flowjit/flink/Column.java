package flowjit.flink;

import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.RowTypeInfo;

/** A column of the rows that the native library gives. */
record Column(String name, ValueType type) implements Serializable {
  static Column read(Fields.Reader in) {
    return new Column(in.text(), in.type());
  }

  /** Named f0, f1 and so on. */
  static List<Column> numbered(List<ValueType> types) {
    return IntStream.range(0, types.size())
        .mapToObj(index -> new Column("f" + index, types.get(index)))
        .toList();
  }

  static RowTypeInfo rowType(List<Column> columns) {
    return new RowTypeInfo(
        columns.stream().map(each -> each.type.information()).toArray(TypeInformation<?>[]::new),
        columns.stream().map(Column::name).toArray(String[]::new));
  }
}
