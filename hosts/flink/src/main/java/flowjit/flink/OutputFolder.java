package flowjit.flink;

import java.io.IOException;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.connector.file.sink.FileSink;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.streaming.api.functions.sink.filesystem.OutputFileConfig;
import org.apache.flink.streaming.api.functions.sink.filesystem.bucketassigners.BasePathBucketAssigner;
import org.apache.flink.types.Row;

/** Flink's sink for a folder, with rows written as the command writes them. */
final class OutputFolder {
  private OutputFolder() {}

  static Sink<Row> sink(String address, TextOutput text) {
    return FileSink.<Row>forBulkFormat(new Path(address), file -> new Lines(text, file))
        .withBucketAssigner(new BasePathBucketAssigner<>())
        .withOutputFileConfig(
            OutputFileConfig.builder().withPartSuffix("." + text.format()).build())
        .build();
  }

  private static final class Lines implements BulkWriter<Row> {
    private static final int BATCH_ROWS = 1024;

    private final TextOutput.Writer writer;
    private final FSDataOutputStream file;

    Lines(TextOutput text, FSDataOutputStream file) throws IOException {
      this.file = file;
      writer = text.open(BATCH_ROWS);
      file.write(writer.header());
    }

    @Override
    public void addElement(Row row) throws IOException {
      writer.add(row);
      if (writer.isFull()) {
        flush();
      }
    }

    @Override
    public void flush() throws IOException {
      file.write(writer.takeLines());
    }

    @Override
    public void finish() throws IOException {
      flush();
      writer.close();
    }
  }
}
