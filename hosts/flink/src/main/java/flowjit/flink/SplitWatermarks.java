package flowjit.flink;

import java.util.List;
import org.apache.flink.api.common.eventtime.TimestampAssigner;
import org.apache.flink.api.common.eventtime.TimestampAssignerSupplier;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkGeneratorSupplier;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.types.Row;

/** Works out a part's `time` stage inside the source, where each split has its own watermark. */
record SplitWatermarks(byte[] request, int part, List<InputField> fields, TimeStage time)
    implements WatermarkStrategy<Row> {
  @Override
  public WatermarkGenerator<Row> createWatermarkGenerator(
      WatermarkGeneratorSupplier.Context context) {
    return time.watermarks(context.getInputActivityClock());
  }

  @Override
  public TimestampAssigner<Row> createTimestampAssigner(TimestampAssignerSupplier.Context context) {
    NativePart peeker =
        new NativePart(request, part, 1, null, () -> Micros.ofMillis(System.currentTimeMillis()));
    Columns one = new Columns(fields, 1);
    return (row, ignored) -> {
      if (TextInput.isBad(row)) {
        return TimestampAssigner.NO_TIMESTAMP;
      }
      one.clear();
      one.add(row);
      long micros = peeker.peekTime(one);
      return micros == Long.MIN_VALUE ? TimestampAssigner.NO_TIMESTAMP : Micros.toMillis(micros);
    };
  }
}
