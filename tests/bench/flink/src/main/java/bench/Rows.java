package bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;

/** A job's input, in memory and in time order. */
abstract class Rows {
  private final Path folder;

  Rows(Path folder) {
    this.folder = folder;
  }

  abstract int size();

  /** Fills the event and returns its time in microseconds. Rows are read in order, from 0. */
  abstract long read(int row, Event event);

  long[] column(String name) throws IOException {
    byte[] bytes = Files.readAllBytes(folder.resolve(name));
    long[] values = new long[bytes.length / Long.BYTES];
    ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()).asLongBuffer().get(values);
    return values;
  }

  static final class Events extends Rows {
    private final long[] times = column("events.ts");
    private final long[] keys = column("events.key");
    private final long[] values = column("events.value");

    Events(Path folder) throws IOException {
      super(folder);
    }

    @Override
    int size() {
      return times.length;
    }

    @Override
    long read(int row, Event event) {
      event.key = keys[row];
      event.value = Double.longBitsToDouble(values[row]);
      return times[row];
    }
  }

  static final class Bids extends Rows {
    private final long[] times = column("bids.ts");
    private final long[] auctions = column("bids.auction");
    private final long[] bidders = column("bids.bidder");
    private final long[] prices = column("bids.price");

    Bids(Path folder) throws IOException {
      super(folder);
    }

    @Override
    int size() {
      return times.length;
    }

    @Override
    long read(int row, Event event) {
      event.key = auctions[row];
      event.bidder = bidders[row];
      event.price = prices[row];
      return times[row];
    }
  }

  /** People and auctions as one stream, which spares Flink a join of two. */
  static final class Sellers extends Rows {
    private final long[] joined = column("people.ts");
    private final long[] ids = column("people.id");
    private final long[] names = column("people.name");
    private final long[] opened = column("auctions.ts");
    private final long[] sellers = column("auctions.seller");
    private int person;

    Sellers(Path folder) throws IOException {
      super(folder);
    }

    @Override
    int size() {
      return joined.length + opened.length;
    }

    @Override
    long read(int row, Event event) {
      if (row == 0) {
        person = 0;
      }
      int auction = row - person;
      if (auction == opened.length || person < joined.length && joined[person] <= opened[auction]) {
        event.key = ids[person];
        event.name = names[person];
        return joined[person++];
      }
      event.key = sellers[auction];
      event.name = -1;
      return opened[auction];
    }
  }
}
