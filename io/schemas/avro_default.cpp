#include "io/schemas/avro_default.h"

#include <algorithm>
#include <cmath>

#include "base/value_text.h"
#include "io/schemas/avro_binary.h"

namespace flowjit::io::schemas {
namespace {

// A default spells each byte as the character with that number.
std::optional<std::string> latin1_of(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto lead = static_cast<uint8_t>(text[at]);
    if (lead > 0xC3) return std::nullopt;
    bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (text[++at] & 0x3F));
  }
  return bytes;
}

}  // namespace

std::optional<std::string> AvroDefaults::encode(const AvroType& type, Json json) {
  out_.clear();
  return put(type, json) ? std::optional(out_) : std::nullopt;
}

void AvroDefaults::spend(size_t work) {
  work_ += work;
  if (work_ > kMaxSchemaBytes) throw BadSchema("its defaults are too large");
}

bool AvroDefaults::put(const AvroType& type, Json json) {
  using Kind = AvroType::Kind;
  spend(1);
  if (type.kind == Kind::Union) return put_branch(type, json);
  if (type.kind == Kind::Record) return json.is_object() && put_record(type, json);
  if (type.kind == Kind::Array && json.is_array()) {
    for (const Json item : items_of(json)) {
      put_number(out_, 1);
      if (!put(*type.parts[0], item)) return false;
    }
  } else if (const auto entries = as<simdjson::dom::object>(json);
             entries && type.kind == Kind::Map) {
    for (const auto [key, value] : *entries) {
      spend(key.size());
      put_number(out_, 1);
      put_bytes(out_, key);
      if (!put(*type.parts[0], value)) return false;
    }
  } else {
    return put_scalar(type, json);
  }
  put_number(out_, 0);
  return true;
}

bool AvroDefaults::put_scalar(const AvroType& type, Json json) {
  using Kind = AvroType::Kind;
  const auto text = as<std::string_view>(json);
  if (type.kind == Kind::Boolean && json.is_bool()) {
    out_ += static_cast<char>(*as<bool>(json));
  } else if ((type.kind == Kind::Int || type.kind == Kind::Long) && json.is_int64()) {
    put_number(out_, *as<int64_t>(json));
  } else if (type.kind == Kind::Float || type.kind == Kind::Double) {
    const std::optional<double> value = text ? parse_float(*text) : as<double>(json);
    if (!value || (text && std::isfinite(*value))) return false;
    type.kind == Kind::Float ? put_fixed(out_, static_cast<float>(*value))
                             : put_fixed(out_, *value);
  } else {
    return text ? put_text(type, *text) : type.kind == Kind::Null && json.is_null();
  }
  return true;
}

bool AvroDefaults::put_text(const AvroType& type, std::string_view text) {
  using Kind = AvroType::Kind;
  spend(text.size());
  const auto symbol = std::ranges::find(type.symbols, text);
  const std::optional<std::string> bytes = latin1_of(text);
  if (symbol != type.symbols.end()) {
    put_number(out_, symbol - type.symbols.begin());
  } else if (type.kind == Kind::String) {
    put_bytes(out_, text);
  } else if (type.kind == Kind::Bytes && bytes) {
    put_bytes(out_, *bytes);
  } else if (type.kind == Kind::Fixed && bytes && bytes->size() == type.size) {
    out_ += *bytes;
  } else {
    return false;
  }
  return true;
}

bool AvroDefaults::put_branch(const AvroType& type, Json json) {
  const size_t start = out_.size();
  for (size_t index = 0; index < type.parts.size(); ++index) {
    put_number(out_, static_cast<int64_t>(index));
    if (put(*type.parts[index], json)) return true;
    out_.resize(start);
  }
  return false;
}

bool AvroDefaults::put_record(const AvroType& type, Json json) {
  return std::ranges::all_of(type.fields, [&](const AvroField& field) {
    if (const auto member = member_of(json, field.name)) return put(*field.type, *member);
    if (!field.fallback) return false;
    spend(field.fallback->size() + 1);
    out_ += *field.fallback;
    return true;
  });
}

}  // namespace flowjit::io::schemas
