package flowjit.flink;

import flowjit.flink.ValueType.Kind;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.typeutils.RowTypeInfo;
import org.apache.flink.types.Row;

/**
 * A field of the rows that a part reads.
 *
 * @param parent the nested row that has it, or null
 * @param type what the query takes it for
 * @param sent how it crosses JNI. What goes as a string is read there, in the query's zone
 * @param unusable why the query may not read it, or ""
 */
record InputField(
    InputField parent, String name, int position, ValueType type, ValueType sent, String unusable)
    implements Serializable {
  private static final Map<Class<?>, Kind> AS_THEY_ARE =
      Map.ofEntries(
          Map.entry(Boolean.class, Kind.BOOL),
          Map.entry(Byte.class, Kind.INT),
          Map.entry(Short.class, Kind.INT),
          Map.entry(Integer.class, Kind.INT),
          Map.entry(Long.class, Kind.INT),
          Map.entry(Float.class, Kind.FLOAT),
          Map.entry(Double.class, Kind.FLOAT),
          Map.entry(Character.class, Kind.STRING),
          Map.entry(String.class, Kind.STRING),
          Map.entry(Instant.class, Kind.TIME),
          Map.entry(OffsetDateTime.class, Kind.TIME),
          Map.entry(ZonedDateTime.class, Kind.TIME),
          Map.entry(java.sql.Timestamp.class, Kind.TIME),
          Map.entry(Duration.class, Kind.DURATION));
  private static final Map<Class<?>, Kind> AS_TEXT =
      Map.of(
          BigDecimal.class, Kind.DECIMAL,
          BigInteger.class, Kind.DECIMAL,
          LocalDateTime.class, Kind.TIME,
          LocalDate.class, Kind.TIME,
          java.sql.Date.class, Kind.TIME);

  /** Of rows that the native library has made. */
  static List<InputField> ofColumns(List<Column> columns) {
    List<InputField> fields = new ArrayList<>();
    for (Column column : columns) {
      fields.add(
          new InputField(null, column.name(), fields.size(), column.type(), column.type(), ""));
    }
    return fields;
  }

  /** Of a user's rows. Those of nested rows take their place. */
  static List<InputField> ofRows(TypeInformation<Row> type) {
    if (!(type instanceof RowTypeInfo row)) {
      throw new FlowException(
          "the stream's type does not name its fields: it is "
              + type
              + "\nhint: give it one with returns(Types.ROW_NAMED(...))");
    }
    List<InputField> fields = new ArrayList<>();
    addFields(null, row, fields);
    return fields;
  }

  private static void addFields(InputField parent, RowTypeInfo row, List<InputField> fields) {
    for (int position = 0; position < row.getArity(); position++) {
      TypeInformation<?> information = row.getTypeAt(position);
      Class<?> type = information.getTypeClass();
      Kind sent = AS_THEY_ARE.getOrDefault(type, Kind.STRING);
      boolean known = AS_THEY_ARE.containsKey(type) || AS_TEXT.containsKey(type);
      InputField field =
          new InputField(
              parent,
              row.getFieldNames()[position],
              position,
              ValueType.of(AS_TEXT.getOrDefault(type, sent)),
              ValueType.of(sent),
              known ? "" : "no type of the language holds a " + type.getSimpleName());
      if (information instanceof RowTypeInfo nested) {
        addFields(field, nested, fields);
      } else {
        fields.add(field);
      }
    }
  }

  /** As the query spells it: "a.b.c". */
  String path() {
    return parent == null ? name : parent.path() + "." + name;
  }

  Object in(Row outermost) {
    Row row = parent == null ? outermost : (Row) parent.in(outermost);
    if (row == null) {
      return null;
    }
    return row.getFieldNames(false) == null ? row.getField(position) : row.getField(name);
  }
}
