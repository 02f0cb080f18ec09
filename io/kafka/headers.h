#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/formats/message.h"
#include "io/kafka/library.h"
#include "runtime/value.h"

namespace flowjit::io {

// They point into `message`. Those that flowjit and the framing use for themselves are left out.
std::vector<Header> headers_of(const rd_kafka_message_t& message);
// Of that name, the last.
std::optional<std::string_view> header_of(const rd_kafka_message_t& message, const char* name);

struct OutgoingHeader {
  std::string name;
  std::optional<std::string> value;
};

// From a map's entries or a struct's members. Bytes stay as they are, and all else is text.
std::vector<OutgoingHeader> headers_from(Type type, const Datum& value, const Zone& zone);
// With the `stamp`, unless that is empty. Null if there are none.
KafkaHandle<rd_kafka_headers_t> header_list(const std::vector<OutgoingHeader>& headers,
                                            std::string_view stamp);

}  // namespace flowjit::io
