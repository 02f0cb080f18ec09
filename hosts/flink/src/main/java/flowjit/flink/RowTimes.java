package flowjit.flink;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.types.Row;

/** Works out a part's `time` stage inside the source, which knows each row's partition. */
record RowTimes(byte[] request, int part, List<InputField> fields, TimeStage stage)
    implements Serializable {
  Reader open() {
    return new Reader(
        new NativePart(
            request, part, 1, false, null, () -> Micros.ofMillis(System.currentTimeMillis())),
        new Columns(fields, 1));
  }

  record Reader(NativePart peeker, Columns one) implements AutoCloseable {
    /** In milliseconds, or Long.MIN_VALUE for a row that does not pass the stage. */
    long timeOf(Row row) {
      if (TextInput.isBad(row)) {
        return Long.MIN_VALUE;
      }
      one.clear();
      one.add(row);
      long micros = peeker.peekTime(one);
      return micros == Long.MIN_VALUE ? micros : Micros.toMillis(micros);
    }

    @Override
    public void close() {
      peeker.close();
    }
  }
}
