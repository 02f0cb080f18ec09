#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/type.h"
#include "io/formats/chunk.h"

namespace flowjit::io {

class Decoder;
struct Field;

// Of kMessageColumns[index], unless it is declared or its sample is not text.
Type message_column_type(size_t index);

struct Header {
  std::string_view name;
  std::optional<std::string_view> value;
};

// Of several with one name, the last counts.
std::string pack_headers(std::span<const Header> headers);

// A Kafka message, whichever client took it.
struct ReceivedMessage {
  std::optional<std::string_view> value;  // A tombstone has none.
  std::optional<std::string_view> key;
  int64_t millis = -1;  // Negative if it has no timestamp.
  int32_t partition = 0;
  int64_t offset = 0;
  std::string_view headers;  // Packed.
};

void add_message(Chunk& chunk, const ReceivedMessage& message);
// With another value.
void copy_message(Chunk& to, const Chunk& from, const Message& message, std::string_view value);
// Makes the last message a bad row. Its text is its value in Base64, so that rejects lose nothing.
void set_unreadable(Chunk& chunk, std::string reason);

// Gives the key and the headers the type `bytes` if the chunk has any that are not text.
void type_message_columns(const Chunk& chunk, std::span<Field> fields);
// `fields` are the decoder's.
void decode_messages(const Decoder& decoder, std::span<const Field> fields, Chunk& chunk);

}  // namespace flowjit::io
