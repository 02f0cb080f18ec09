package flowjit.flink;

import java.math.BigDecimal;
import java.util.List;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.types.Row;

/**
 * Flink's key for a row between parts. It only picks the key group, so a hash will do. Savepoints
 * depend on it: it must never change.
 */
final class KeyHash implements KeySelector<Row, Integer> {
  private static final long serialVersionUID = 1;

  private final int[] fields;

  KeyHash(List<Integer> fields) {
    this.fields = fields.stream().mapToInt(Integer::intValue).toArray();
  }

  @Override
  public Integer getKey(Row row) {
    int hash = 0;
    for (int field : fields) {
      hash = 31 * hash + hashOf(row.getField(field));
    }
    return hash;
  }

  private static int hashOf(Object value) {
    if (value instanceof Double number) {
      return Double.hashCode(number + 0.0); // -0.0 is the same key as 0.0.
    }
    if (value instanceof BigDecimal number) {
      return Long.hashCode(number.unscaledValue().longValue());
    }
    return value == null ? 0 : value.hashCode();
  }
}
