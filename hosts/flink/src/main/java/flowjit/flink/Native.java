package flowjit.flink;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.util.FileUtils;

/** The library that the jar carries. Its methods throw FlowException. */
final class Native {
  private static final String FOLDER = System.getProperty("os.arch") + "/";

  static {
    try {
      load();
    } catch (IOException error) {
      throw new UncheckedIOException("cannot unpack flowjit's native library", error);
    }
    link(Columns.class, Receiver.class);
  }

  /** Takes rows in the layout of Columns, with `rows` as the capacity. */
  interface Receiver {
    void receive(int output, int rows, long[] words, boolean[] nulls, byte[] text);
  }

  private Native() {}

  // Each class loader needs a copy of its own. A loaded library outlives its file.
  private static void load() throws IOException {
    Path folder = Files.createTempDirectory("flowjit");
    try (InputStream list = open("files.txt")) {
      for (String name : new String(list.readAllBytes(), StandardCharsets.UTF_8).split("\n")) {
        try (InputStream library = open(name)) {
          Files.copy(library, folder.resolve(name));
        }
      }
      System.load(folder.resolve("libflowjit_jni.so").toAbsolutePath().toString());
    } finally {
      FileUtils.deleteDirectory(folder.toFile());
    }
  }

  private static InputStream open(String name) throws IOException {
    InputStream resource = Native.class.getResourceAsStream(FOLDER + name);
    if (resource == null) {
      throw new IOException(
          "the jar has no "
              + FOLDER
              + name
              + "; build it on this kind of machine, with ./dev flink");
    }
    return resource;
  }

  private static native void link(Class<Columns> columns, Class<Receiver> receiver);

  static native byte[] describeQuery(byte[] query);

  static native byte[] plan(byte[] request);

  static native long openPart(byte[] request, int part, int groups, boolean hasCheckpoints);

  static native void closePart(long part);

  static native long[] push(
      long part, Receiver receiver, long clock, int input, Columns rows, int[] groups);

  static native long[] advance(long part, Receiver receiver, long clock, long watermark);

  static native long[] finish(long part, Receiver receiver, long clock, long greatest);

  static native long peekTime(long part, Columns row);

  static native long[] counters(long part);

  static native byte[] save(long part, int group);

  static native byte[] manifest(long part);

  static native void restoreManifest(long part, byte[] manifest);

  static native void restore(long part, int group, byte[] snapshot);

  static native byte[] endRestore(long part, boolean hasStrayState);

  static native long openInput(byte[] request, InputStream file);

  static native void closeInput(long input);

  static native byte[] describeInput(long input);

  static native void readFile(long input, Receiver receiver, InputStream file);

  static native void readMessage(
      long input,
      Receiver receiver,
      byte[] value,
      byte[] key,
      long millis,
      int partition,
      long offset);

  static native long openOutput(byte[] request);

  static native void closeOutput(long output);

  static native byte[] header(long output);

  static native byte[] lines(long output, Columns rows);

  static native byte[] valueText(long output, int column);
}
