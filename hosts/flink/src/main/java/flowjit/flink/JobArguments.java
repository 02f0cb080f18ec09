package flowjit.flink;

import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.cli.CommandLine;
import org.apache.commons.cli.DefaultParser;
import org.apache.commons.cli.Options;
import org.apache.commons.cli.ParseException;

/** The job jar's command line, which is a part of that of `flowjit run`. */
final class JobArguments {
  private static final String USAGE =
      """
      usage: flink run flowjit-flink-job.jar QUERY.flow [INPUT...] --output [NAME=]SINK [OPTIONS]
        A source is a file, a folder or kafka://HOST:PORT/TOPIC. A sink is a folder or a topic.
        --input NAME=SOURCE, --param NAME=VALUE, --rejects SINK, --name JOB, --kafka-config FILE,
        --format csv|tsv|jsonl, --escape-formulas, --upgrade, --discard STAGE,
        and the options of `flowjit run` for reading""";
  private static final String WITH_VALUES =
      "input output param rejects name kafka-config format input-format delimiter decimal-mark"
          + " date-order time-format encoding header-line null discard";
  private static final List<String> REPEATED =
      List.of("input", "output", "param", "null", "discard");
  private static final String FLAGS = "escape-formulas no-header trim upgrade";
  private static final Pattern NAMED = Pattern.compile("(?Us)(\\w+)=(.*)");
  private static final List<String> FORMATS = List.of("csv", "tsv", "jsonl");
  private static final List<String> INPUT_FORMATS =
      List.of("csv", "tsv", "jsonl", "lines", "logfmt", "access");
  private static final List<String> DATE_ORDERS = List.of("dmy", "mdy", "ymd");

  private final CommandLine line;

  JobArguments(String... words) {
    Options options = new Options();
    for (String name : WITH_VALUES.split(" ")) {
      options.addOption(null, name, true, "");
    }
    for (String name : FLAGS.split(" ")) {
      options.addOption(null, name, false, "");
    }
    try {
      line =
          DefaultParser.builder()
              .setAllowPartialMatching(false)
              .setStripLeadingAndTrailingQuotes(false)
              .build()
              .parse(options, words);
    } catch (ParseException error) {
      throw new FlowException(error.getMessage() + "\n" + USAGE);
    }
    for (String name : WITH_VALUES.split(" ")) {
      if (!REPEATED.contains(name)
          && line.hasOption(name)
          && line.getOptionValues(name).length > 1) {
        throw new FlowException("--" + name + " is given twice");
      }
    }
    if (line.getArgList().isEmpty() || !line.hasOption("output")) {
      throw new FlowException("name a query and an --output\n" + USAGE);
    }
  }

  ParsedQuery query() {
    try {
      FlowQuery query = FlowQuery.read(queryFile());
      for (Map.Entry<String, String> param : named("param")) {
        if (param.getKey().isEmpty()) {
          throw new FlowException("--param takes NAME=VALUE");
        }
        query.param(param.getKey(), param.getValue());
      }
      return query.parse();
    } catch (IOException error) {
      throw new FlowException("cannot read the query " + queryFile() + ": " + error);
    }
  }

  String name() {
    return line.getOptionValue("name", String.valueOf(queryFile().getFileName()));
  }

  /** The addresses of each input; "" is the only one. */
  Map<String, List<String>> inputs() {
    List<Map.Entry<String, String>> given = new ArrayList<>(named("input"));
    line.getArgList().stream().skip(1).forEach(address -> given.add(Map.entry("", address)));
    Map<String, List<String>> inputs = new LinkedHashMap<>();
    for (Map.Entry<String, String> each : given) {
      inputs.computeIfAbsent(each.getKey(), name -> new ArrayList<>()).add(each.getValue());
    }
    return inputs;
  }

  /** The address of each output, with the names that FlowQuery gives them. */
  Map<String, String> outputs() {
    Map<String, String> outputs = new LinkedHashMap<>();
    for (Map.Entry<String, String> each : named("output")) {
      if (outputs.put(each.getKey(), each.getValue()) != null) {
        throw new FlowException("--output is given twice for one stream");
      }
    }
    if (line.hasOption("rejects")) {
      outputs.put(FlowQuery.REJECTS, line.getOptionValue("rejects"));
    }
    return outputs;
  }

  Upgrade upgrade() {
    List<Integer> discard = new ArrayList<>();
    for (String stage : values("discard")) {
      discard.add(stage.matches("[0-9]{1,9}") ? Integer.parseInt(stage) : -1);
    }
    return new Upgrade(line.hasOption("upgrade"), discard, "--upgrade", "--discard STAGE");
  }

  TextOutput writing(ParsedQuery query, List<Column> columns) {
    return new TextOutput(
        query, line.hasOption("escape-formulas"), choice("format", FORMATS, "csv"), columns);
  }

  ReadOptions reading() {
    String headerLine = line.getOptionValue("header-line", "0");
    if (!headerLine.matches("[0-9]{1,9}")) {
      throw new FlowException("--header-line takes a line number, from 1");
    }
    return new ReadOptions(
        choice("input-format", INPUT_FORMATS, ""),
        character("delimiter"),
        character("decimal-mark"),
        DATE_ORDERS.indexOf(choice("date-order", DATE_ORDERS, "")) + 1,
        line.getOptionValue("time-format", ""),
        line.getOptionValue("encoding", ""),
        line.hasOption("no-header"),
        Long.parseLong(headerLine),
        line.hasOption("trim"),
        values("null"));
  }

  KafkaSettings kafkaSettings() {
    Properties settings = new Properties();
    if (line.hasOption("kafka-config")) {
      try (Reader file = Files.newBufferedReader(Path.of(line.getOptionValue("kafka-config")))) {
        settings.load(file);
      } catch (IOException error) {
        throw new FlowException("cannot read the --kafka-config file: " + error);
      }
    }
    return KafkaSettings.of(settings);
  }

  private Path queryFile() {
    return Path.of(line.getArgList().get(0));
  }

  private List<String> values(String option) {
    return line.hasOption(option) ? List.of(line.getOptionValues(option)) : List.of();
  }

  /** Each [NAME=]VALUE of an option. */
  private List<Map.Entry<String, String>> named(String option) {
    List<Map.Entry<String, String>> entries = new ArrayList<>();
    for (String given : values(option)) {
      Matcher parts = NAMED.matcher(given);
      entries.add(
          parts.matches() ? Map.entry(parts.group(1), parts.group(2)) : Map.entry("", given));
    }
    return entries;
  }

  private String choice(String option, List<String> choices, String otherwise) {
    if (line.hasOption(option) && !choices.contains(line.getOptionValue(option))) {
      throw new FlowException("--" + option + " must be one of " + String.join(", ", choices));
    }
    return line.getOptionValue(option, otherwise);
  }

  private char character(String option) {
    String given = line.getOptionValue(option, "\0").replaceAll("^(tab|\\\\t)$", "\t");
    if (given.length() != 1 || given.charAt(0) > Byte.MAX_VALUE) {
      throw new FlowException("--" + option + " takes one ASCII character");
    }
    return given.charAt(0);
  }
}
