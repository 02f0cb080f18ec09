#include "runtime/nested/json_cursor.h"

#include <bit>
#include <charconv>
#include <cstring>

namespace flowjit {
namespace {

void append_utf8(std::string& out, uint32_t point) {
  const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  out += static_cast<char>(more == 0 ? point : 0xFF80 >> more | point >> 6 * more);
  for (int left = more; left-- > 0;) out += static_cast<char>(0x80 | (point >> 6 * left & 0x3F));
}

}  // namespace

// Up to the first quote, backslash or control character.
[[gnu::always_inline]] inline void JsonCursor::pass_plain_text() {
  constexpr uint64_t kOnes = 0x0101010101010101;
  const auto below = [](uint64_t word, uint64_t limit) { return (word - limit * kOnes) & ~word; };
  for (; end_ - at_ >= 8; at_ += 8) {
    uint64_t word = 0;
    std::memcpy(&word, at_, sizeof word);
    const uint64_t flags =
        (below(word ^ '"' * kOnes, 1) | below(word ^ '\\' * kOnes, 1) | below(word, ' ')) &
        0x80 * kOnes;
    if (flags != 0) {
      at_ += std::countr_zero(flags) / 8;
      return;
    }
  }
  while (at_ < end_ && *at_ != '"' && *at_ != '\\' && static_cast<uint8_t>(*at_) >= ' ') ++at_;
}

std::optional<uint32_t> JsonCursor::take_hex() {
  uint32_t unit = 0;
  if (end_ - at_ < 4 || std::from_chars(at_, at_ + 4, unit, 16).ptr != at_ + 4) return std::nullopt;
  at_ += 4;
  return unit;
}

bool JsonCursor::pass_escape(std::string* unescaped) {
  if (!take("\\") || at_ == end_) return false;
  const char letter = *at_++;
  if (const size_t at = std::string_view("\"\\/bfnrt").find(letter); at != std::string_view::npos) {
    if (unescaped != nullptr) *unescaped += "\"\\/\b\f\n\r\t"[at];
    return true;
  }
  std::optional<uint32_t> point = letter == 'u' ? take_hex() : std::nullopt;
  // Half of a surrogate pair is valid JSON, but no text.
  if (!point || unescaped == nullptr) return point.has_value();
  if (*point >> 11 == 0xD800 >> 11) {
    const std::optional<uint32_t> low = *point < 0xDC00 && take("\\u") ? take_hex() : std::nullopt;
    if (!low || *low >> 10 != 0xDC00 >> 10) return false;
    point = 0x10000 + ((*point & 0x3FF) << 10 | (*low & 0x3FF));
  }
  append_utf8(*unescaped, *point);
  return true;
}

// From within it.
[[gnu::always_inline]] inline bool JsonCursor::pass_string(std::string* unescaped) {
  for (;;) {
    const char* const plain = at_;
    pass_plain_text();
    if (unescaped != nullptr) unescaped->append(plain, at_);
    if (at_ < end_ && *at_ == '"') [[likely]] {
      ++at_;
      return true;
    }
    if (!pass_escape(unescaped)) return false;
  }
}

std::optional<std::string_view> JsonCursor::string(std::string& unescaped) {
  if (!take('"')) return std::nullopt;
  const char* const begin = at_;
  pass_plain_text();
  if (at_ < end_ && *at_ == '"') [[likely]]
    return std::string_view(begin, at_++);
  unescaped.assign(begin, at_);
  return pass_string(&unescaped) ? std::optional<std::string_view>(unescaped) : std::nullopt;
}

[[gnu::always_inline]] inline bool JsonCursor::pass_digits() {
  const char* const begin = at_;
  while (at_ < end_ && static_cast<uint8_t>(*at_ - '0') < 10) ++at_;
  return at_ > begin;
}

std::string_view JsonCursor::token() {
  const bool is_negative = peek() == '-';
  const char* const begin = at_;
  const char* const digits = at_ += is_negative ? 1 : 0;
  if (!pass_digits()) {
    const bool is_word =
        take("Infinity") ||
        (!is_negative && (take("null") || take("true") || take("false") || take("NaN")));
    return is_word ? std::string_view(begin, at_) : "";
  }
  if ((*digits == '0' && at_ > digits + 1) || (take(".") && !pass_digits())) return "";
  if (at_ < end_ && (*at_ | 0x20) == 'e') {
    ++at_;
    if (!take("+")) take("-");
    if (!pass_digits()) return "";
  }
  return {begin, at_};
}

bool JsonCursor::pass_value(size_t depth) {
  const auto pass_inner = [&] {
    if (take('"')) return pass_string(nullptr);
    return depth < kMaxJsonDepth && pass_value(depth + 1);
  };
  switch (peek()) {
    case '"':
      return pass_inner();
    case '[':
      return items('[', ']', pass_inner);
    case '{':
      return items('{', '}',
                   [&] { return take('"') && pass_string(nullptr) && take(':') && pass_inner(); });
    default:
      return !token().empty();
  }
}

std::string_view JsonCursor::value() {
  peek();
  const char* const begin = at_;
  return pass_value(0) ? std::string_view(begin, at_) : "";
}

void write_compact(TextBuffer& out, std::string_view json) {
  char* to = out.room(json.size());
  bool is_quoted = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = *to = json[at];
    to += is_quoted || static_cast<uint8_t>(c) > ' ' ? 1 : 0;
    is_quoted ^= c == '"';
    if (c == '\\') [[unlikely]]
      *to++ = json[++at];
  }
  out.end_at(to);
}

}  // namespace flowjit
