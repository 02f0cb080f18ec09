#include "runtime/nested/json_text.h"

#include <absl/strings/escaping.h>

#include <cmath>

#include "base/json_string.h"
#include "base/value_text.h"
#include "runtime/nested/json_cursor.h"
#include "runtime/nested/parts.h"

namespace flowjit {
namespace {

void write_quoted(TextBuffer& out, std::string_view text) {
  out.end_at(write_json_string(out.room(escaped_size(text.size())), text));
}

void write_list(TextBuffer& out, Type element, Parts parts, const Zone& zone) {
  out.append('[');
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) out.append(',');
    write_json(out, element, parts.at(i, element), zone);
  }
  out.append(']');
}

void write_map(TextBuffer& out, Type map, Parts entries, const Zone& zone) {
  out.append('{');
  for (size_t i = 0; i < entries.size(); ++i) {
    const Parts entry(entries.bytes(i));
    if (i > 0) out.append(',');
    write_quoted(out, to_text(map.key(), entry.at(0, map.key()), zone));
    out.append(':');
    write_json(out, map.value(), entry.at(1, map.value()), zone);
  }
  out.append('}');
}

void write_struct(TextBuffer& out, std::span<const Member> members, Parts parts, const Zone& zone) {
  out.append('{');
  bool is_first = true;
  for (size_t i = 0; i < members.size(); ++i) {
    if (parts.is_absent(i)) continue;
    if (!std::exchange(is_first, false)) out.append(',');
    write_quoted(out, members[i].name);
    out.append(':');
    write_json(out, members[i].type, parts.at(i, members[i].type), zone);
  }
  out.append('}');
}

}  // namespace

void write_json(TextBuffer& out, Type type, const Datum& value, const Zone& zone) {
  if (value.null) return out.append("null");
  char* const at = out.room(kMaxValueText + 2);
  const auto close_quote = [&](char* end) {
    *at = *end = '"';
    out.end_at(end + 1);
  };
  switch (type.kind) {
    case TypeKind::Null:
    case TypeKind::Bool:
      return out.append(value.integer != 0 ? "true" : "false");
    case TypeKind::Int:
      return out.end_at(write_int(at, value.integer));
    case TypeKind::Float:
      if (!std::isfinite(value.real)) return close_quote(write_float(at + 1, value.real));
      return out.end_at(write_float(at, value.real));
    case TypeKind::Decimal:
      return out.end_at(write_decimal(at, value.decimal, type.scale));
    case TypeKind::Time:
      return close_quote(write_time(at + 1, value.integer, zone));
    case TypeKind::Duration:
      return out.end_at(write_duration(at, value.integer, zone.precision()));
    case TypeKind::String:
      return write_quoted(out, value.text.view());
    case TypeKind::Bytes:
      return write_quoted(out, to_base64(value.text.view()));
    case TypeKind::Json:
      return write_compact(out, value.text.view());
    case TypeKind::List:
      return write_list(out, type.element(), Parts(value.text), zone);
    case TypeKind::Map:
      return write_map(out, type, Parts(value.text), zone);
    case TypeKind::Struct:
      return write_struct(out, type.members(), Parts(value.text), zone);
  }
}

std::string json_text(Type type, const Datum& value, const Zone& zone) {
  TextBuffer out;
  write_json(out, type, value, zone);
  return std::string(out.view());
}

std::string to_base64(std::string_view bytes) {
  return absl::Base64Escape({bytes.data(), bytes.size()});
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) return std::nullopt;
  return bytes;
}

}  // namespace flowjit
