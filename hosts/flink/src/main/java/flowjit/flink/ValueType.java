package flowjit.flink;

import java.io.Serializable;
import java.time.Duration;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;

/** A type of the language. */
record ValueType(Kind kind, int scale) implements Serializable {
  /** In the order of TypeKind in base/type.h. */
  enum Kind {
    NULL,
    BOOL,
    INT,
    FLOAT,
    DECIMAL,
    STRING,
    TIME,
    DURATION
  }

  static ValueType of(Kind kind) {
    return new ValueType(kind, 0);
  }

  /** How many words a value takes. */
  int width() {
    return kind == Kind.DECIMAL ? 2 : 1;
  }

  /** Between parts, times and durations stay microseconds. */
  ValueType inTransit() {
    return kind == Kind.TIME || kind == Kind.DURATION ? of(Kind.INT) : this;
  }

  TypeInformation<?> information() {
    return switch (kind) {
      case BOOL -> Types.BOOLEAN;
      case INT -> Types.LONG;
      case FLOAT -> Types.DOUBLE;
      case DECIMAL -> Types.BIG_DEC;
      case NULL, STRING -> Types.STRING;
      case TIME -> Types.INSTANT;
      case DURATION -> TypeInformation.of(Duration.class);
    };
  }
}
