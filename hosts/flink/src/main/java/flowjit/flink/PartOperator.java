package flowjit.flink;

import java.io.Serializable;
import java.util.List;
import java.util.concurrent.ScheduledFuture;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedMultiInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.TwoInputStreamOperator;
import org.apache.flink.streaming.api.operators.util.PausableRelativeClock;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Runs one part. Rows gather in batches, which go in before anything that could overtake them. */
abstract class PartOperator extends AbstractStreamOperator<Row> {
  private static final long serialVersionUID = 1;
  private static final int BATCH_ROWS = 4096;
  private static final long BATCH_DELAY_MILLIS = 10;
  private static final long IDLE_CHECK_MILLIS = 100;

  /**
   * @param fields for each input, those that the part reads
   * @param ownTime from which it makes watermarks, in place of the ones that come in; or null
   */
  record Setup(
      byte[] request, int index, Part part, List<List<InputField>> fields, TimeStage ownTime)
      implements Serializable {}

  private final Setup setup;

  private transient NativePart part;
  private transient KeyGroups keyGroups; // Null if the part has no state.
  private transient Columns[] batches;
  private transient int[][] groups; // Of each row in the batches.
  private transient PartMetrics counters;
  private transient TaskWatermark generator;
  private transient ListState<Long> savedWatermark; // Only `idle` needs it.
  private transient boolean isUpgrading;
  private transient long emittedWatermark;
  private transient long greatestUpstream;
  private transient ScheduledFuture<?> timer;
  private transient long timerTime;

  private PartOperator(Setup setup) {
    this.setup = setup;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    if (getContainingTask().getEnvironment().getJobType() == JobType.BATCH) {
      throw BatchMode.refusal();
    }
    // No timer of Flink's is set, and RocksDB would save heap timers in the key groups' place.
    timeServiceManager = null;
    if (hasIdle()) {
      savedWatermark =
          context
              .getOperatorStateStore()
              .getListState(new ListStateDescriptor<>("watermark", Types.LONG));
    }
    if (setup.part.placement() != Part.Placement.LOCAL) {
      keyGroups = new KeyGroups(getRuntimeContext().getTaskInfo());
    }
    part =
        new NativePart(
            setup.request,
            setup.index,
            keyGroups == null ? 1 : keyGroups.count(),
            context.isRestored()
                || CheckpointingOptions.isCheckpointingEnabled(
                    getContainingTask().getJobConfiguration()),
            new PartOutputs(setup.part, output),
            () -> Micros.ofMillis(now()));
    restore(context);
  }

  private void restore(StateInitializationContext context) throws Exception {
    // An input's has one even without state, to refuse if all that had some are gone.
    if (keyGroups != null || setup.part.inputs().get(0).isUsers()) {
      SavedManifest.exchange(part, context);
    }
    if (keyGroups != null) {
      keyGroups.restore(part, context.getRawKeyedStateInputs());
    }
    var given =
        getContainingTask()
            .getEnvironment()
            .getTaskStateManager()
            .prioritizedOperatorState(getOperatorID());
    String report =
        part.endRestore(keyGroups == null && !given.getJobManagerRawKeyedState().isEmpty());
    isUpgrading = !report.isEmpty();
    if (isUpgrading && getRuntimeContext().getTaskInfo().getIndexOfThisSubtask() == 0) {
      LOG.info("the upgrade of {}:\n{}", getOperatorName(), report.stripTrailing());
    }
  }

  @Override
  public void open() throws Exception {
    super.open();
    batches =
        setup.fields.stream().map(each -> new Columns(each, BATCH_ROWS)).toArray(Columns[]::new);
    groups = new int[batches.length][BATCH_ROWS];
    counters = new PartMetrics(getMetricGroup());
    emittedWatermark = Long.MIN_VALUE;
    greatestUpstream = Long.MIN_VALUE;
    timerTime = Long.MAX_VALUE;
    if (setup.ownTime != null) {
      var clock = new PausableRelativeClock(getProcessingTimeService().getClock());
      getContainingTask()
          .getEnvironment()
          .getMetricGroup()
          .getIOMetricGroup()
          .registerBackPressureListener(clock);
      long restored = Long.MIN_VALUE;
      for (long each : hasIdle() ? savedWatermark.get() : List.<Long>of()) {
        restored = Math.max(restored, each);
      }
      generator = new TaskWatermark(setup.ownTime, clock, restored);
    }
    wakeBy(now()); // Restored timers may be due.
  }

