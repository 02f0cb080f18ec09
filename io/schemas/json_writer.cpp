#include "io/schemas/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/json_string.h"
#include "base/value_text.h"
#include "io/formats/chunk.h"
#include "io/formats/escape.h"
#include "io/text.h"
#include "runtime/nested/json_text.h"

namespace flowjit::io::schemas {
namespace {

// Finding the digits takes quadratic time.
constexpr size_t kMostDecimalBytes = 128;
constexpr int kMostScale = 400;

// Of its magnitude.
std::string digits_of(std::string_view twos_complement, bool is_negative) {
  std::vector<uint8_t> bytes(twos_complement.begin(), twos_complement.end());
  bool carries = true;
  for (auto byte = bytes.rbegin(); is_negative && byte != bytes.rend(); ++byte) {
    *byte = ~*byte + (carries ? 1 : 0);
    carries &= *byte == 0;
  }
  std::string digits;
  do {
    unsigned rest = 0;
    for (uint8_t& byte : bytes) {
      rest = rest * 256 + byte;
      byte = rest / 10;
      rest %= 10;
    }
    digits += static_cast<char>('0' + rest);
  } while (std::ranges::count(bytes, 0) < std::ssize(bytes));
  return {digits.rbegin(), digits.rend()};
}

// Of a number that has a point.
char* drop_last_zeros(char* end) {
  while (end[-1] == '0') --end;
  return end[-1] == '.' ? end - 1 : end;
}

}  // namespace

void JsonWriter::start(const Naming* naming) {
  out_.clear();
  levels_.clear();
  next_ = naming;
}

void JsonWriter::check_room(size_t size) const {
  static_assert(kMaxRecordBytes == 32 << 20);
  if (out_.view().size() + size > kMaxRecordBytes) {
    throw BadMessage("as text it would be over the limit of 32 MiB");
  }
}

void JsonWriter::integer(Int128 value) {
  char* const at = out_.room(kMaxValueText);
  const auto narrow = static_cast<int64_t>(value);
  out_.end_at(narrow == value ? write_int(at, narrow) : write_decimal(at, value, 0));
}

void JsonWriter::real(double value) {
  if (std::isfinite(value)) return out_.end_at(write_float(out_.room(kMaxValueText), value));
  quote(std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}

void JsonWriter::decimal(std::string_view unscaled, int scale) {
  if (unscaled.size() > kMostDecimalBytes || scale > kMostScale || scale < -kMostScale) {
    throw BadMessage(fmt::format("a decimal is past the limit of {} bytes, or of scale {}",
                                 kMostDecimalBytes, kMostScale));
  }
  const bool is_negative = !unscaled.empty() && static_cast<int8_t>(unscaled[0]) < 0;
  if (unscaled.size() < sizeof(Int128) && scale >= 0 && scale <= kDecimalDigits) {
    Int128 value = is_negative ? -1 : 0;
    for (const char byte : unscaled) value = value * 256 + static_cast<uint8_t>(byte);
    return out_.end_at(write_decimal(out_.room(kMaxValueText), value, scale));
  }
  std::string digits = digits_of(unscaled, is_negative);
  if (scale > 0) {
    digits.insert(0, std::max<int64_t>(scale + 1 - std::ssize(digits), 0), '0');
    digits.insert(digits.size() - scale, 1, '.');
  } else if (digits != "0") {
    digits.append(-scale, '0');
  }
  if (is_negative) out_.append('-');
  out_.append(digits);
}

void JsonWriter::quote(std::string_view value) {
  check_room(value.size());
  out_.end_at(write_json_string(out_.room(escaped_size(value.size())), value));
}

void JsonWriter::text(std::string_view value) {
  if (wants(TypeKind::Bytes)) return quote(to_base64(value));
  if (!is_utf8(value)) throw BadMessage(fmt::format("the text {} is not UTF-8", in_quotes(value)));
  quote(value);
}

void JsonWriter::bytes(std::string_view value) {
  wants(TypeKind::String) ? text(value) : quote(to_base64(value));
}

void JsonWriter::time(Int128 count, int64_t unit, Clock clock) {
  constexpr size_t kDateSize = sizeof "2024-01-31" - 1;
  if (wants(TypeKind::Int)) return integer(count);
  const Int128 nanos = count * unit;
  const auto seconds = floor_div<Int128>(nanos, kNanos.second());
  if (!kMicros.times().holds(seconds * kMicros.second())) {
    return quote(fmt::format("{} s from 1970", seconds));
  }
  char text[2 * kMaxValueText];
  char* end = write_time(text, static_cast<int64_t>(seconds) * kMicros.second(), Zone()) - 1;
  if (const auto fraction = static_cast<int64_t>(nanos - seconds * kNanos.second())) {
    // The 1 keeps the leading zeros, and then makes way for the point.
    char* const point = std::exchange(end, write_int(end, kNanos.second() + fraction));
    *point = '.';
    end = drop_last_zeros(end);
  }
  if (clock == Clock::Utc) *end++ = 'Z';
  quote({text, clock == Clock::Date ? text + kDateSize : end});
}

void JsonWriter::duration(Int128 count, int64_t unit) {
  out_.end_at(
      drop_last_zeros(write_decimal(out_.room(kMaxValueText), count * unit, kNanos.digits())));
}

void JsonWriter::begin(char open, char close) {
  if (levels_.size() > kMaxMessageDepth) {
    throw BadMessage(fmt::format("it is nested more than {} levels deep", kMaxMessageDepth));
  }
  levels_.push_back({next_, close});
  out_.append(open);
}

void JsonWriter::next_part(size_t slot) {
  check_room(0);
  Level& level = levels_.back();
  if (!std::exchange(level.is_empty, false)) out_.append(',');
  const bool is_named = level.naming != nullptr && slot < level.naming->parts.size();
  next_ = is_named ? &level.naming->parts[slot] : nullptr;
}

void JsonWriter::key(std::string_view text) {
  next_part(0);
  if (!is_utf8(text)) throw BadMessage(fmt::format("the key {} is not UTF-8", in_quotes(text)));
  quote(text);
  out_.append(':');
}

void JsonWriter::member(size_t slot, std::string_view name) {
  next_part(slot);
  if (next_ != nullptr) return out_.append(levels_.back().naming->keys[slot]);
  quote(name);
  out_.append(':');
}

void JsonWriter::end() {
  const Level level = levels_.back();
  levels_.pop_back();
  if (level.naming != nullptr && !level.naming->fallbacks.empty()) {
    out_.append(std::string_view(level.naming->fallbacks).substr(level.is_empty ? 1 : 0));
  }
  out_.append(level.close);
}

std::string rendered(const std::function<void(ValueWriter&)>& write) {
  JsonWriter out;
  write(out);
  return std::string(out.view());
}

}  // namespace flowjit::io::schemas
