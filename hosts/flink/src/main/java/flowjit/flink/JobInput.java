package flowjit.flink;

import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.types.Row;

/** Where the job jar gets one of the query's inputs. */
interface JobInput {
  /**
   * What the watermarks of a topic depend on.
   *
   * @param times of its first `time` stage, or null
   * @param hasLaterStage whether it has another, which sees only a task's rows
   * @param meetsOthers whether the query has a join or a union
   */
  record Timing(RowTimes times, boolean hasLaterStage, boolean meetsOthers)
      implements Serializable {
    static final String ONE_STAGE =
        "hint: share one `time` stage with `into`, or give the topic as two inputs";
  }

  TextInput infer(ParsedQuery query, int index, ReadOptions options) throws IOException;

  boolean ends();

  DataStream<Row> read(StreamExecutionEnvironment job, TextInput text, Timing timing, String name);
}