  private boolean hasIdle() {
    return setup.ownTime != null && setup.ownTime.hasIdle();
  }

  final void take(int input, KeySelector<?, ?> keySelector, Row row) throws Exception {
    if (row.getKind() != RowKind.INSERT) {
      throw new FlowException(
          "a query reads only inserted rows, and this one changes another: " + row);
    }
    Columns batch = batches[input];
    if (batch.size() == 0) {
      wakeBy(now() + BATCH_DELAY_MILLIS);
    }
    if (keyGroups != null) {
      @SuppressWarnings("unchecked")
      Object key = ((KeySelector<Row, ?>) keySelector).getKey(row);
      groups[input][batch.size()] = keyGroups.of(key);
    }
    batch.add(row);
    if (batch.isFull()) {
      flush();
    }
  }

  private void flush() {
    if (isUpgrading) {
      isUpgrading = false;
      part.advanceClock(); // It gives the rows that the upgrade has set free.
    }
    for (int input = 0; input < batches.length; input++) {
      if (batches[input].size() == 0) {
        continue;
      }
      part.push(input, batches[input], keyGroups == null ? null : groups[input]);
      batches[input].clear();
      if (generator != null && part.greatestTime() != Long.MIN_VALUE) {
        generator.addRow(Micros.toMillis(part.greatestTime()));
        generateWatermark();
      }
    }
  }

  private void generateWatermark() {
    long watermark = generator.update();
    if (watermark != Long.MIN_VALUE) {
      output.emitWatermarkStatus(WatermarkStatus.ACTIVE);
      advance(watermark);
    }
    // So that it holds back no other task, whose rows may come faster than the clock goes.
    if (generator.isIdle()) {
      output.emitWatermarkStatus(WatermarkStatus.IDLE);
    }
  }

  // The last watermark waits for finish(), since Flink also sends it when inputs are only idle.
  @Override
  public void processWatermark(Watermark mark) {
    if (noteIfLast(mark) != Long.MAX_VALUE && generator == null) {
      flush();
      advance(mark.getTimestamp());
      wakeBy(now() + BATCH_DELAY_MILLIS);
    }
  }

  /** Gives the watermark, or Long.MAX_VALUE for a last one. */
  final long noteIfLast(Watermark mark) {
    long watermark = mark.getTimestamp();
    if (!LastWatermark.is(watermark)) {
      return watermark;
    }
    greatestUpstream = Math.max(greatestUpstream, LastWatermark.greatestIn(watermark));
    return Long.MAX_VALUE;
  }

  private void advance(long watermark) {
    part.advanceWatermark(Micros.ofWatermark(watermark));
    long outgoing = Math.min(watermark, Micros.toWatermark(part.watermark()));
    if (outgoing > emittedWatermark) {
      emittedWatermark = outgoing;
      output.emitWatermark(new Watermark(outgoing));
    }
  }

  @Override
  public void processWatermarkStatus(WatermarkStatus status) throws Exception {
    flush();
    super.processWatermarkStatus(status);
  }

  private long now() {
    return getProcessingTimeService().getCurrentProcessingTime();
  }

  private void wakeBy(long time) {
    if (time >= timerTime) {
      return;
    }
    if (timer != null) {
      timer.cancel(false);
    }
    timerTime = time;
    timer = getProcessingTimeService().registerTimer(time, this::wake);
  }

  private void wake(long time) {
    if (time != timerTime) {
      return;
    }
    timerTime = Long.MAX_VALUE;
    flush();
    part.advanceClock();
    if (hasIdle()) {
      generateWatermark();
      wakeBy(now() + IDLE_CHECK_MILLIS);
    }
    if (part.deadline() != Long.MAX_VALUE) {
      wakeBy(Micros.toMillisUp(part.deadline()));
    }
    counters.update(part.counters());
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    flush();
  }

