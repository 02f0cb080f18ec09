package flowjit.flink;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * An object in native memory. Flink closes operators and files, but not the writer of a file that
 * it abandons, so one that is never closed is freed when it becomes garbage.
 */
final class Handle implements AutoCloseable {
  /** How many are open in this JVM. */
  static final AtomicInteger OPEN = new AtomicInteger();

  private static final Cleaner CLEANER = Cleaner.create();

  private final Cleaner.Cleanable cleanable;
  private long address;

  Handle(long address, LongConsumer free) {
    this.address = address;
    OPEN.incrementAndGet();
    cleanable =
        CLEANER.register(
            this,
            () -> {
              free.accept(address);
              OPEN.decrementAndGet();
            });
  }

  <T> T get(LongFunction<T> call) {
    if (address == 0) {
      throw new IllegalStateException("the native object is closed");
    }
    try {
      return call.apply(address);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  void run(LongConsumer call) {
    get(
        open -> {
          call.accept(open);
          return null;
        });
  }

  @Override
  public void close() {
    address = 0;
    cleanable.clean();
  }
}
