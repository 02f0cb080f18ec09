package flowjit.flink;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * What is known of a query before it has streams.
 *
 * @param packed its text, params and imports, for the native library
 * @param inputs their names; "" if it does not name its only one
 * @param streams what can be an output; "" is the main one
 */
record ParsedQuery(byte[] packed, List<String> inputs, List<String> streams)
    implements Serializable {
  static ParsedQuery parse(String fileName, byte[] text, Map<String, String> params) {
    Fields.Writer out = new Fields.Writer().text(fileName).bytes(text);
    out.list(params.entrySet(), param -> out.text(param.getKey()).text(param.getValue()));
    Fields.Reader in = new Fields.Reader(Native.describeQuery(out.toBytes()));
    return new ParsedQuery(in.bytes(), in.list(in::text), in.list(in::text));
  }

  /** What `given` has for each input, in their order. "" stands for the only input. */
  <T> List<T> forEachInput(Map<String, T> given) {
    if (inputs.size() == 1 && given.size() == 1 && given.containsKey("")) {
      return List.of(given.get(""));
    }
    for (String name : given.keySet()) {
      if (!inputs.contains(name)) {
        throw new FlowException(
            (name.isEmpty() ? "name the input" : "the query has no input " + name)
                + (inputs.contains("") ? "" : "; it reads " + String.join(", ", inputs)));
      }
    }
    for (String name : inputs) {
      if (!given.containsKey(name)) {
        throw new FlowException(("nothing is given for the query's input " + name).strip());
      }
    }
    return inputs.stream().map(given::get).toList();
  }
}
