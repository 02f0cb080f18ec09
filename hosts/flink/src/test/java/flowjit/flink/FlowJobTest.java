package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the job jar refuses as it builds a job. None is run, so no broker is needed. */
final class FlowJobTest {
  private static final String TOPIC = "kafka://127.0.0.1:1/t";

  @TempDir Path folder;
  private final StreamExecutionEnvironment job = Cluster.job(2);
  private String query = "input rows(ts: time) | select ts";

  private void build(String options, String settings) throws Exception {
    Path text = Files.writeString(folder.resolve("query.flow"), query);
    Path config = Files.writeString(folder.resolve("kafka.properties"), settings);
    String[] words = {
      text.toString(), TOPIC + options, "--output", TOPIC, "--kafka-config", config.toString()
    };
    new FlowJob(new JobArguments(words), job).build();
  }

  private static void expectRefusal(String message, Executable step) {
    String said = assertThrows(FlowException.class, step).getMessage();
    assertTrue(said.contains(message), said);
    assertFalse(said.contains("hunter"), said);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "?start=committed; ''; start=committed needs group",
        "?group=g; ''; execution.checkpointing.interval",
        "?group=g&start=committed; group.id=hunter2; differs from group.id",
        "?columns=a,b; ''; add format=csv",
        "?start=latest&start=earliest; ''; start is given twice",
        "''; bootstrap.servers=hunter2:9092; differ from bootstrap.servers",
        "''; transactional.id=hunter2; transactional.id cannot be set",
        "''; value.serializer=hunter2; value.serializer cannot be set",
        "''; auto.offset.reset=hunter2; must be none, earliest or latest",
        "''; sasl.password=hunter2; sasl.password is not a setting",
        "''; hunter2; a line is not a setting",
      })
  void aSettingThatWouldBeIgnored(String options, String settings, String message) {
    expectRefusal(message, () -> build(options, settings));
  }

  @Test
  void anOptionGivenTwice() {
    expectRefusal(
        "--rejects is given twice",
        () -> new JobArguments("q.flow", "--output", "a", "--rejects", "b", "--rejects", "c"));
  }

  @Test
  void aCheckpointIntervalThatOutlastsTransactions() {
    job.enableCheckpointing(60_000);
    expectRefusal("transaction.timeout.ms", () -> build("", "transaction.timeout.ms=60000"));
  }

  @Test
  void idleOnASecondTimeStage() {
    query =
        """
        input rows(ts: time) | time ts | into once
        from rows | time ts idle 1s | union once | window tumble 1m count()""";
    expectRefusal("only the first `time` stage", () -> build("", ""));
  }

  @Test
  void batchMode() {
    job.setRuntimeMode(RuntimeExecutionMode.AUTOMATIC);
    expectRefusal("execution.runtime-mode=STREAMING", () -> build("?stop=end", ""));
  }

  @Test
  void butNotWhatTakesEffect() throws Exception {
    job.setRuntimeMode(RuntimeExecutionMode.AUTOMATIC);
    build(
        "?start=committed",
        """
        bootstrap.servers=127.0.0.1:1
        group.id=g
        partition.discovery.interval.ms=1000
        value.serializer=org.apache.kafka.common.serialization.ByteArraySerializer
        interceptor.classes=com.example.Audit
        audit.level=all
        """);
    assertEquals(JobType.STREAMING, job.getStreamGraph().getJobType());
  }
}
