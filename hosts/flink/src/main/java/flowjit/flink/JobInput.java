package flowjit.flink;

import java.io.IOException;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;

/** Where the job jar gets one of the query's inputs. */
interface JobInput {
  TextInput infer(ParsedQuery query, int index, ReadOptions options) throws IOException;

  boolean ends();

  /** Whether one task may read several in no fixed order, so that each needs its own watermark. */
  boolean hasPartitions();

  DataStream<Row> read(
      StreamExecutionEnvironment job, TextInput text, WatermarkStrategy<Row> marks, String name);
}
