#include "io/protobuf/values.h"

#include <fmt/format.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <utility>

#include "base/precision.h"

namespace flowjit::io::schemas {
namespace {

using ProtoField = pb::FieldDescriptor;

struct KnownMessage {
  std::string_view name;
  WellKnown kind;
  std::string_view fields;
};

constexpr auto kKnownMessages = std::to_array<KnownMessage>({
    {"google.protobuf.Timestamp", WellKnown::Timestamp, "int64 int32 "},
    {"google.protobuf.Duration", WellKnown::Duration, "int64 int32 "},
    {"google.protobuf.DoubleValue", WellKnown::Wrapper, "double "},
    {"google.protobuf.FloatValue", WellKnown::Wrapper, "float "},
    {"google.protobuf.Int64Value", WellKnown::Wrapper, "int64 "},
    {"google.protobuf.UInt64Value", WellKnown::Wrapper, "uint64 "},
    {"google.protobuf.Int32Value", WellKnown::Wrapper, "int32 "},
    {"google.protobuf.UInt32Value", WellKnown::Wrapper, "uint32 "},
    {"google.protobuf.BoolValue", WellKnown::Wrapper, "bool "},
    {"google.protobuf.StringValue", WellKnown::Wrapper, "string "},
    {"google.protobuf.BytesValue", WellKnown::Wrapper, "bytes "},
    {"google.protobuf.Struct", WellKnown::Value, "message* "},
    {"google.protobuf.ListValue", WellKnown::Value, "message* "},
    {"google.protobuf.Value", WellKnown::Value, "enum double string bool message message "},
    {"google.type.Date", WellKnown::Date, "int32 int32 int32 "},
    {"google.type.TimeOfDay", WellKnown::TimeOfDay, "int32 int32 int32 int32 "},
    {"confluent.type.Decimal", WellKnown::Decimal, "bytes uint32 int32 "},
});

// Of a field that is not repeated.
Int128 whole_number(const pb::Message& message, const ProtoField* field) {
  const pb::Reflection& in = *message.GetReflection();
  switch (field->cpp_type()) {
    case ProtoField::CPPTYPE_INT32:
      return in.GetInt32(message, field);
    case ProtoField::CPPTYPE_INT64:
      return in.GetInt64(message, field);
    case ProtoField::CPPTYPE_UINT32:
      return in.GetUInt32(message, field);
    case ProtoField::CPPTYPE_UINT64:
      return in.GetUInt64(message, field);
    case ProtoField::CPPTYPE_BOOL:
      return in.GetBool(message, field) ? 1 : 0;
    default:
      return 0;
  }
}

void write_date(int year, int month, int day, ValueWriter& out) {
  if (year == 0 && month == 0 && day == 0) return out.null();
  if (year >= 1 && year <= 9999 && month >= 1 && month <= 12 && day >= 1 && day <= 31) {
    if (const auto date = std::chrono::year(year) / month / day; date.ok()) {
      return out.time(std::chrono::sys_days(date).time_since_epoch().count(), kNanos.day(),
                      ValueWriter::Clock::Date);
    }
  }
  // Such as a birthday without a year, which only a query that takes it as text can use.
  out.text(fmt::format("year {}, month {}, day {}", year, month, day));
}

}  // namespace

WellKnown well_known(const pb::Descriptor& type) {
  const auto* known = std::ranges::find(kKnownMessages, type.full_name(), &KnownMessage::name);
  if (known == kKnownMessages.end()) return WellKnown::None;
  std::string fields;
  for (int index = 0; index < type.field_count(); ++index) {
    const ProtoField& field = *type.field(index);
    fields += fmt::format("{}{} ", field.type_name(), field.is_repeated() ? "*" : "");
  }
  const bool is_own = type.file()->name().starts_with("google/protobuf/") &&
                      pb::DescriptorPool::generated_pool()->FindFileByName(type.file()->name());
  return fields == known->fields && (known->kind != WellKnown::Value || is_own) ? known->kind
                                                                                : WellKnown::None;
}

bool is_nullable(const ProtoField& field) {
  return field.has_presence() &&
         (!field.has_default_value() || field.containing_oneof() != nullptr);
}

void ProtobufValues::write(const pb::Message& message, ValueWriter& out) {
  const pb::Descriptor& type = *message.GetDescriptor();
  const auto [kind, is_new] = kinds_.try_emplace(&type);
  if (is_new) kind->second = well_known(type);
  if (kind->second != WellKnown::None) return write_well_known(message, kind->second, out);
  out.begin_object();
  for (int index = 0; index < type.field_count(); ++index) {
    out.member(index, type.field(index)->name());
    write_field(message, *type.field(index), out);
  }
  out.end();
}

void ProtobufValues::write_field(const pb::Message& message, const ProtoField& field,
                                 ValueWriter& out) {
  const pb::Reflection& in = *message.GetReflection();
  if (field.is_map()) return write_map(message, field, out);
  if (!field.is_repeated()) {
    const bool is_null = is_nullable(field) && !in.HasField(message, &field);
    return is_null ? out.null() : write_one(message, field, -1, out);
  }
  out.begin_list();
  for (int index = 0, size = in.FieldSize(message, &field); index < size; ++index) {
    out.item();
    write_one(message, field, index, out);
  }
  out.end();
}

void ProtobufValues::write_one(const pb::Message& message, const ProtoField& field, int index,
                               ValueWriter& out) {
  using In = pb::Reflection;
  const In& in = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) {
    return index < 0 ? (in.*single)(message, &field) : (in.*repeated)(message, &field, index);
  };
  switch (field.cpp_type()) {
    case ProtoField::CPPTYPE_INT32:
      return out.integer(get(&In::GetInt32, &In::GetRepeatedInt32));
    case ProtoField::CPPTYPE_INT64:
      return out.integer(get(&In::GetInt64, &In::GetRepeatedInt64));
    case ProtoField::CPPTYPE_UINT32:
      return out.integer(get(&In::GetUInt32, &In::GetRepeatedUInt32));
    case ProtoField::CPPTYPE_UINT64:
      return out.integer(get(&In::GetUInt64, &In::GetRepeatedUInt64));
    case ProtoField::CPPTYPE_DOUBLE:
      return out.real(get(&In::GetDouble, &In::GetRepeatedDouble));
    case ProtoField::CPPTYPE_FLOAT:
      return out.real(get(&In::GetFloat, &In::GetRepeatedFloat));
    case ProtoField::CPPTYPE_BOOL:
      return out.boolean(get(&In::GetBool, &In::GetRepeatedBool));
    case ProtoField::CPPTYPE_ENUM: {
      const int number = get(&In::GetEnumValue, &In::GetRepeatedEnumValue);
      const pb::EnumValueDescriptor* symbol = field.enum_type()->FindValueByNumber(number);
      return symbol != nullptr ? out.text(symbol->name()) : out.text(std::to_string(number));
    }
    case ProtoField::CPPTYPE_STRING: {
      std::string scratch;
      const std::string& value =
          index < 0 ? in.GetStringReference(message, &field, &scratch)
                    : in.GetRepeatedStringReference(message, &field, index, &scratch);
      return field.type() == ProtoField::TYPE_BYTES ? out.bytes(value) : out.text(value);
    }
    case ProtoField::CPPTYPE_MESSAGE:
      return write(index < 0 ? in.GetMessage(message, &field)
                             : in.GetRepeatedMessage(message, &field, index),
                   out);
  }
}

