package flowjit.flink;

import flowjit.flink.TopicSource.Progress;
import flowjit.flink.TopicSource.Reply;
import flowjit.flink.TopicSource.Report;
import flowjit.flink.TopicSurveyor.Survey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.connector.source.SourceEvent;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SplitsAssignment;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.util.clock.SystemClock;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives a topic's partitions to the readers, and answers their reports with its watermark. */
final class TopicEnumerator implements SplitEnumerator<Partition, KnownTopic> {
  private static final Logger LOG = LoggerFactory.getLogger(TopicEnumerator.class);
  private static final long SURVEY_MILLIS = 200;
  // One broker may not yet have heard of a topic that the others have.
  private static final long MISSING_MILLIS = 3000;
  private static final long EMPTY_MILLIS = 10_000;
  private static final long NEVER = Long.MAX_VALUE;

  private final InputTopic input;
  private final JobInput.Timing timing;
  private final SplitEnumeratorContext<Partition> context;
  private final List<Partition> unassigned;
  private final Set<Integer> unreported = new HashSet<>(); // Partitions that are on their way.
  private final Map<Integer, Report> reports = new HashMap<>(); // By reader.
  private final Map<Integer, Progress> progress = new HashMap<>(); // By partition.
  private final Set<Integer> toldOfEnd = new HashSet<>();
  private KnownTopic known;
  private TopicSurveyor surveyor;
  private TopicWatermark time; // Null without a `time` stage.
  private boolean isChecked;
  private boolean isAway;
  private long nextSurvey = Long.MIN_VALUE;
  private long missingSince = NEVER;
  private long nextEmptyCheck = NEVER;

  TopicEnumerator(
      InputTopic input,
      JobInput.Timing timing,
      SplitEnumeratorContext<Partition> context,
      KnownTopic known) {
    this.input = input;
    this.timing = timing;
    this.context = context;
    this.known = known;
    unassigned = new ArrayList<>(known.unassigned());
  }

  @Override
  public void start() {
    surveyor = new TopicSurveyor(input, timing.times() != null && timing.times().stage().hasIdle());
    restartTime();
  }

  private void restartTime() {
    time = timing.times() == null ? null : new TopicWatermark(timing.times().stage(), now());
  }

  @Override
  public void handleSplitRequest(int reader, String host) {}

  // Partitions are assigned when it reports.
  @Override
  public void addReader(int reader) {}

  // Flink calls it for every reader that goes back to a checkpoint, as the watermark must then.
  @Override
  public void addSplitsBack(List<Partition> partitions, int reader) {
    unassigned.addAll(partitions);
    partitions.forEach(partition -> unreported.remove(partition.index()));
    Report last = reports.remove(reader);
    if (last != null) {
      last.partitions().forEach(each -> progress.remove(each.partition().index()));
    }
    toldOfEnd.remove(reader);
    restartTime();
  }

  @Override
  public void handleSourceEvent(int reader, SourceEvent event) {
    Report report = (Report) event;
    reports.put(reader, report);
    for (Progress each : report.partitions()) {
      progress.put(each.partition().index(), each);
      unreported.remove(each.partition().index());
    }
    if (report.isLast() || !context.registeredReaders().containsKey(reader)) {
      return;
    }
    if (isChecked) {
      assignTo(reader);
    }
    long watermark = time == null ? Long.MIN_VALUE : time.watermark();
    boolean isIdle = time != null && timing.meetsOthers() && time.isIdle(now(), progress);
    context.sendEventToSourceReader(reader, new Reply(isChecked, watermark, isIdle));
    if (now() >= nextSurvey) {
      survey();
    }
  }

  private void assignTo(int reader) {
    // The name spreads topics of few partitions over the readers.
    int first = input.topic().name().hashCode() >>> 2;
    List<Partition> own =
        unassigned.stream()
            .filter(each -> (first + each.index()) % context.currentParallelism() == reader)
            .toList();
    if (!own.isEmpty()) {
      unassigned.removeAll(new HashSet<>(own));
      own.forEach(partition -> unreported.add(partition.index()));
      context.assignSplits(new SplitsAssignment<>(Map.of(reader, own)));
    }
    if (input.ends() && toldOfEnd.add(reader)) {
      context.signalNoMoreSplits(reader);
    }
  }

