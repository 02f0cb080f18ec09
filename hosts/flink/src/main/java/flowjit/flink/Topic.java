package flowjit.flink;

import java.io.Serializable;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** A kafka:// address, as the command takes it. */
record Topic(String brokers, String name, Map<String, String> options) implements Serializable {
  static final String SCHEME = "kafka://";

  private static final Pattern ADDRESS =
      Pattern.compile(SCHEME + "([^/@?]+)/([\\w.-]{1,249})(?:\\?(.+))?");
  private static final Pattern NOT_IN_FLINK =
      Pattern.compile("(registry|schema|headers)=.*|format=(avro|protobuf)");

  // No message shows the whole address, in case someone has put a password in it.
  static Topic parse(String address, List<String> allowed) {
    Matcher parts = ADDRESS.matcher(address);
    if (!parts.matches()) {
      throw new FlowException(
          "a Kafka address is kafka://HOST:PORT/TOPIC; a user and password go in --kafka-config");
    }
    Topic topic = new Topic(parts.group(1), parts.group(2), new HashMap<>());
    for (String option : parts.group(3) == null ? new String[0] : parts.group(3).split("&")) {
      String[] pair = option.split("=", 2);
      if (NOT_IN_FLINK.matcher(option).matches()) {
        throw topic.refusal(
            "inside Flink there are no schemas, Avro, Protobuf or headers\n"
                + "hint: use `flowjit run`, which can also copy the topic to one of plain JSON");
      }
      if (pair.length < 2 || !allowed.contains(pair[0])) {
        throw topic.refusal("its options are NAME=VALUE, for any of " + String.join(", ", allowed));
      }
      // A plus belongs to a time's offset, and is no space.
      String value = URLDecoder.decode(pair[1].replace("+", "%2B"), StandardCharsets.UTF_8);
      if (topic.options.put(pair[0], value) != null) {
        throw topic.refusal(pair[0] + " is given twice");
      }
    }
    return topic;
  }

  String format() {
    return switch (options.getOrDefault("format", "json")) {
      case "json", "jsonl" -> "jsonl";
      case "csv", "tsv" -> options.get("format");
      default -> throw refusal("format must be json, csv or tsv");
    };
  }

  FlowException refusal(String reason) {
    return new FlowException("topic " + name + ": " + reason);
  }

  /** One that no restart would cure, so that Flink lets the job fail. */
  RuntimeException lastingRefusal(String reason) {
    return new SuppressRestartsException(refusal(reason));
  }

  FlowException failure(String what, Throwable cause) {
    FlowException failure = refusal(what + ": " + cause.getMessage());
    failure.initCause(cause);
    return failure;
  }
}