// By key, since a map has no order of its own. Of equal keys the last counts.
void ProtobufValues::write_map(const pb::Message& message, const ProtoField& field,
                               ValueWriter& out) {
  const pb::Reflection& in = *message.GetReflection();
  const ProtoField* key = field.message_type()->map_key();
  const bool is_text = key->cpp_type() == ProtoField::CPPTYPE_STRING;
  std::map<std::pair<Int128, std::string>, const pb::Message*> entries;
  for (int index = 0, size = in.FieldSize(message, &field); index < size; ++index) {
    const pb::Message& entry = in.GetRepeatedMessage(message, &field, index);
    const Int128 number = whole_number(entry, key);
    entries[{number, is_text ? entry.GetReflection()->GetString(entry, key)
                     : key->cpp_type() == ProtoField::CPPTYPE_BOOL ? fmt::format("{}", number != 0)
                                                                   : fmt::format("{}", number)}] =
        &entry;
  }
  out.begin_object();
  for (const auto& [order, entry] : entries) {
    out.key(order.second);
    write_one(*entry, *field.message_type()->map_value(), -1, out);
  }
  out.end();
}

void ProtobufValues::write_well_known(const pb::Message& message, WellKnown kind,
                                      ValueWriter& out) {
  const pb::Descriptor& type = *message.GetDescriptor();
  const pb::Reflection& in = *message.GetReflection();
  const auto number = [&](int index) { return whole_number(message, type.field(index)); };
  const auto small = [&](int index) { return static_cast<int>(number(index)); };
  switch (kind) {
    case WellKnown::None:
    case WellKnown::Wrapper:
      return write_one(message, *type.field(0), -1, out);
    case WellKnown::Value: {
      if (type.field_count() == 1) return write_field(message, *type.field(0), out);
      const ProtoField* held = in.GetOneofFieldDescriptor(message, type.oneof_decl(0));
      return held == nullptr || held->index() == 0 ? out.null()
                                                   : write_one(message, *held, -1, out);
    }
    case WellKnown::Timestamp:
      return out.time(number(0) * kNanos.second() + number(1), 1, ValueWriter::Clock::Utc);
    case WellKnown::Duration:
      return out.duration(number(0) * kNanos.second() + number(1), 1);
    case WellKnown::Date:
      return write_date(small(0), small(1), small(2), out);
    case WellKnown::TimeOfDay:
      return out.duration(
          ((number(0) * 60 + number(1)) * 60 + number(2)) * kNanos.second() + number(3), 1);
    case WellKnown::Decimal:
      return out.decimal(in.GetString(message, type.field(0)), small(2));
  }
}

}  // namespace flowjit::io::schemas
