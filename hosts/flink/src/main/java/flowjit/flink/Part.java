package flowjit.flink;

import java.io.Serializable;
import java.util.List;

/**
 * A piece of the plan that runs as one operator; cut.h says more.
 *
 * @param operator its name in savepoints
 * @param time the query's `time` stage if it is here, or null
 */
record Part(
    String operator,
    String title,
    Placement placement,
    TimeStage time,
    List<Input> inputs,
    List<Output> outputs)
    implements Serializable {
  enum Placement {
    LOCAL,
    KEYED,
    SINGLE
  }

  /**
   * @param part which gives the rows, or -1 for one of the user's streams
   * @param index of that part's outputs, or of the query's inputs
   */
  record Input(int part, int index, List<Integer> keys, List<Integer> fields)
      implements Serializable {
    boolean isUsers() {
      return part < 0;
    }
  }

  /**
   * @param isResult otherwise it feeds other parts
   * @param timed whether the last column is the row's event time
   */
  record Output(boolean isResult, String name, boolean timed, List<Column> columns)
      implements Serializable {
    /** Those of its Rows. Between parts, two columns may have had one name. */
    List<Column> rowColumns() {
      if (isResult) {
        return List.copyOf(columns.subList(0, columns.size() - (timed ? 1 : 0)));
      }
      return Column.numbered(columns.stream().map(each -> each.type().inTransit()).toList());
    }
  }

  static Part read(Fields.Reader in) {
    return new Part(
        in.text(),
        in.text(),
        Placement.values()[in.index()],
        in.flag() ? new TimeStage(in.number(), in.number()) : null,
        in.list(() -> new Input(in.index(), in.index(), in.list(in::index), in.list(in::index))),
        in.list(() -> new Output(in.flag(), in.text(), in.flag(), in.list(() -> Column.read(in)))));
  }
}
