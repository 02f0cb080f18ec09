package flowjit.flink;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.TemporalAccessor;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.types.Row;

/**
 * Rows on their way into the native library, which reads these fields; columns.h has the layout.
 * Each column has room for `capacity` rows.
 */
final class Columns {
  private static final int TEXT_LIMIT = 1 << 20;
  private static final int LONGEST_PLAIN_SCALE = 100;
  private static final long MICROS_PER_SECOND = 1_000_000;
  // Added to microseconds that had finer digits, for the library to drop or refuse: see intake.cpp.
  private static final long FINER = 1L << 62;

  private final InputField[] fields;
  private final int capacity;
  private final long[] words;
  private final boolean[] nulls;
  private byte[] text = new byte[1024];
  private int textSize;
  private int rows;

  Columns(List<InputField> fields, int capacity) {
    this.fields = fields.toArray(InputField[]::new);
    this.capacity = capacity;
    words = new long[capacity * fields.stream().mapToInt(field -> field.sent().width()).sum()];
    nulls = new boolean[capacity * fields.size()];
  }

  int size() {
    return rows;
  }

  boolean isFull() {
    return rows == capacity || textSize >= TEXT_LIMIT;
  }

  void clear() {
    rows = 0;
    textSize = 0;
  }

  void add(Row row) {
    int first = 0;
    for (int index = 0; index < fields.length; index++) {
      ValueType type = fields[index].sent();
      Object value = fields[index].in(row);
      nulls[index * capacity + rows] = value == null;
      if (value != null) {
        put(type, value, first + rows * type.width());
      }
      first += capacity * type.width();
    }
    rows++;
  }

  private void put(ValueType type, Object value, int at) {
    if (value instanceof Long number && type.kind() != ValueType.Kind.FLOAT) {
      words[at] = number;
      return;
    }
    switch (type.kind()) {
      case BOOL -> words[at] = (Boolean) value ? 1 : 0;
      case INT -> words[at] = ((Number) value).longValue();
      case FLOAT -> words[at] = Double.doubleToRawLongBits(((Number) value).doubleValue());
      case TIME -> words[at] = timeOf(value);
      case DURATION -> words[at] = durationOf((Duration) value);
      case DECIMAL -> {
        BigInteger digits = ((BigDecimal) value).unscaledValue();
        words[at] = digits.longValue();
        words[at + 1] = digits.shiftRight(Long.SIZE).longValue();
      }
      default -> words[at] = keep(textOf(value).getBytes(StandardCharsets.UTF_8));
    }
  }

  // One that is too far off becomes the furthest, which the library refuses.
  private static long timeOf(Object value) {
    Instant time =
        value instanceof java.sql.Timestamp stamp
            ? stamp.toInstant()
            : Instant.from((TemporalAccessor) value);
    if (Math.abs(time.getEpochSecond()) >= FINER / 4 / MICROS_PER_SECOND) {
      return Long.MAX_VALUE;
    }
    return marked(time.getEpochSecond() * MICROS_PER_SECOND + time.getNano() / 1000, time.getNano());
  }

  private static long marked(long micros, int nanos) {
    return nanos % 1000 != 0 && Math.abs(micros) < FINER / 4 ? micros + FINER : micros;
  }

  private static long durationOf(Duration value) {
    try {
      long whole = Math.multiplyExact(value.getSeconds(), MICROS_PER_SECOND);
      return marked(Math.addExact(whole, value.getNano() / 1000), value.getNano());
    } catch (ArithmeticException error) {
      throw new FlowException("the duration " + value + " has more than 2^63 microseconds");
    }
  }

  private static String textOf(Object value) {
    if (value instanceof BigDecimal number
        && Math.abs((long) number.scale()) < LONGEST_PLAIN_SCALE) {
      return number.toPlainString();
    }
    return value.toString();
  }

  private long keep(byte[] bytes) {
    if (bytes.length > text.length - textSize) {
      text = Arrays.copyOf(text, Math.max(textSize + bytes.length, 2 * textSize));
    }
    System.arraycopy(bytes, 0, text, textSize, bytes.length);
    long word = (long) textSize << Integer.SIZE | bytes.length;
    textSize += bytes.length;
    return word;
  }
}
