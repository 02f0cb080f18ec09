#include "io/formats/message.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/bytes.h"
#include "base/value_text.h"
#include "io/formats/decoder.h"
#include "io/formats/escape.h"
#include "io/text.h"
#include "runtime/nested/json_text.h"

namespace flowjit::io {
namespace {

constexpr size_t kKeyExtra = 0;
constexpr size_t kHeadersExtra = 5;
static_assert(kMessageColumns[kKeyExtra] == "kafka_key" &&
              kMessageColumns[kHeadersExtra] == kHeadersColumn);

Cell add_cell(Chunk& chunk, std::string_view text, Cell::Kind kind = Cell::Quoted) {
  return {chunk.append(text).begin, text.size(), kind};
}

Span add_value(Chunk& chunk, std::string_view value) {
  const Span span = chunk.append(value);
  chunk.append("\n");
  return span;
}

std::vector<Header> unpack_headers(std::string_view packed) {
  std::vector<Header> headers;
  for (ByteReader in(packed, [] { throw std::logic_error("damaged headers"); }); !in.at_end();) {
    Header& header = headers.emplace_back(Header{in.text()});
    if (in.flag()) header.value = in.text();
  }
  return headers;
}

bool is_text(const Header& header) { return is_utf8(header.value.value_or("")); }

// Null if there is none.
template <typename Fields>
auto* extra_field(Fields fields, size_t extra) {
  const auto found = std::ranges::find_if(
      fields, [&](const Field& field) { return field.column.name == kMessageColumns[extra]; });
  return found == fields.end() ? nullptr : &*found;
}

// A column of text takes it as it is.
void spell_key(Chunk& chunk, Message& message, Type type) {
  const std::string_view key = message.key.in(chunk.text.data());
  if (message.key.kind() == Cell::Missing) return;
  if (type == kBytes) {
    message.extras[kKeyExtra] = add_cell(chunk, to_base64(key), Cell::JsonString);
  } else if (message.fault.empty() && !is_utf8(key)) {
    message.fault = fmt::format(
        "its key, {}, is not UTF-8; to accept it, declare `kafka_key: bytes` with `input`",
        in_quotes(key));
  }
}

void spell_headers(Chunk& chunk, Message& message, Type type) {
  const auto takes_bytes = [&](std::string_view name) {
    if (type.kind == TypeKind::Map) return type.value() == kBytes;
    const auto member = type.kind == TypeKind::Struct ? type.find_member(name) : std::nullopt;
    return member && type.member_type(*member) == kBytes;
  };
  std::string json;
  for (const Header& header : unpack_headers(message.headers)) {
    if (type.kind == TypeKind::Struct && !type.find_member(header.name)) continue;
    json += json.empty() ? '{' : ',';
    append_json_string(json, header.name);
    json += ':';
    if (!header.value) {
      json += "null";
    } else if (takes_bytes(header.name)) {
      append_json_string(json, to_base64(*header.value));
    } else {
      append_json_string(json, *header.value);
      if (is_text(header) || !message.fault.empty()) continue;
      message.fault = fmt::format(
          "its header {} is not UTF-8; to accept it, declare `kafka_headers: map(string, bytes)` "
          "with `input`",
          in_quotes(header.name));
    }
  }
  message.extras[kHeadersExtra] =
      add_cell(chunk, json.empty() ? "{}" : json + '}', Cell::JsonToken);
}

}  // namespace

Type message_column_type(size_t index) {
  constexpr std::array kTypes = {kString, kTime, kInt, kInt, kBool};
  return index == kHeadersExtra ? map_type(kString, kString) : kTypes.at(index);
}

std::string pack_headers(std::span<const Header> headers) {
  std::unordered_map<std::string_view, const Header*> last;
  for (const Header& header : headers) last[header.name] = &header;
  ByteWriter out;
  for (const Header& header : headers) {
    if (last[header.name] != &header) continue;
    out.text(header.name).flag(header.value.has_value());
    if (header.value) out.text(*header.value);
  }
  return std::move(out.bytes());
}

void add_message(Chunk& chunk, const ReceivedMessage& message) {
  Message& out = chunk.messages.emplace_back();
  out.offset = message.offset;
  out.is_tombstone = !message.value;
  out.value = add_value(chunk, message.value.value_or(""));
  out.headers = message.headers;
  auto& [key, time, partition, offset, deleted, headers] = out.extras;
  char text[kMaxValueText];
  if (message.key) key = out.key = add_cell(chunk, *message.key);
  if (message.millis >= 0 && message.millis <= kMicros.times().last / 1000) {
    time = add_cell(chunk, {text, write_time(text, message.millis * 1000, Zone())});
  }
  partition = add_cell(chunk, {text, write_int(text, message.partition)});
  offset = add_cell(chunk, {text, write_int(text, message.offset)});
  deleted = add_cell(chunk, out.is_tombstone ? "true" : "false");
}

void copy_message(Chunk& to, const Chunk& from, const Message& message, std::string_view value) {
  Message& out = to.messages.emplace_back(message);
  out.value = add_value(to, value);
  for (Cell& cell : out.extras) {
    if (cell.kind() != Cell::Missing) cell = add_cell(to, cell.in(from.text.data()), cell.kind());
  }
  out.key = out.extras[kKeyExtra];
}

void set_unreadable(Chunk& chunk, std::string reason) {
  Message& message = chunk.messages.back();
  message.value = add_value(chunk, "base64:" + to_base64(chunk.view(message.value)));
  message.fault = std::move(reason);
}

void type_message_columns(const Chunk& chunk, std::span<Field> fields) {
  Field* const key = extra_field(fields, kKeyExtra);
  Field* const headers = extra_field(fields, kHeadersExtra);
  for (const Message& message : chunk.messages) {
    if (key != nullptr && !key->declared && !is_utf8(message.key.in(chunk.text.data()))) {
      // As with a marker among numbers, it is text after all if the query needs that.
      key->column = {.name = key->column.name, .type = kBytes, .has_markers = true};
    }
    if (headers != nullptr && !headers->declared &&
        !std::ranges::all_of(unpack_headers(message.headers), is_text)) {
      headers->column.type = map_type(kString, kBytes);
    }
  }
}

void decode_messages(const Decoder& decoder, std::span<const Field> fields, Chunk& chunk) {
  const Field* const key = extra_field(fields, kKeyExtra);
  const Field* const headers = extra_field(fields, kHeadersExtra);
  for (Message& message : chunk.messages) {
    if (key != nullptr && key->use.used) spell_key(chunk, message, key->use.type);
    if (headers != nullptr && headers->use.used) spell_headers(chunk, message, headers->use.type);
  }
  decoder.decode(chunk);

  // A message's own fault is the cause of any other in its rows.
  std::vector<Fault> faults;
  const Message* message = chunk.messages.data();
  for (size_t row = 0; row < chunk.rows; ++row) {
    while (message->offset != chunk.labels[row]) ++message;
    if (!message->fault.empty()) faults.push_back({.row = row, .reason = message->fault});
  }
  if (faults.empty()) return;
  std::erase_if(chunk.faults, [&](const Fault& fault) {
    return std::ranges::binary_search(faults, fault.row, {}, &Fault::row);
  });
  chunk.faults.insert(chunk.faults.end(), faults.begin(), faults.end());
  chunk.sort_faults();
}

}  // namespace flowjit::io
