package flowjit.flink;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.PriorityQueue;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.assigners.FileSplitAssigner;
import org.apache.flink.connector.file.src.enumerate.NonSplittingRecursiveEnumerator;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.apache.flink.connector.file.src.util.IteratorResultIterator;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;

/** Files on any of Flink's file systems. One task reads them in turn, so rows keep their order. */
record InputFiles(List<Path> files) implements JobInput {
  /** A folder stands for the files under it, by name, but for those that Flink calls hidden. */
  static InputFiles of(List<String> addresses) throws IOException {
    List<Path> files = new ArrayList<>();
    for (String address : addresses) {
      Path path = new Path(address);
      try {
        addFiles(path.getFileSystem().getFileStatus(path), files);
      } catch (FileNotFoundException missing) {
        throw new FlowException("cannot read " + address + ": there is no such file or folder");
      }
    }
    if (files.isEmpty()) {
      throw new FlowException("there are no files in " + String.join(", ", addresses));
    }
    return new InputFiles(files);
  }

  private static void addFiles(FileStatus entry, List<Path> files) throws IOException {
    if (!entry.isDir()) {
      files.add(entry.getPath());
      return;
    }
    FileStatus[] entries = entry.getPath().getFileSystem().listStatus(entry.getPath());
    Arrays.sort(entries, Comparator.comparing(each -> each.getPath().getName()));
    for (FileStatus each : entries) {
      if (!each.getPath().getName().matches("[._].*")) {
        addFiles(each, files);
      }
    }
  }

  @Override
  public TextInput infer(ParsedQuery query, int index, ReadOptions options) throws IOException {
    Path first = files.get(0);
    try (InputStream file = first.getFileSystem().open(first)) {
      return TextInput.inferred(query, index, options, List.of(), first.toString(), file);
    }
  }

  @Override
  public boolean ends() {
    return true;
  }

  @Override
  public DataStream<Row> read(
      StreamExecutionEnvironment job, TextInput text, Timing timing, String name) {
    FileSource<Row> source =
        FileSource.forBulkFileFormat(new Format(text), files.toArray(Path[]::new))
            .setFileEnumerator(() -> new NonSplittingRecursiveEnumerator(path -> true))
            .setSplitAssigner(InTurn::new)
            .build();
    return job.fromSource(source, WatermarkStrategy.noWatermarks(), name)
        .uid(name)
        .setParallelism(1);
  }

  /** Splits are numbered in the order of the files. */
  private static final class InTurn implements FileSplitAssigner {
    private final PriorityQueue<FileSourceSplit> waiting =
        new PriorityQueue<>(Comparator.comparing(FileSourceSplit::splitId));

    InTurn(Collection<FileSourceSplit> splits) {
      waiting.addAll(splits);
    }

    @Override
    public Optional<FileSourceSplit> getNext(String host) {
      return Optional.ofNullable(waiting.poll());
    }

    @Override
    public void addSplits(Collection<FileSourceSplit> splits) {
      waiting.addAll(splits);
    }

    @Override
    public Collection<FileSourceSplit> remainingSplits() {
      return List.copyOf(waiting);
    }
  }

  private record Format(TextInput text) implements BulkFormat<Row, FileSourceSplit> {
    @Override
    public Reader<Row> createReader(Configuration settings, FileSourceSplit split)
        throws IOException {
      return new FileRows(text, split);
    }

    @Override
    public Reader<Row> restoreReader(Configuration settings, FileSourceSplit split)
        throws IOException {
      return new FileRows(text, split);
    }

    @Override
    public boolean isSplittable() {
      return false;
    }

    @Override
    public TypeInformation<Row> getProducedType() {
      return Column.rowType(text.rowColumns());
    }
  }

  /** Its position is a count of rows, since a compressed file cannot seek. */
  private static final class FileRows implements BulkFormat.Reader<Row> {
    private static final int BATCH_ROWS = 4096;

    private final TextInput text;
    private final Path path;
    private final InputStream file;
    private final long firstRow;
    private TextInput.Reader reader;
    private long nextRow;

    FileRows(TextInput text, FileSourceSplit split) throws IOException {
      this.text = text;
      path = split.path();
      file = path.getFileSystem().open(path);
      firstRow =
          split.getReaderPosition().map(CheckpointedPosition::getRecordsAfterOffset).orElse(0L);
    }

    @Override
    public BulkFormat.RecordIterator<Row> readBatch() {
      if (reader == null) {
        reader = text.open(path.toString(), file);
      }
      List<Row> rows = new ArrayList<>();
      for (Row row; rows.size() < BATCH_ROWS && (row = reader.next()) != null; nextRow++) {
        if (nextRow >= firstRow) {
          rows.add(row);
        }
      }
      return rows.isEmpty()
          ? null
          : new IteratorResultIterator<>(
              rows.iterator(), CheckpointedPosition.NO_OFFSET, nextRow - rows.size());
    }

    @Override
    public void close() throws IOException {
      if (reader != null) {
        reader.close();
      }
      file.close();
    }
  }
}
