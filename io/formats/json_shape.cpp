#include "io/formats/json_shape.h"

#include <bit>

#include "io/formats/json_tokens.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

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
