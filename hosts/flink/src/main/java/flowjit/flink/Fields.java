package flowjit.flink;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** How descriptions cross JNI: numbers and texts in a row. fields.h is the other end. */
final class Fields {
  private Fields() {}

  static final class Writer {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    Writer number(long value) {
      out.writeBytes(
          ByteBuffer.allocate(Long.BYTES).order(ByteOrder.nativeOrder()).putLong(value).array());
      return this;
    }

    Writer flag(boolean value) {
      return number(value ? 1 : 0);
    }

    Writer bytes(byte[] value) {
      number(value.length);
      out.writeBytes(value);
      return this;
    }

    Writer text(String value) {
      return bytes(value.getBytes(StandardCharsets.UTF_8));
    }

    Writer type(ValueType type) {
      return number(type.kind().ordinal()).number(type.scale());
    }

    <T> Writer list(Collection<T> items, Consumer<T> write) {
      number(items.size());
      items.forEach(write);
      return this;
    }

    byte[] toBytes() {
      return out.toByteArray();
    }
  }

  static final class Reader {
    private final ByteBuffer in;

    Reader(byte[] bytes) {
      in = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
    }

    long number() {
      return in.getLong();
    }

    int index() {
      return Math.toIntExact(number());
    }

    boolean flag() {
      return number() != 0;
    }

    byte[] bytes() {
      byte[] value = new byte[index()];
      in.get(value);
      return value;
    }

    String text() {
      return new String(bytes(), StandardCharsets.UTF_8);
    }

    ValueType type() {
      return new ValueType(ValueType.Kind.values()[index()], index());
    }

    <T> List<T> list(Supplier<T> read) {
      List<T> items = new ArrayList<>();
      for (int left = index(); left > 0; left--) {
        items.add(read.get());
      }
      return items;
    }
  }
}
