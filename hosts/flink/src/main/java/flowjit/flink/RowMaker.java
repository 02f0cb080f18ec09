package flowjit.flink;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.types.RowUtils;

/** Makes Rows of the first columns of what a Native.Receiver is given. */
final class RowMaker {
  private final ValueType[] types;
  private final LinkedHashMap<String, Integer> positions = new LinkedHashMap<>();

  RowMaker(List<Column> columns) {
    types = columns.stream().map(Column::type).toArray(ValueType[]::new);
    columns.forEach(column -> positions.put(column.name(), positions.size()));
  }

  Row make(int row, int rows, long[] words, boolean[] nulls, byte[] text) {
    Object[] values = new Object[types.length];
    int first = 0;
    for (int index = 0; index < types.length; index++) {
      ValueType type = types[index];
      if (!nulls[index * rows + row]) {
        values[index] = valueOf(type, words, first + row * type.width(), text);
      }
      first += rows * type.width();
    }
    return RowUtils.createRowWithNamedPositions(RowKind.INSERT, values, positions);
  }

  private static Object valueOf(ValueType type, long[] words, int at, byte[] text) {
    long word = words[at];
    return switch (type.kind()) {
      case BOOL -> Boolean.valueOf(word != 0);
      case INT -> Long.valueOf(word);
      case FLOAT -> Double.valueOf(Double.longBitsToDouble(word));
      case DECIMAL -> decimalOf(word, words[at + 1], type.scale());
      case NULL, STRING ->
          new String(text, (int) (word >> Integer.SIZE), (int) word, StandardCharsets.UTF_8);
      case TIME -> Instant.EPOCH.plus(word, ChronoUnit.MICROS);
      case DURATION -> Duration.of(word, ChronoUnit.MICROS);
    };
  }

  private static BigDecimal decimalOf(long low, long high, int scale) {
    if (high == low >> (Long.SIZE - 1)) {
      return BigDecimal.valueOf(low, scale);
    }
    byte[] digits = ByteBuffer.allocate(2 * Long.BYTES).putLong(high).putLong(low).array();
    return new BigDecimal(new BigInteger(digits), scale);
  }
}
