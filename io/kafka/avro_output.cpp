#include "io/kafka/avro_output.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/value_text.h"
#include "io/formats/escape.h"
#include "io/kafka/producer.h"
#include "io/schemas/avro_derivation.h"
#include "io/schemas/framing.h"
#include "io/schemas/languages.h"
#include "runtime/columns/arrow_export.h"

namespace flowjit::io {
namespace {

using schemas::BadSchema;

std::vector<Member> members_in(const ArrowSchema& schema) {
  std::vector<Member> members;
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children)) {
    members.push_back({child->name, exported_type(*child)});
  }
  return members;
}

bool has_nanos(const ArrowSchema& schema) {
  return std::ranges::any_of(std::span(schema.children, schema.n_children), [](auto* child) {
    const std::string_view format = child->format;
    return format.starts_with("tsn") || format == "tDn";
  });
}

}  // namespace

AvroOutput::AvroOutput(const KafkaAddress& address, const KafkaSettings& settings,
                       schemas::SchemaOptions options, const ArrowSchema& schema, const Zone& zone)
    : topic_(address.topic),
      options_(std::move(options)),
      beside_{address.option("key"), address.option("time")},
      registers_(settings.of_registry("auto.register.schemas") != "false") {
  if (options_.language != schemas::Language::Avro ||
      address.option("format").starts_with("json")) {
    address.refuse(
        "only Avro is written by a schema; give format=avro, or remove registry and schema");
  }
  if (const std::string given = address.option("id"); !given.empty()) {
    const int64_t id = parse_int(given).value_or(-1);
    if (id < 0 || id > INT32_MAX) address.refuse("id must be the schema's number in its registry");
    frame_ = schemas::frame_for(static_cast<int32_t>(id));
  }
  if (options_.registry) registry_.emplace(*options_.registry);
  try {
    if (!options_.file.empty()) {
      file_ = schemas::read_schema_file(options_.file, options_.language);
      const schemas::AvroSchema checked(*file_);
    }
  } catch (const BadSchema& why) {
    throw UsageError(schemas::unreadable_file(options_.file, why));
  }
  start(schema, zone, schemas::Registry::kPatience);
}

schemas::SchemaSource AvroOutput::source_for(std::span<const Member> columns) const {
  if (file_) return *file_;
  return {.text = schemas::avro_schema_for(topic_, columns, zone_.precision())};
}

int32_t AvroOutput::id_for(const std::string& schema) const {
  // A user who may only read the subject can still write by a schema that it has.
  if (const std::optional<int32_t> id = registry_->id_of(options_.subject, schema)) return *id;
  if (registers_) return registry_->add(options_.subject, schema);
  throw Error(fmt::format(
      "topic {}: subject {} of {} lacks the schema, and auto.register.schemas is false; register "
      "it, or name one that is there by schema=FILE\n  the schema: {}",
      topic_, printable(options_.subject), registry_->name(), printable(schema)));
}

void AvroOutput::start(const ArrowSchema& schema, const Zone& zone,
                       std::chrono::milliseconds patience) {
  zone_ = zone;
  columns_ = members_in(schema);
  const schemas::SchemaSource source = source_for(columns_);
  try {
    writer_.emplace(source, columns_, beside_, zone_);
  } catch (const BadSchema& why) {
    throw UsageError(fmt::format("topic {}: the results cannot be written by {}: {}", topic_,
                                 file_ ? options_.file : "their own schema", why.what()));
  }
  if (!registry_) return;
  frame_ = schemas::frame_for(schemas::insist(patience, [&] { return id_for(source.text); }));
}

std::string AvroOutput::why_fixed(const ArrowSchema& schema) const {
  const std::vector<Member> columns = members_in(schema);
  const schemas::SchemaSource source = source_for(columns);
  try {
    const schemas::AvroWriter trial(source, columns, beside_, zone_);
  } catch (const BadSchema& why) {
    return fmt::format("topic {} could not be written by its schema: {}", topic_, why.what());
  }
  if (file_) return {};
  // A registry would let this pass, and a consumer with the old schema would misread the times.
  if (has_nanos(schema) && !zone_.precision().is_nanos()) {
    return fmt::format("the schema of topic {} counts microseconds", topic_);
  }
  const bool is_taken = columns == columns_ || schemas::insist(kLongestOutage, [&] {
                          return registers_
                                     ? registry_->is_compatible(options_.subject, source.text)
                                     : registry_->id_of(options_.subject, source.text).has_value();
                        });
  if (is_taken) return {};
  return fmt::format("subject {} of {} would not take the new schema", printable(options_.subject),
                     registry_->name());
}

void AvroOutput::retype(const ArrowSchema& schema, const Zone& zone) {
  if (members_in(schema) == columns_ && zone.precision() == zone_.precision()) return;
  start(schema, zone, kLongestOutage);
}

std::string AvroOutput::write(const ArrowArray& rows, int64_t row, std::string& value) {
  row_.clear();
  for (const Member& column : columns_) {
    const Type type = column.type;
    row_.push_back(type == Type{} ? Datum()
                                  : exported_column(rows, row_.size(), type).at(type, row));
  }
  value = frame_;
  try {
    writer_->write(row_, value);
  } catch (const schemas::BadMessage& why) {
    return why.what();
  }
  return {};
}

}  // namespace flowjit::io
