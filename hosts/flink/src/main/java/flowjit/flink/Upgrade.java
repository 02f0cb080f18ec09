package flowjit.flink;

import java.util.List;

/**
 * Whether a savepoint of another query may be restored, and how hints name the two options.
 *
 * @param discard the saved stages that start empty
 */
record Upgrade(boolean isAllowed, List<Integer> discard, String option, String discardOption) {
  Upgrade {
    if (!isAllowed && !discard.isEmpty()) {
      throw new FlowException("only an upgrade can discard a stage's state\nhint: add " + option);
    }
    if (discard.stream().anyMatch(stage -> stage < 0)) {
      throw new FlowException(discardOption + " takes the number of a stage");
    }
  }

  void write(Fields.Writer out) {
    out.flag(isAllowed).list(discard, stage -> out.number(stage));
    out.text(option).text(discardOption);
  }
}
