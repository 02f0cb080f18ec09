#include "runtime/nested/json_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/epoch.h"
#include "base/json_string.h"
#include "base/unicode.h"
#include "base/value_text.h"
#include "base/written_time.h"
#include "runtime/nested/json_text.h"

namespace flowjit {
namespace {

std::string excerpt(std::string_view json) {
  constexpr size_t kShown = 60;
  TextBuffer compact;
  write_compact(compact, json);
  return shortened(compact.view(), kShown);
}

bool rounds_whole_number(std::string_view token, double value) {
  return std::abs(value) >= 0x1p53 && token.find_first_of(".eEI") == std::string_view::npos &&
         fmt::format("{:.0f}", value) != token;
}

}  // namespace

bool JsonReader::refuse(JsonCursor in, Type type) {
  const std::string_view text = in.value();
  if (text.empty()) return false;
  cause_ = type == Type{} ? fmt::format("is {}, where earlier rows had no value", excerpt(text))
           : needs_nanos_ ? fmt::format("is {}, which {}", excerpt(text), kMicros.too_fine())
                          : fmt::format("is {}, which is not {}{}", excerpt(text), a_type(type),
                                        type == kBytes ? " in Base64" : "");
  return false;
}

bool JsonReader::within(const std::string& step) {
  place_.insert(0, step);
  return false;
}

std::string JsonReader::misfit() const {
  if (cause_.empty()) return "it is not valid JSON";
  return fmt::format("{} {}", place_.empty() ? "it" : place_, cause_);
}

std::optional<Datum> JsonReader::parse_time(std::string_view text) {
  std::optional<WrittenTime> time = read_iso_time(text, zone_);
  if (!time && fit_ == Fit::Loose) {
    const EpochNumber number{parse_decimal(text, kNanos.digits()).value_or(0), kNanos.digits()};
    if (const int64_t unit = number.likely_unit()) {
      const auto nanos = static_cast<int64_t>(number.nanos(unit));
      time = {nanos / 1000, static_cast<int16_t>(nanos % 1000)};
    }
  }
  if (!time) return std::nullopt;
  const std::optional<int64_t> instant = instant_of(*time, zone_);
  needs_nanos_ = !instant && zone_.precision() == kMicros && instant_of(*time, zone_.with(kNanos));
  return datum_of(instant, Datum::of_int);
}

std::optional<Datum> JsonReader::parse(std::string_view text, Type type) {
  switch (type.kind) {
    case TypeKind::Bool:
      return text == "true" || text == "false" ? std::optional(Datum::of_bool(text == "true"))
                                               : std::nullopt;
    case TypeKind::Int: {
      if (const auto plain = parse_int(text)) return Datum::of_int(*plain);
      const auto whole = fit_ == Fit::Loose ? parse_decimal(text, 0) : std::nullopt;
      if (!whole || *whole != saturated(*whole)) return std::nullopt;
      return Datum::of_int(saturated(*whole));
    }
    case TypeKind::Float: {
      const std::optional<double> real = parse_float(text);
      if (real && fit_ == Fit::Exact && rounds_whole_number(text, *real)) return std::nullopt;
      return datum_of(real, Datum::of_float);
    }
    case TypeKind::Decimal:
      return datum_of(parse_decimal(text, type.scale), Datum::of_decimal);
    case TypeKind::Time:
      return parse_time(text);
    case TypeKind::Duration: {
      const std::optional<Int128> nanos = parse_decimal(text, kNanos.digits());
      needs_nanos_ = nanos && !zone_.precision().from_nanos(*nanos);
      return datum_of(zone_.precision().duration_of(nanos), Datum::of_int);
    }
    case TypeKind::String:
      return Datum::of_text(text);
    case TypeKind::Bytes:
      return datum_of(from_base64(text),
                      [&](const std::string& bytes) { return Datum::of_text(bytes_ = bytes); });
    default:
      return std::nullopt;
  }
}

bool JsonReader::read_scalar(JsonCursor& in, Type type, Datum& value) {
  const JsonCursor start = in;
  const char first = in.peek();
  std::string_view text;
  if (first == '"' && type != kJson) {
    const std::optional<std::string_view> unquoted = in.string(unescaped_);
    if (!unquoted) return refuse(start, type);
    text = *unquoted;
  } else {
    text = first == '"' || first == '[' || first == '{' ? in.value() : in.token();
    if (text.empty()) return false;
  }
  if (type == kJson || (type == kString && first == '"')) {
    value = Datum::of_text(text);
    return true;
  }
  const std::optional<Datum> parsed = parse(text, type);
  if (!parsed) return refuse(start, type);
  const bool is_written_quoted = type.is_blob() || type == kTime;
  const bool is_either = type == kFloat && !std::isfinite(parsed->real);
  if ((fit_ == Fit::Exact || type == kBytes) && is_written_quoted != (first == '"') && !is_either) {
    return refuse(start, type);
  }
  value = *parsed;
  return true;
}

bool JsonReader::add_list(JsonCursor& in, Type element) {
  size_t count = 0;
  return in.elements([&] {
    ++count;
    return add(in, element) || within(fmt::format("[{}]", count));
  });
}

bool JsonReader::add_map(JsonCursor& in, Type map) {
  return in.fields([&](std::string_view name) {
    const std::optional<Datum> key = parse(name, map.key());
    if (!key) {
      cause_ = fmt::format("has the key {}, which is not {}", excerpt(json_string(name)),
                           a_type(map.key()));
      return false;
    }
    const PartsWriter::Open entry = parts_.open();
    parts_.add(map.key(), *key);
    if (!add(in, map.value())) return within(fmt::format("[{}]", excerpt(json_string(name))));
    parts_.close(entry);
    parts_.end_part();
    return true;
  });
}

const std::vector<std::string>& JsonReader::keys_of(Type type) {
  if (last_keys_.first != type.shape) {
    std::vector<std::string>& keys = keys_[type.shape];
    for (const Member& member : type.members().subspan(keys.size())) {
      keys.push_back(json_string(member.name) + ':');
    }
    last_keys_ = {type.shape, &keys};
  }
  return *last_keys_.second;
}

// Most objects have just their struct's fields, in its order.
bool JsonReader::add_struct(JsonCursor& in, Type type) {
  const std::span members = type.members();
  const std::vector<std::string>& keys = keys_of(type);
  in.take('{');
  size_t next = 0;
  bool has_more = !in.take('}');
  for (; has_more && next < keys.size() && in.peek() == '"' && in.take(keys[next]); ++next) {
    if (!add(in, members[next].type)) return within("." + members[next].name);
    has_more = in.take(',');
    if (!has_more && !in.take('}')) return false;
  }
  if (has_more) return add_other_members(in, type, next);
  for (; next < keys.size(); ++next) parts_.add_absent();
  return true;
}

bool JsonReader::add_other_members(JsonCursor& in, Type type, size_t first) {
  const std::span members = type.members();
  std::vector<std::string_view> texts(members.size());
  do {
    const std::optional<std::string_view> name = in.string(unescaped_);
    const std::string_view text = name && in.take(':') ? in.value() : "";
    if (!name || text.empty()) return false;
    if (const std::optional<size_t> index = type.find_member(*name)) {
      texts[*index] = text;
    } else if (fit_ == Fit::Exact) {
      cause_ =
          fmt::format("has the field {}, which earlier rows lacked", excerpt(json_string(*name)));
      return false;
    }
  } while (in.take(','));
  for (size_t index = first; index < members.size(); ++index) {
    JsonCursor member(texts[index]);
    if (texts[index].empty()) {
      parts_.add_absent();
    } else if (!add(member, members[index].type)) {
      return within("." + members[index].name);
    }
  }
  return in.take('}');
}

bool JsonReader::add(JsonCursor& in, Type type) {
  const char first = in.peek();
  if (first == 'n') {
    parts_.end_part(kNullPart);
    return in.take("null");
  }
  if (!type.is_nested()) {
    Datum value;
    if (!read_scalar(in, type, value)) return false;
    parts_.add(type, value);
    return true;
  }
  if (first != (type.kind == TypeKind::List ? '[' : '{')) return refuse(in, type);
  const PartsWriter::Open value = parts_.open();
  const bool is_read = type.kind == TypeKind::List  ? add_list(in, type.element())
                       : type.kind == TypeKind::Map ? add_map(in, type)
                                                    : add_struct(in, type);
  if (!is_read) return false;
  parts_.close(value);
  parts_.end_part();
  if (parts_.size() <= kMaxValueBytes) return true;
  cause_ = fmt::format("takes its value past the limit of {} MiB", kMaxValueBytes >> 20);
  return false;
}

std::optional<Datum> JsonReader::read(std::string_view text, Type type) {
  place_.clear();
  cause_.clear();
  needs_nanos_ = false;
  parts_.clear();
  JsonCursor in(text);
  const PartsWriter::Open only = parts_.open();
  if (!add(in, type) || !in.at_end()) return std::nullopt;
  return Parts(parts_.close(only)).at(0, type);
}

std::optional<Datum> JsonReader::convert(Type from, const Datum& value, const Zone& from_zone,
                                         Type to) {
  if (from == kJson) return read(value.text.view(), to);
  converted_.clear();
  write_json(converted_, from, value, from_zone);
  return read(converted_.view(), to);
}

}  // namespace flowjit
