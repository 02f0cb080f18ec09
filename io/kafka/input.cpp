#include "io/kafka/input.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/value_text.h"
#include "io/formats/escape.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

Format format_of(const KafkaAddress& address, const SourceSpec& spec) {
  // --input-format is for the run's other inputs, if this one has a schema.
  const bool has_schema =
      address.options.contains("registry") || address.options.contains("schema");
  return address.format(
      spec.options.format && !has_schema ? *spec.options.format : Format::JsonLines, kTopicIn);
}

Layout layout_of(const KafkaAddress& address, const SourceSpec& spec) {
  Format format = format_of(address, spec);
  if (format == Format::Avro || format == Format::Protobuf) format = Format::JsonLines;
  const std::string listed = address.option("columns");
  if (format != Format::Csv && format != Format::Tsv && !listed.empty()) {
    address.refuse("columns is for CSV values; add format=csv, or remove it");
  }
  std::vector<std::string> names;
  for (std::string_view rest = listed; !rest.empty();)
    names.emplace_back(trimmed(take_until(rest, ',')));
  Layout layout = topic_layout(format, std::move(names), spec);
  if (layout.is_csv() && layout.names.empty()) {
    address.refuse(
        "CSV values have no header; declare their columns in order with `input`, or "
        "add columns=a,b,c to the address");
  }
  return layout;
}

}  // namespace

TopicInput::TopicInput(const SourceSpec& spec)
    : address(KafkaAddress::parse(
          spec.addresses[0], {"start", "stop", "group", "format", "columns", "registry", "subject",
                              "schema", "message", "framing"})),
      settings(spec.options.kafka_config, address.brokers),
      schemas(schema_options(address, settings, format_of(address, spec))),
      layout(layout_of(address, spec)),
      is_table(spec.is_table),
      group(address.option("group")) {
  const std::string from = address.option("start");
  if (from == "latest") {
    start = Start::Latest;
  } else if (from == "committed") {
    start = Start::Committed;
  } else if (const std::optional<int64_t> time = parse_iso_time(from, spec.zone)) {
    start = Start::Time;
    start_millis = std::max<int64_t>(*time + 999, 0) / 1000;
  } else if (!from.empty() && from != "earliest") {
    address.refuse(
        "start must be earliest, latest or a time such as 2024-01-31T14:00:00Z, or committed with "
        "group=NAME");
  }

  const std::string stop = address.option("stop");
  if (!stop.empty() && stop != "end") address.refuse("stop can only be end");
  finite = !stop.empty() || is_table;

  if (group.empty()) {
    if (start == Start::Committed) address.refuse("start=committed needs group=NAME");
  } else if (is_table) {
    address.refuse("a table is read whole, so it commits no offsets; remove group");
  } else if (start != Start::Committed && !spec.resumable && !spec.is_only_sampled) {
    address.refuse(
        "offsets are committed to a group with each checkpoint; add --checkpoint, or "
        "start=committed to start where the group is");
  }
}

KafkaClient::Setup TopicInput::consumer_setup() const {
  return {RD_KAFKA_CONSUMER,
          address.brokers,
          settings,
          {{"auto.offset.reset", "error"},
           {"isolation.level", "read_committed"},
           {"queued.max.messages.kbytes", "8192"},
           {"fetch.max.bytes", "52428800"},
           {"fetch.wait.max.ms", "100"},
           {"fetch.queue.backoff.ms", "10"}},
          {{"allow.auto.create.topics", "false"},
           {"enable.partition.eof", "true"},
           {"enable.auto.commit", "false"},
           {"auto.commit.enable", "false"},
           {"enable.auto.offset.store", "false"}}};
}

std::vector<int64_t> TopicInput::starts(TopicProbe& probe, KafkaClient& consumer,
                                        GroupOffsets* offsets) const {
  const size_t count = probe.count_partitions();
  const auto offsets_at = [&](int64_t time) { return probe.offsets_at(time, count); };
  if (start == Start::Earliest) return offsets_at(RD_KAFKA_OFFSET_BEGINNING);
  // The consumer's end is before any open transaction, whose messages are yet to come.
  if (start == Start::Latest) return consumer.offsets_at(address.topic, RD_KAFKA_OFFSET_END, count);

  const bool by_time = start == Start::Time;
  const std::vector<int64_t> otherwise =
      offsets_at(by_time ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_BEGINNING);
  std::vector<int64_t> found = by_time ? offsets_at(start_millis) : offsets->committed(count);
  const std::vector<int64_t> ends = offsets_at(RD_KAFKA_OFFSET_END);
  for (size_t partition = 0; partition < count; ++partition) {
    if (found[partition] < 0) found[partition] = otherwise[partition];
    if (found[partition] <= ends[partition]) continue;
    throw Error(
        fmt::format("topic {}: group {} is at offset {} of partition {}, which ends at {}; reset "
                    "the group's offsets, or choose another start",
                    address.topic, printable(group), found[partition], partition, ends[partition]));
  }
  return found;
}

}  // namespace flowjit::io
