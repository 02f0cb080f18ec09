#include "io/schemas/transcoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/formats/escape.h"
#include "io/schemas/framing.h"
#include "io/schemas/languages.h"

namespace flowjit::io::schemas {
namespace {

// Of a message that is no record.
constexpr const char* kLoneColumn = "value";

Outline as_record(const Outline& outline) {
  if (outline.kind == TypeKind::Struct) return outline;
  return {.kind = TypeKind::Struct, .slots = {{kLoneColumn, outline}}};
}

}  // namespace

Transcoder::Transcoder(SchemaOptions options, Catalog::Notes note)
    : options_(std::move(options)), note_(std::move(note)) {
  if (options_.registry) catalog_.emplace(*options_.registry, note_);
  if (options_.file.empty()) return;
  try {
    file_ = parse_schema(read_schema_file(options_.file, options_.language));
    file_type_ = &file_->named(options_.message);
  } catch (const BadSchema& why) {
    throw UsageError(unreadable_file(options_.file, why));
  }
}

void Transcoder::ask_for_latest() {
  if (catalog_) latest_ = catalog_->latest(options_.subject);
}

const MessageType& Transcoder::type_in_file(std::string_view frame, std::string_view& bytes) {
  if (first_frame_.empty()) first_frame_ = frame;
  if (frame != first_frame_ && !std::exchange(noted_other_frame_, true)) {
    note_(fmt::format(
        "messages name the schemas {} and {}, and both are read as {}; to read each by its own, "
        "add registry=URL to the address",
        id_text(first_frame_), id_text(frame), options_.file));
  }
  return file_->take_index(bytes);
}

std::optional<Transcoder::Body> Transcoder::open(std::string_view message) {
  if (!options_.is_framed) return Body{file_type_, {}, message};
  const std::optional<std::string_view> frame = frame_of(message);
  if (!frame) {
    fault_ = fmt::format(
        "it does not start with a schema's id, as Confluent's framing does; {}, or set such "
        "messages aside with --rejects",
        catalog_ ? "read bare messages without registry=, by schema=FILE unless they are JSON"
                 : "remove framing=confluent");
    return Body{};
  }
  Body body{nullptr, *frame, message.substr(frame->size())};
  const Catalog::Entry* entry = catalog_ ? catalog_->find(*frame) : nullptr;
  if (catalog_ && entry == nullptr) return std::nullopt;
  try {
    if (entry == nullptr) {
      body.type = &type_in_file(*frame, body.bytes);
    } else if (entry->schema) {
      body.type = &entry->schema->take_index(body.bytes);
    } else {
      fault_ = entry->fault;
    }
  } catch (const BadMessage& why) {
    fault_ = damage(body, why);
  } catch (const BadSchema& why) {
    fault_ = unreadable_schema(id_text(*frame), why);
  }
  return body;
}

std::string Transcoder::damage(const Body& body, const BadMessage& why) const {
  const bool looks_framed = !options_.is_framed && frame_of(body.bytes);
  return fmt::format("it cannot be read by {}: {}; {}set such messages aside with --rejects",
                     catalog_ ? "its schema, " + id_text(body.frame) : options_.file,
                     printable(why.what()),
                     looks_framed ? "it seems to have Confluent's framing, so add "
                                    "framing=confluent to the address, or "
                     : catalog_   ? ""
                                  : "name the schema that it was written with, or ");
}

bool Transcoder::show(std::string_view message) {
  const std::optional<Body> body = open(message);
  if (body && body->type != nullptr) {
    const auto id = body->frame.empty() ? std::nullopt : id_in(body->frame);
    shown_.try_emplace(body->type, id.value_or(0), shown_.size());
  }
  return body.has_value();
}

void Transcoder::admit(const MessageType& type) {
  const auto [entry, is_new] = admitted_.try_emplace(&type);
  if (!is_new) return;
  Outline merged = merged_;
  merge(merged, as_record(type.outline()), is_in_use_);
  if (count_slots(merged) > kMaxTypeParts || std::ranges::any_of(merged.slots, [](auto& slot) {
        return fault_of_type(type_of(slot.value)).has_value();
      })) {
    entry->second = fmt::format(
        "with its schema, the topic would have more than the limit of {} fields; set such messages "
        "aside with --rejects",
        kMaxTypeParts);
    return;
  }
  merged_ = std::move(merged);
  namings_.clear();
}

void Transcoder::settle(const std::function<bool(const std::string&)>& is_named) {
  // With framing, the first message of a file need not be one that the topic has.
  if (file_ && (shown_.empty() || file_->has_one_type() || !options_.message.empty())) {
    admit(*file_type_);
  }
  try {
    if (latest_ && (shown_.empty() || latest_->has_one_type())) admit(latest_->named(""));
  } catch (const BadSchema&) {
    latest_.reset();
  }
  std::vector<const MessageType*> types;
  for (const auto& [type, age] : shown_) types.push_back(type);
  std::ranges::sort(types, std::greater(), [&](auto* type) { return shown_.at(type); });
  for (const MessageType* type : types) admit(*type);
  if (std::exchange(is_in_use_, true)) return;
  for (Slot& slot : merged_.slots) {
    const auto alias = std::ranges::find_if(slot.aliases, [&](const std::string& name) {
      return is_named(name) && std::ranges::count(merged_.slots, name, &Slot::name) == 0;
    });
    if (alias != slot.aliases.end() && !is_named(slot.name)) std::swap(slot.name, *alias);
  }
}

std::vector<Column> Transcoder::columns() const {
  std::vector<Column> columns;
  for (const Slot& slot : merged_.slots) columns.push_back({slot.name, type_of(slot.value)});
  return columns;
}

Transcoder::Result Transcoder::transcode(std::string_view message, bool may_change) {
  const std::optional<Body> body = open(message);
  if (!body) return {Status::Waiting};
  const MessageType* type = body->type;
  if (type == nullptr) return {Status::Bad, fault_};
  auto naming = namings_.find(type);
  if (naming == namings_.end()) {
    if (!admitted_.contains(type)) {
      if (!may_change) return {Status::Waiting};
      admit(*type);
      return {Status::Changed};
    }
    if (!admitted_[type].empty()) return {Status::Bad, admitted_[type]};
    naming = namings_.emplace(type, naming_of(merged_, as_record(type->outline()))).first;
  }
  try {
    const bool is_record = type->outline().kind == TypeKind::Struct;
    writer_.start(&naming->second);
    if (!is_record) {
      writer_.begin_object();
      writer_.member(0, kLoneColumn);
    }
    type->read(body->bytes, writer_);
    if (!is_record) writer_.end();
  } catch (const BadMessage& why) {
    return {Status::Bad, fault_ = damage(*body, why)};
  }
  // A union of records may be null.
  return {Status::Done, writer_.view() == "null" ? "{}" : writer_.view()};
}

void Transcoder::save(PositionWriter& out) const { schemas::save(merged_, out); }

void Transcoder::load(PositionReader& in) {
  merged_ = load_outline(in);
  is_in_use_ = true;
}

}  // namespace flowjit::io::schemas