  private void survey() {
    long started = now();
    nextSurvey = NEVER;
    KnownTopic asked = known;
    TopicWatermark timeBefore = time;
    Map<Integer, Progress> noted = Map.copyOf(progress);
    boolean isWhole =
        reports.size() == context.currentParallelism()
            && unassigned.isEmpty()
            && unreported.isEmpty();
    boolean isWaking = reports.values().stream().anyMatch(Report::isIdle);
    context.callAsync(
        () -> surveyor.survey(asked),
        (survey, error) -> {
          nextSurvey = started + SURVEY_MILLIS;
          if (error == null) {
            accept(survey);
          } else {
            tolerate(error);
          }
          if (time == null || time != timeBefore) {
            return;
          }
          if (error == null && isWhole && survey.topic().unassigned().isEmpty()) {
            time.addRound(now(), noted, survey.ends(), survey.unwritable(), isWaking);
            noteEmptyPartitions();
          } else {
            time.skipRound();
          }
        });
  }

  private void accept(Survey survey) {
    if (isAway) {
      LOG.info("topic {}: its brokers answer again", input.topic().name());
    }
    if (!isChecked || !survey.topic().unassigned().isEmpty()) {
      nextEmptyCheck = now() + EMPTY_MILLIS;
    }
    known = survey.topic();
    if (timing.hasLaterStage() && known.partitions() > context.currentParallelism()) {
      throw input
          .topic()
          .lastingRefusal(
              "a task reads several of its partitions, and only the first `time` stage on a topic"
                  + " tells them apart\n"
                  + JobInput.Timing.ONE_STAGE);
    }
    unassigned.addAll(known.unassigned());
    isChecked = true;
    isAway = false;
    missingSince = NEVER;
  }

  /** Throws unless the error is an outage of a topic that has been read. */
  private void tolerate(Throwable error) {
    boolean isStarting = known.partitions() == 0;
    if (error instanceof UnknownTopicOrPartitionException) {
      missingSince = Math.min(missingSince, now());
      if (now() - missingSince >= MISSING_MILLIS) {
        throw isStarting
            ? input.topic().refusal("there is no such topic on " + input.topic().brokers())
            : surveyor.notTheSame("it was deleted");
      }
      return;
    }
    if (error instanceof SuppressRestartsException refusal) {
      throw refusal;
    }
    if (isStarting || !(error instanceof RetriableException)) {
      throw input.topic().failure("cannot read it from " + input.topic().brokers(), error);
    }
    missingSince = NEVER;
    if (!isAway) {
      isAway = true;
      LOG.warn("topic {}: waiting for its brokers: {}", input.topic().name(), error.toString());
    }
  }

  private void noteEmptyPartitions() {
    if (now() < nextEmptyCheck || timing.times().stage().hasIdle() || input.ends()) {
      return;
    }
    List<Integer> empty =
        progress.values().stream()
            .map(Progress::partition)
            .filter(partition -> partition.watermark() == Long.MIN_VALUE)
            .map(Partition::index)
            .sorted()
            .toList();
    if (empty.size() == progress.size()) {
      return;
    }
    nextEmptyCheck = NEVER;
    if (!empty.isEmpty()) {
      LOG.warn(
          "topic {}: time waits for the partitions {}, which have had no row\n"
              + "hint: `idle 30s` on the `time` stage ends that wait",
          input.topic().name(),
          empty);
    }
  }

  private static long now() {
    return SystemClock.getInstance().relativeTimeMillis();
  }

  @Override
  public KnownTopic snapshotState(long checkpoint) {
    return known.with(unassigned);
  }

  @Override
  public void close() {
    if (surveyor != null) {
      surveyor.close();
    }
  }
}
