package flowjit.flink;

import java.nio.charset.StandardCharsets;

/** A wrong query, a bad row or an unfit savepoint. The message is meant for people. */
public final class FlowException extends RuntimeException {
  private static final long serialVersionUID = 1;

  FlowException(String message) {
    super(message);
  }

  /** For the native library. */
  FlowException(byte[] message) {
    super(new String(message, StandardCharsets.UTF_8));
  }
}
