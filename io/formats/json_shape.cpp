#include "io/formats/json_shape.h"

#include <bit>

#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr uint64_t kOnes = 0x0101010101010101;
constexpr uint64_t kHighBits = 0x80 * kOnes;

// Only the lowest flag of these is certain, as a borrow may set higher ones.
uint64_t flag_below(uint64_t word, uint8_t limit) {
  return (word - limit * kOnes) & ~word & kHighBits;
}
uint64_t flag_equal(uint64_t word, uint8_t byte) { return flag_below(word ^ (byte * kOnes), 1); }

// The first quote, backslash or control character. The padding holds one.
const char* plain_text_end(const char* at) {
  for (;; at += 8) {
    const uint64_t word = load_word(at);
    const uint64_t flags = flag_equal(word, '"') | flag_equal(word, '\\') | flag_below(word, ' ');
    if (flags != 0) return at + std::countr_zero(flags) / 8;
  }
}

// Null if there are none.
[[gnu::always_inline]] inline const char* digits_end(const char* at) {
  if (!is_digit(*at)) return nullptr;
  for (;; at += 8) {
    const uint64_t values = load_word(at) ^ ('0' * kOnes);
    const uint64_t flags = ((values + (0x80 - 10) * kOnes) | values) & kHighBits;
    if (flags != 0) return at + std::countr_zero(flags) / 8;
  }
}

const char* word_end(const char* at) {
  for (const std::string_view word : {"null", "true", "false", "NaN", "Infinity", "-Infinity"}) {
    if (*at == word[0] && std::string_view(at, word.size()) == word) return at + word.size();
  }
  return nullptr;
}

[[gnu::always_inline]] inline const char* token_end(const char* at) {
  const char* const digits = at + (*at == '-');
  const char* end = digits_end(digits);
  if (end == nullptr) return word_end(at);
  if ((*digits == '0') & (end > digits + 1)) return nullptr;
  if (*end == '.') end = digits_end(end + 1);
  if (end == nullptr || (*end | 0x20) != 'e') return end;
  return digits_end(end + (end[1] == '+' || end[1] == '-' ? 2 : 1));
}

// Past the string whose quote is at `at`.
[[gnu::always_inline]] inline const char* plain_string_end(const char* at) {
  at = plain_text_end(at + 1);
  return *at == '"' ? at + 1 : nullptr;
}

// Null unless it is valid, has no escapes and no spaces but one after a comma or a colon, and is no
// deeper than a word has bits.
const char* array_end(const char* at, const char* end) {
  uint64_t open = 1;  // After this mark, a bit for each level: set for an object.
  const auto pass_key = [&] {
    at = *at == '"' ? plain_string_end(at) : nullptr;
    if (at == nullptr || *at != ':') return false;
    at += at[1] == ' ' ? 2 : 1;
    return true;
  };
  for (;;) {
    if ((*at | 0x20) != '{') {
      at = *at == '"' ? plain_string_end(at) : token_end(at);
      if (at == nullptr) return nullptr;
    } else if (at[1] == *at + 2) {
      at += 2;
    } else {
      if (open >> 62 != 0) return nullptr;
      open = open << 1 | uint64_t{*at++ == '{'};
      if ((open & 1) != 0 && !pass_key()) return nullptr;
      continue;
    }
    for (; open != 1 && *at == ((open & 1) != 0 ? '}' : ']'); open >>= 1) ++at;
    if (open == 1 || at >= end) return at <= end && open == 1 ? at : nullptr;
    if (*at != ',') return nullptr;
    at += at[1] == ' ' ? 2 : 1;
    if ((open & 1) != 0 && !pass_key()) return nullptr;
  }
}

}  // namespace

const char* json_token_end(const char* at) { return token_end(at); }

void JsonShape::begin(const char* text, uint32_t at) {
  text_ = text;
  at_ = at;
  steps_.clear();
}

void JsonShape::add(Part part, Span span, int cell) {
  const uint32_t size = span.begin - at_;
  const uint64_t mask = size >= 8 ? ~uint64_t{0} : (uint64_t{1} << (8 * size)) - 1;
  steps_.push_back({load_word(text_ + at_) & mask, mask, at_, size, cell, part});
  at_ = span.end;
}

bool JsonShape::match(Span line, Cell* cells) const {
  const char* const text = text_;
  const char* const end = text + line.end;
  const char* at = text + line.begin;
  for (const Step& step : steps_) {
    if (step.size > end - at || (load_word(at) & step.head_mask) != step.head) return false;
    for (uint32_t i = 8; i < step.size; i += 8) {
      const uint32_t word = std::min(i, step.size - 8);
      if (load_word(at + word) != load_word(text + step.begin + word)) return false;
    }
    at += step.size;
    const size_t begin = at - text;
    if (step.part == Part::End) return at == end;
    Cell cell(begin, 0, Cell::JsonToken);
    if (step.part == Part::ObjectEnd) {
      cell = {cells[step.cell].begin(), begin - cells[step.cell].begin(), Cell::JsonToken};
    } else if (step.part == Part::Value && *at == '"') {
      at = plain_text_end(at + 1);
      cell = {begin + 1, at - text - begin - 1, Cell::JsonString};
      if (*at++ != '"') return false;
    } else if (step.part == Part::Value) {
      at = *at == '[' ? array_end(at, end) : token_end(at);
      if (at == nullptr) return false;
      cell = text[begin] == 'n' ? Cell{} : Cell(begin, at - text - begin, Cell::JsonToken);
    }
    if (step.cell >= 0) cells[step.cell] = cell;
  }
  return false;
}

void JsonShape::clear_cells(Cell* cells) const {
  for (const Step& step : steps_) {
    if (step.cell >= 0) cells[step.cell] = {};
  }
}

}  // namespace flowjit::io
