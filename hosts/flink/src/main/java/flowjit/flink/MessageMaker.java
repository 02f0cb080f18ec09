package flowjit.flink;

import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Arrays;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;
import org.slf4j.LoggerFactory;

/** Turns results into the timestamps, keys and values of messages that the topic takes. */
final class MessageMaker extends ProcessFunction<Row, Row> {
  static final TypeInformation<Row> TYPE =
      Types.ROW(Types.LONG, Types.PRIMITIVE_ARRAY(Types.BYTE), Types.PRIMITIVE_ARRAY(Types.BYTE));
  static final OutputTag<Row> REFUSED =
      new OutputTag<>("refused", Column.rowType(PartOutputs.REJECTS.columns()));

  private static final long serialVersionUID = 1;
  private static final int SHOWN_CHARACTERS = 200;

  /** What becomes of a row that the topic would refuse. */
  enum Unfit {
    FAIL,
    REJECT,
    /** For rejects themselves, which may be there because they are too long. */
    SHORTEN
  }

  private final OutputTopic output;
  private final Unfit unfit;
  private transient TextOutput.Writer writer;
  private transient TopicLimits limits;
  private transient boolean hasWarned;

  MessageMaker(OutputTopic output, Unfit unfit) {
    this.output = output;
    this.unfit = unfit;
  }

  @Override
  public void open(OpenContext context) {
    writer = output.text().open(1);
  }

  @Override
  public void processElement(Row row, Context context, Collector<Row> out)
      throws InterruptedException {
    if (limits == null) {
      limits = TopicLimits.of(output);
    }
    writer.add(row);
    byte[] line = writer.takeLines();
    byte[] value = Arrays.copyOf(line, line.length - 1);
    byte[] key = output.key() < 0 ? null : writer.value(output.key());
    Instant stamp = output.time() < 0 ? null : (Instant) row.getField(output.time());
    Long time = stamp == null ? null : stamp.toEpochMilli();

    String refusal = limits.refusalOf(time, key, value);
    if (refusal == null) {
      warnIfExpired(time, value);
      out.collect(Row.of(time, key, value));
    } else if (unfit == Unfit.REJECT) {
      String reason = output.topic().refusal(refusal.replace("\nhint: ", "; ")).getMessage();
      context.output(REFUSED, Row.of(reason, textOf(value)));
    } else if (unfit == Unfit.SHORTEN
        && limits.refusalOfSize(key, value) != null
        && row.<String>getFieldAs(1).length() > SHOWN_CHARACTERS) {
      String text = row.getFieldAs(1);
      processElement(Row.of(row.getField(0), cut(text, text.length() / 2)), context, out);
    } else {
      String other = unfit == Unfit.FAIL ? "; --rejects sets such rows aside" : "";
      throw output.topic().refusal("row " + shown(value) + ": " + refusal + other);
    }
  }

  private void warnIfExpired(Long time, byte[] value) {
    if (!hasWarned && time != null && limits.hasExpired(time)) {
      hasWarned = true;
      LoggerFactory.getLogger(MessageMaker.class)
          .warn(
              "topic {}: row {}: the result's time is older than the topic's retention, which may"
                  + " delete it at once\n"
                  + "hint: raise the topic's retention.ms, or drop time= from the address",
              output.topic().name(),
              shown(value));
    }
  }

  private static String textOf(byte[] value) {
    return new String(value, StandardCharsets.UTF_8);
  }

  private static String shown(byte[] value) {
    return cut(textOf(value), SHOWN_CHARACTERS);
  }

  private static String cut(String text, int length) {
    if (text.length() <= length) {
      return text;
    }
    boolean splitsPair = Character.isLowSurrogate(text.charAt(length));
    return text.substring(0, splitsPair ? length - 1 : length) + "...";
  }

  @Override
  public void close() {
    if (writer != null) {
      writer.close();
    }
  }
}
