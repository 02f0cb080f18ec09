package flowjit.flink;

import flowjit.flink.TopicSource.Progress;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * The watermark of a topic: the least of its partitions' that are not quiet. If all are, it is the
 * greatest, and moves with the wall clock. Times are milliseconds.
 *
 * <p>It goes in rounds: the readers' progress is noted, and then the brokers are surveyed. A round
 * counts once the next shows which partitions have been read to the ends that it found. So a row
 * that was written before the rows that move the watermark is never passed, though its partition is
 * new or was quiet.
 */
final class TopicWatermark {
  // A round that takes this much more than twice the shortest of the last few spans an outage.
  private static final long PATIENCE = 500;
  private static final int RECENT_ROUNDS = 8;

  private final TimeStage stage;
  private final Map<Integer, Long> silences = new HashMap<>();
  private final Deque<Long> recentRounds = new ArrayDeque<>();
  private Map<Integer, Progress> noted = Map.of();
  private Map<Integer, Long> ends = Map.of();
  private long surveyedAt;
  private long watermark = Long.MIN_VALUE;
  private boolean areAllQuiet;

  TopicWatermark(TimeStage stage, long now) {
    this.stage = stage;
    surveyedAt = now;
  }

  long watermark() {
    return watermark;
  }

  /** Whether the topic should hold back no other input, given the readers' latest progress. */
  boolean isIdle(long now, Map<Integer, Progress> latest) {
    return areAllQuiet
        && !isOutage(now - surveyedAt)
        && latest.size() == noted.size()
        && latest.values().stream().noneMatch(this::hasNewRows);
  }

  /** For a round that failed, or in which a partition was with no reader. */
  void skipRound() {
    areAllQuiet = false;
  }

  /**
   * @param progress of every partition, from before the survey began
   * @param unwritable partitions that have an outage of their own
   * @param isWaking whether a reader is still marked idle, so that Flink would not wait for it
   */
  void addRound(
      long now,
      Map<Integer, Progress> progress,
      Map<Integer, Long> newEnds,
      Set<Integer> unwritable,
      boolean isWaking) {
    long elapsed = now - surveyedAt;
    boolean wasOutage = isOutage(elapsed);
    long least = Long.MAX_VALUE;
    long greatest = Long.MIN_VALUE;
    long leastSilence = Long.MAX_VALUE;
    for (Progress each : progress.values()) {
      Partition partition = each.partition();
      watermark = Math.max(watermark, partition.topicWatermark());
      if (partition.hasEnded()) {
        continue;
      }
      boolean wasAway = wasOutage || unwritable.contains(partition.index());
      long silence = stage.hasIdle() ? countSilence(each, elapsed, wasAway) : -1;
      Progress counted = stage.hasIdle() ? noted.get(partition.index()) : each;
      long own = counted == null ? Long.MIN_VALUE : counted.partition().watermark();
      greatest = Math.max(greatest, own);
      if (silence >= 0 && silence >= stage.idleMillis()) {
        leastSilence = Math.min(leastSilence, silence);
      } else {
        least = Math.min(least, own);
      }
    }
    areAllQuiet = least == Long.MAX_VALUE && leastSilence != Long.MAX_VALUE;
    if (areAllQuiet) {
      watermark = Math.max(watermark, greatest);
      if (watermark != Long.MIN_VALUE) {
        watermark += Math.min(elapsed, leastSilence - stage.idleMillis());
      }
    } else if (least != Long.MAX_VALUE && !isWaking) {
      watermark = Math.max(watermark, least);
    }

    if (!noted.isEmpty()) {
      recentRounds.addLast(elapsed);
    }
    if (recentRounds.size() > RECENT_ROUNDS) {
      recentRounds.removeFirst();
    }
    noted = progress;
    ends = newEnds;
    surveyedAt = now;
  }

  /**
   * Gives how long the partition has been silent, or -1 if it is not known to be silent now.
   *
   * <p>An outage is taken back from the silence, because producers' delayed rows land just after
   * it. With `idle 10s`, a partition that was silent for an hour is waited for again for 3 s after
   * an outage of 3 s, and for 10 s after any longer than that.
   */
  private long countSilence(Progress progress, long elapsed, boolean wasOutage) {
    int index = progress.partition().index();
    if (hasNewRows(progress)) {
      silences.remove(index);
      return -1;
    }
    long silence = silences.getOrDefault(index, 0L);
    if (wasOutage) {
      silences.put(index, Math.max(0, Math.min(silence, stage.idleMillis()) - elapsed));
      return -1;
    }
    if (progress.partition().offset() < ends.get(index)) {
      return -1;
    }
    silences.put(index, silence + elapsed);
    return silence + elapsed;
  }

  private boolean hasNewRows(Progress progress) {
    Progress before = noted.get(progress.partition().index());
    return before == null || before.rows() != progress.rows();
  }

  private boolean isOutage(long elapsed) {
    return elapsed > PATIENCE + (recentRounds.isEmpty() ? 0 : 2 * Collections.min(recentRounds));
  }
}
