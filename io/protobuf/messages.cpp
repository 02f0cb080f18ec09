#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/stubs/logging.h>

#include <algorithm>
#include <map>

#include "io/protobuf/descriptors.h"
#include "io/protobuf/values.h"
#include "io/schemas/avro_binary.h"

namespace flowjit::io::schemas {
namespace {

class ProtobufOutliner {
 public:
  ProtobufOutliner(pb::MessageFactory& factory, Render render)
      : factory_(factory), render_(render) {}

  Outline of(const pb::Descriptor& type, size_t level) {
    constexpr uint8_t kDecimalScale = 9;  // Each value has its own.
    switch (well_known(type)) {
      case WellKnown::None:
        return of_record(type, level);
      case WellKnown::Wrapper:
        return of_one(*type.field(0), level);
      case WellKnown::Timestamp:
      case WellKnown::Date:
        return {TypeKind::Time};
      case WellKnown::Duration:
      case WellKnown::TimeOfDay:
        return {TypeKind::Duration};
      case WellKnown::Decimal:
        return {TypeKind::Decimal, kDecimalScale};
      case WellKnown::Value:
        break;
    }
    return {TypeKind::Json};
  }

 private:
  using Field = pb::FieldDescriptor;

  Outline of_record(const pb::Descriptor& type, size_t level) {
    if (level == kMostTypedLevels || std::ranges::count(open_, &type) > 0) return {TypeKind::Json};
    open_.push_back(&type);
    Outline outline{.kind = TypeKind::Struct, .records = {type.full_name()}};
    for (int index = 0; index < type.field_count(); ++index) {
      if (++fields_ > kMaxTypeParts) throw too_many_fields();
      const Field& field = *type.field(index);
      Slot slot{.name = field.name(),
                .value = of_field(field, level + 1),
                .tags = {fmt::format("{}#{}", type.full_name(), field.number())}};
      if (!is_nullable(field)) slot.fallbacks = {{type.full_name(), fallback_of(field)}};
      bytes_ += field.full_name().size() + (is_nullable(field) ? 0 : slot.fallbacks[0].json.size());
      if (bytes_ > kMaxSchemaBytes) throw BadSchema("its names and defaults are too large");
      outline.slots.push_back(std::move(slot));
    }
    open_.pop_back();
    return outline;
  }

  std::string fallback_of(const Field& field) const {
    const pb::Message& empty = *factory_.GetPrototype(field.containing_type());
    try {
      return render_([&](ValueWriter& out) { ProtobufValues().write_field(empty, field, out); });
    } catch (const BadMessage& why) {
      throw BadSchema(fmt::format("in the default of {}, {}", field.full_name(), why.what()));
    }
  }

  Outline of_field(const Field& field, size_t level) {
    if (!field.is_repeated()) return of_one(field, level);
    if (level == kMostTypedLevels) return {TypeKind::Json};
    if (!field.is_map()) {
      return {.kind = TypeKind::List, .slots = {{.value = of_one(field, level + 1)}}};
    }
    const pb::Descriptor& entry = *field.message_type();
    return {.kind = TypeKind::Map,
            .key = of_one(*entry.map_key(), level).kind,
            .slots = {{.value = of_one(*entry.map_value(), level + 1)}}};
  }

  Outline of_one(const Field& field, size_t level) {
    switch (field.cpp_type()) {
      case Field::CPPTYPE_MESSAGE:
        return of(*field.message_type(), level);
      case Field::CPPTYPE_DOUBLE:
      case Field::CPPTYPE_FLOAT:
        return {TypeKind::Float};
      case Field::CPPTYPE_BOOL:
        return {TypeKind::Bool};
      case Field::CPPTYPE_ENUM:
      case Field::CPPTYPE_STRING:
        return {field.type() == Field::TYPE_BYTES ? TypeKind::Bytes : TypeKind::String};
      default:
        return {TypeKind::Int};
    }
  }

  pb::MessageFactory& factory_;
  Render render_;
  std::vector<const pb::Descriptor*> open_;
  size_t fields_ = 0;
  size_t bytes_ = 0;
};

class ProtobufType final : public MessageType {
 public:
  ProtobufType(const pb::Descriptor& type, pb::MessageFactory& factory, Render render)
      : outline_(ProtobufOutliner(factory, render).of(type, 0)),
        message_(factory.GetPrototype(&type)->New()) {}

  const Outline& outline() const override { return outline_; }

  void read(std::string_view bytes, ValueWriter& out) const override {
    if (!message_->ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      throw BadMessage(fmt::format("it is cut off, damaged or nested too deep, or is no {}",
                                   message_->GetDescriptor()->full_name()));
    }
    values_.write(*message_, out);
  }

 private:
  Outline outline_;
  std::unique_ptr<pb::Message> message_;
  mutable ProtobufValues values_;
};

class ProtobufSchema final : public Schema {
 public:
  ProtobufSchema(const SchemaSource& source, Render render)
      : descriptors_(source), render_(render) {}

  bool has_one_type() const override { return descriptors_.has_one_type(); }

  const MessageType& named(const std::string& name) override {
    return type_of(descriptors_.named(name));
  }

  // They are counted, but for the usual lone 0.
  const MessageType& take_index(std::string_view& bytes) override {
    AvroInput in(bytes);
    const auto count = static_cast<uint64_t>(in.number());
    if (count > kMaxMessageDepth) throw BadMessage("its message indexes are damaged");
    indexes_.assign(std::max<uint64_t>(count, 1), 0);
    for (size_t index = 0; index < count; ++index) indexes_[index] = in.number();
    bytes = in.rest();
    if (const pb::Descriptor* type = descriptors_.at(indexes_)) return type_of(*type);
    throw BadMessage(
        fmt::format("the schema has no message at the indexes {}", fmt::join(indexes_, ", ")));
  }

 private:
  const MessageType& type_of(const pb::Descriptor& type) {
    return types_.try_emplace(&type, type, factory_, render_).first->second;
  }

  Descriptors descriptors_;
  Render render_;
  pb::DynamicMessageFactory factory_;
  std::map<const pb::Descriptor*, ProtobufType> types_;
  std::vector<int64_t> indexes_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] Schema* flowjit_parse_protobuf(const SchemaSource& source,
                                                                         Render render) {
  pb::SetLogHandler(nullptr);  // It would print.
  return new ProtobufSchema(source, render);
}

}  // namespace flowjit::io::schemas
