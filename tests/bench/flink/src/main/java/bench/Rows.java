package bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** A job's input, in memory and in time order. */
final class Rows {
  private final long[] times;
  private final long[] keys;
  private final long[] values;
  private final long[] others;

  /** It reads the files that run.py writes; `other` may be null. */
  Rows(Path folder, String table, String key, String value, String other) throws IOException {
    times = column(folder.resolve(table + ".ts"));
    keys = column(folder.resolve(table + "." + key));
    values = column(folder.resolve(table + "." + value));
    others = other == null ? values : column(folder.resolve(table + "." + other));
  }

  int size() {
    return times.length;
  }

  void read(int row, Event event) {
    event.micros = times[row];
    event.key = keys[row];
    event.value = values[row];
    event.other = others[row];
  }

  private static long[] column(Path file) throws IOException {
    byte[] bytes = Files.readAllBytes(file);
    long[] values = new long[bytes.length / Long.BYTES];
    ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).asLongBuffer().get(values);
    return values;
  }
}
