package flowjit.flink;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.concurrent.Callable;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Two task managers of two slots each, in this JVM, for all of a class's tests. */
final class Cluster implements BeforeAllCallback, AfterAllCallback {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  final MiniCluster flink;

  Cluster() {
    Configuration settings =
        new Configuration()
            .set(RestOptions.BIND_ADDRESS, "127.0.0.1")
            .set(RestOptions.BIND_PORT, "0");
    settings.setString("metrics.reporter.test.factory.class", Metrics.class.getName());
    flink =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(settings)
                .setCommonBindAddress("127.0.0.1")
                .setNumTaskManagers(2)
                .setNumSlotsPerTaskManager(2)
                .build());
  }

  @Override
  public void beforeAll(ExtensionContext context) throws Exception {
    flink.start();
  }

  @Override
  public void afterAll(ExtensionContext context) throws Exception {
    flink.close();
  }

  static StreamExecutionEnvironment job(int parallelism, Configuration settings) {
    return new StreamExecutionEnvironment(settings).setParallelism(parallelism);
  }

  static StreamExecutionEnvironment job(int parallelism) {
    return job(parallelism, new Configuration());
  }

  static void until(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.call()) {
      assertTrue(System.nanoTime() < deadline, "waited too long until " + what);
      Thread.sleep(10);
    }
  }

  JobID start(StreamExecutionEnvironment job) throws Exception {
    JobGraph graph = job.getStreamGraph().getJobGraph();
    flink.submitJob(graph).get();
    return graph.getJobID();
  }

  /** Throws what the job failed with. */
  void await(JobID job) throws Exception {
    until("the job ends", () -> flink.getJobStatus(job).get().isGloballyTerminalState());
    flink.requestJobResult(job).get().toJobExecutionResult(getClass().getClassLoader());
  }

  void run(StreamExecutionEnvironment job) throws Exception {
    await(start(job));
  }

  void cancel(JobID job) throws Exception {
    flink.cancelJob(job).get();
    flink.requestJobResult(job).get();
  }

  void awaitRunning(JobID job) throws Exception {
    until(
        "every task runs",
        () -> {
          JobStatus status = flink.getJobStatus(job).get();
          if (status.isGloballyTerminalState()) {
            await(job);
          }
          boolean all = status == JobStatus.RUNNING;
          for (var task : flink.getExecutionGraph(job).get().getAllExecutionVertices()) {
            all &= task.getExecutionState().name().equals("RUNNING");
          }
          return all;
        });
  }
}
