#include "io/formats/plain_json.h"

#include <cstring>

#include "base/json_string.h"
#include "io/formats/json_tokens.h"
#include "io/formats/plain_numbers.h"

namespace flowjit::io {
namespace {

// `1,` becomes a number and its end, which is the most that two bytes can. Only absent members and
// the rarer types take more, and those ask for room.
constexpr size_t kMostGrowth = 6;
constexpr size_t kSpareBytes = 256;
constexpr size_t kLongestText = 1 << 20;

const char* after_space(const char* at) { return at + (*at == ' ' ? 1 : 0); }

char* put_ends(char* out, const uint32_t* ends, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) std::memcpy(out + sizeof count * i, &ends[i], sizeof count);
  std::memcpy(out + sizeof count * count, &count, sizeof count);
  return out + sizeof count * (count + 1);
}

bool has_key(const char* at, const std::string& key, size_t size) {
  size_t done = 0;
  for (; size - done > 8; done += 8) {
    if (load_word(at + done) != load_word(key.data() + done)) return false;
  }
  return (load_word(at + done) ^ load_word(key.data() + done)) << 8 * (8 - (size - done)) == 0;
}

}  // namespace

PlainJson::Node PlainJson::node_of(Type type, const std::string& name) {
  Node node{type, json_string(name) + ':'};
  node.key_size = node.key.size();
  node.key.append(8, '\0');
  if (type.kind == TypeKind::List) node.parts.push_back(node_of(type.element(), ""));
  if (type.kind != TypeKind::Struct) return node;
  for (const Member& member : type.members())
    node.parts.push_back(node_of(member.type, member.name));
  return node;
}

PlainJson::Place PlainJson::read_rare(Type type, Place at) {
  const std::string_view text = JsonCursor({at.in, in_end_}).value();
  const std::optional<Datum> value = general_.read(text, type);
  if (!value || value->null) return {};
  const std::string_view part = part_bytes(type, *value);
  if (at.out + part.size() + kMostGrowth * (in_end_ - text.end()) > out_end_) return {};
  return {text.end(), at.out + part.copy(at.out, part.size())};
}

[[gnu::always_inline]] inline PlainJson::Place PlainJson::read_value(const Node& node, Place at,
                                                                     uint32_t* ends) {
  switch (node.type.kind) {
    case TypeKind::String: {
      if (*at.in != '"') return {};
      const char* const end = plain_text_end(at.in + 1);
      if (*end != '"') return read_rare(kString, at);
      const size_t size = end - at.in - 1;
      size <= 16 ? std::memcpy(at.out, at.in + 1, 16) : std::memcpy(at.out, at.in + 1, size);
      return {end + 1, at.out + size};
    }
    case TypeKind::Int: {
      const char* const end = digits_end(at.in + (*at.in == '-' ? 1 : 0));
      int64_t value = 0;
      if (end == nullptr || !parse_plain_int({at.in, end}, value)) return {};
      std::memcpy(at.out, &value, sizeof value);
      return {end, at.out + sizeof value};
    }
    case TypeKind::Float: {
      const char* const end = token_end(at.in);
      double value = 0;
      if (end == nullptr || !parse_plain_float({at.in, end}, value) || !(std::abs(value) < 0x1p53))
        return {};
      std::memcpy(at.out, &value, sizeof value);
      return {end, at.out + sizeof value};
    }
    case TypeKind::List:
      return read_list(node, at, ends);
    case TypeKind::Struct:
      return read_struct(node, at, ends);
    default:
      return read_rare(node.type, at);
  }
}

PlainJson::Place PlainJson::read_list(const Node& list, Place at, uint32_t* ends) {
  if (*at.in++ != '[') return {};
  const char* const start = at.out;
  uint32_t count = 0;
  while (*at.in != ']') {
    const bool is_null = *at.in == 'n';
    at = is_null ? Place{at.in + 4, at.out} : read_value(list.parts[0], at, ends + count);
    if (at.in == nullptr || (*at.in != ',' && *at.in != ']')) return {};
    ends[count++] = static_cast<uint32_t>(at.out - start) | (is_null ? kNullPart : 0);
    if (*at.in == ',') at.in = after_space(at.in + 1);
  }
  return {at.in + 1, put_ends(at.out, ends, count)};
}

PlainJson::Place PlainJson::read_struct(const Node& whole, Place at, uint32_t* ends) {
  if (*at.in++ != '{') return {};
  const char* const start = at.out;
  uint32_t count = 0;
  for (const Node& member : whole.parts) {
    uint32_t flags = kNullPart | kAbsentPart;
    if (has_key(at.in, member.key, member.key_size)) [[likely]] {
      at.in = after_space(at.in + member.key_size);
      flags = *at.in == 'n' ? kNullPart : 0;
      at = flags != 0 ? Place{at.in + 4, at.out} : read_value(member, at, ends + count);
      if (at.in == nullptr || (*at.in != ',' && *at.in != '}')) return {};
      if (*at.in == ',') at.in = after_space(at.in + 1);
    } else {
      out_end_ -= sizeof count;
      if (out_end_ < at.out + kMostGrowth * (in_end_ - at.in)) return {};
    }
    ends[count++] = static_cast<uint32_t>(at.out - start) | flags;
  }
  if (*at.in != '}') return {};
  return {at.in + 1, put_ends(at.out, ends, count)};
}

std::optional<std::string_view> PlainJson::read(std::string_view text) {
  if (text.size() > kLongestText) return std::nullopt;
  // Ends that wait are not counted by `out_end_`, so there is as much again behind it.
  const size_t room = (kMostGrowth + 2) * text.size() + kSpareBytes;
  char* const out = out_.reserve(2 * room + kSpareBytes);
  in_end_ = text.end();
  out_end_ = out + room;
  const Place end = read_value(root_, {text.begin(), out}, ends_.reserve(room));
  return end.in == in_end_ ? std::optional(std::string_view(out, end.out)) : std::nullopt;
}

}  // namespace flowjit::io
