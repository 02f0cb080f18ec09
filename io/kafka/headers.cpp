#include "io/kafka/headers.h"

#include "io/kafka/stamps.h"
#include "io/schemas/framing.h"
#include "runtime/nested/parts.h"

namespace flowjit::io {
namespace {

rd_kafka_headers_t* list_of(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* list = nullptr;
  return kafka().rd_kafka_message_headers(&message, &list) == kKafkaOk ? list : nullptr;
}

std::optional<std::string_view> header_bytes(const void* bytes, size_t size) {
  if (bytes == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(bytes), size);
}

std::optional<std::string> header_value(Type type, const Datum& value, const Zone& zone) {
  if (value.null) return std::nullopt;
  return type == kBytes ? std::string(value.text.view()) : to_text(type, value, zone);
}

}  // namespace

std::vector<Header> headers_of(const rd_kafka_message_t& message) {
  std::vector<Header> headers;
  const rd_kafka_headers_t* list = list_of(message);
  const char* name = nullptr;
  const void* bytes = nullptr;
  size_t size = 0;
  for (size_t index = 0; list != nullptr && kafka().rd_kafka_header_get_all(
                                                list, index, &name, &bytes, &size) == kKafkaOk;
       ++index) {
    const Header header{name, header_bytes(bytes, size)};
    if (header.name != Stamps::kHeader && header.name != schemas::kFrameHeader) {
      headers.push_back(header);
    }
  }
  return headers;
}

std::optional<std::string_view> header_of(const rd_kafka_message_t& message, const char* name) {
  const rd_kafka_headers_t* list = list_of(message);
  const void* bytes = nullptr;
  size_t size = 0;
  if (list != nullptr) kafka().rd_kafka_header_get_last(list, name, &bytes, &size);
  return header_bytes(bytes, size);
}

std::vector<OutgoingHeader> headers_from(Type type, const Datum& value, const Zone& zone) {
  std::vector<OutgoingHeader> headers;
  if (value.null) return headers;
  const Parts parts(value.text);
  for (size_t index = 0; index < parts.size(); ++index) {
    if (type.kind == TypeKind::Map) {
      const Parts entry(parts.bytes(index));
      headers.push_back({to_text(type.key(), entry.at(0, type.key()), zone),
                         header_value(type.value(), entry.at(1, type.value()), zone)});
    } else if (!parts.is_null(index)) {
      const Member& member = type.members()[index];
      headers.push_back(
          {member.name, header_value(member.type, parts.at(index, member.type), zone)});
    }
  }
  return headers;
}

KafkaHandle<rd_kafka_headers_t> header_list(const std::vector<OutgoingHeader>& headers,
                                            std::string_view stamp) {
  KafkaHandle<rd_kafka_headers_t> list(nullptr, kafka().rd_kafka_headers_destroy);
  const auto add = [&](std::string_view name, std::optional<std::string_view> value) {
    if (!list) list.reset(kafka().rd_kafka_headers_new(headers.size() + 1));
    kafka().rd_kafka_header_add(list.get(), name.data(), static_cast<ssize_t>(name.size()),
                                value ? value->data() : nullptr,
                                value ? static_cast<ssize_t>(value->size()) : 0);
  };
  for (const auto& [name, value] : headers) add(name, value);
  if (!stamp.empty()) add(Stamps::kHeader, stamp);
  return list;
}

}  // namespace flowjit::io