  @Override
  protected boolean isUsingCustomRawKeyedState() {
    return true;
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    if (keyGroups != null) {
      keyGroups.save(part, context.getRawKeyedOperatorStateOutput());
    }
    if (hasIdle()) {
      savedWatermark.update(List.of(generator.toSave()));
    }
  }

  @Override
  public void finish() {
    flush();
    part.finish(greatestUpstream);
    boolean isInner = setup.part.outputs().stream().noneMatch(Part.Output::isResult);
    if (hasIdle() && isInner) {
      // With the other tasks idle, Flink would take its last watermark for that of them all.
      output.emitWatermarkStatus(WatermarkStatus.IDLE);
    } else {
      output.emitWatermarkStatus(WatermarkStatus.ACTIVE);
      long last = isInner ? LastWatermark.of(part.greatestTime()) : Long.MAX_VALUE;
      output.emitWatermark(new Watermark(last));
    }
    counters.update(part.counters());
  }

  @Override
  public void close() throws Exception {
    if (part != null) {
      part.close();
    }
    if (counters != null && counters.droppedLateRows() > 0) {
      LOG.warn(
          "{} dropped {} late rows; `lag {}ms` would have kept them all",
          getOperatorName(),
          counters.droppedLateRows(),
          Micros.toMillisUp(counters.lagNeeded()));
    }
    super.close();
  }

  // No state of Flink's is read, so finding its current key would be wasted.
  @Override
  @SuppressWarnings("rawtypes")
  public void setKeyContextElement1(StreamRecord element) {}

  @Override
  @SuppressWarnings("rawtypes")
  public void setKeyContextElement2(StreamRecord element) {}

  static final class OneInput extends PartOperator implements OneInputStreamOperator<Row, Row> {
    private static final long serialVersionUID = 1;

    OneInput(Setup setup) {
      super(setup);
    }

    @Override
    public void processElement(StreamRecord<Row> element) throws Exception {
      take(0, stateKeySelector1, element.getValue());
    }
  }

  static final class TwoInputs extends PartOperator
      implements TwoInputStreamOperator<Row, Row, Row>, BoundedMultiInput {
    private static final long serialVersionUID = 1;

    private transient InputWatermarks inputs;
    private transient long followed;
    private transient boolean isIdle;

    TwoInputs(Setup setup) {
      super(setup);
    }

    @Override
    public void open() throws Exception {
      super.open();
      inputs = new InputWatermarks();
      followed = Long.MIN_VALUE;
    }

    @Override
    public void processWatermark1(Watermark mark) throws Exception {
      inputs.advance(0, noteIfLast(mark));
      followInputs();
    }

    @Override
    public void processWatermark2(Watermark mark) throws Exception {
      inputs.advance(1, noteIfLast(mark));
      followInputs();
    }

    @Override
    public void endInput(int number) throws Exception {
      inputs.advance(number - 1, Long.MAX_VALUE);
      followInputs();
    }

    @Override
    protected void processWatermarkStatus(WatermarkStatus status, int input) throws Exception {
      inputs.setIdle(input, status.isIdle());
      followInputs();
    }

    // Flink drops a watermark from a task that is marked idle.
    private void followInputs() throws Exception {
      if (inputs.combined() > followed) {
        followed = inputs.combined();
        setIdle(false);
        processWatermark(new Watermark(followed));
      }
      setIdle(inputs.areIdle());
    }

    private void setIdle(boolean idle) throws Exception {
      if (idle != isIdle) {
        isIdle = idle;
        processWatermarkStatus(idle ? WatermarkStatus.IDLE : WatermarkStatus.ACTIVE);
      }
    }

    @Override
    public void processElement1(StreamRecord<Row> element) throws Exception {
      take(0, stateKeySelector1, element.getValue());
    }

    @Override
    public void processElement2(StreamRecord<Row> element) throws Exception {
      take(1, stateKeySelector2, element.getValue());
    }
  }
}
