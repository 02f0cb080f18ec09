#include "io/formats/record_ends.h"

#include <algorithm>

#include "io/formats/chunk.h"
#include "io/formats/layout.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool opens_field(std::string_view text, size_t quote, char delimiter) {
  for (size_t at = quote; at-- > 0;) {
    if (text[at] == delimiter || is_break(text[at])) return true;
    if (!is_blank(text[at])) return false;
  }
  return true;
}

size_t closing_quote(std::string_view text, size_t opening) {
  size_t at = text.find('"', opening + 1);
  while (at != kNone && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

// A CR at the very end may yet be followed by an LF.
size_t after_last_break(std::string_view text, size_t begin, size_t end) {
  for (size_t at = end; at > begin; --at) {
    if (text[at - 1] == '\n' || (text[at - 1] == '\r' && at < text.size())) return at;
  }
  return begin;
}

size_t after_break(std::string_view text, size_t at) {
  return std::min(at + (text.substr(at).starts_with("\r\n") ? 2 : 1), text.size());
}

// A record, read as if all its quotes were meant.
struct FieldWalk {
  enum class Stop { LineBreak, TextEnd, OpenQuote, Broken };

  Stop stop = Stop::LineBreak;
  size_t end = 0;
  size_t fields = 0;
  size_t filled = 0;  // The fields up to the last that is not empty.

  bool has(RecordShape shape) const {
    return fields >= shape.least_fields && filled <= shape.most_fields;
  }
};

FieldWalk walk_fields(std::string_view text, RecordShape shape) {
  const char delimiter = shape.delimiter;
  FieldWalk walk;
  size_t& at = walk.end;
  const auto in_field = [&] {
    return at < text.size() && text[at] != delimiter && !is_break(text[at]);
  };
  for (;; ++at) {
    ++walk.fields;
    while (in_field() && is_blank(text[at])) ++at;
    if (in_field() && text[at] == '"') {
      // Lines such as `a","b` each close a field and open one, and would all be walked for each.
      if (walk.filled > std::min(shape.most_fields, kMaxColumns)) return {FieldWalk::Stop::Broken};
      const size_t closing = closing_quote(text, at);
      if (closing == kNone) return {FieldWalk::Stop::OpenQuote};
      if (closing > at + 1) walk.filled = walk.fields;
      for (at = closing + 1; in_field(); ++at) {
        if (!is_blank(text[at])) return {FieldWalk::Stop::Broken};
      }
    }
    if (in_field()) walk.filled = walk.fields;
    while (in_field()) ++at;
    if (at == text.size()) walk.stop = FieldWalk::Stop::TextEnd;
    if (at == text.size() || text[at] != delimiter) return walk;
  }
}

struct LineCount {
  size_t all = 0;
  size_t fitting = 0;
};

LineCount count_later_lines(std::string_view text, RecordShape shape) {
  LineCount count;
  for (text.remove_prefix(first_line_size(text)); !text.empty();) {
    const std::string_view line = text.substr(0, first_line_size(text));
    text.remove_prefix(line.size());
    if (is_break(line.front())) continue;
    ++count.all;
    count.fitting += fits(line, shape);
  }
  return count;
}

}  // namespace

RecordShape shape_of(const Layout& layout) {
  return {layout.delimiter, layout.required, layout.names.size(), layout.syntax};
}

size_t whole_lines(std::string_view text) { return after_last_break(text, 0, text.size()); }

size_t first_line_size(std::string_view text) {
  return after_break(text, std::ranges::find_if(text, is_break) - text.begin());
}

bool fits(std::string_view line, RecordShape shape) {
  const FieldWalk walk = walk_fields(line, shape);
  return walk.stop <= FieldWalk::Stop::TextEnd && walk.has(shape);
}

bool rows_follow(std::string_view text, RecordShape shape) {
  // An empty last column may be left off every row.
  if (shape.least_fields > 2) --shape.least_fields;
  const LineCount count = count_later_lines(text.substr(0, whole_lines(text)), shape);
  return 2 * count.fitting > count.all;
}

bool looks_like_rows(std::string_view record, RecordShape shape) {
  size_t separators = 0;
  while (!record.empty()) {
    const std::string_view line = record.substr(0, first_line_size(record));
    const size_t count = std::ranges::count(line, shape.delimiter);
    if (count + 1 != shape.most_fields) return false;
    separators += count;
    record.remove_prefix(line.size());
  }
  // `1,"a` and `b, c"` are common enough.
  return separators > 2;
}

std::optional<RecordEnd> record_end(std::string_view text, RecordShape shape, bool complete) {
  using enum FieldWalk::Stop;
  const FieldWalk walk = walk_fields(text, shape);
  if (!complete && walk.stop == OpenQuote) return std::nullopt;
  if (walk.stop <= TextEnd &&
      (walk.has(shape) || count_later_lines(text.substr(0, walk.end), shape).fitting == 0)) {
    return RecordEnd{after_break(text, walk.end)};
  }
  return RecordEnd{first_line_size(text), true};
}

size_t whole_records(std::string_view text, RecordShape shape) {
  if (shape.delimiter == 0) return text.rfind('\n') + 1;
  if (shape.syntax != Syntax::CsvOrJsonLines) return text.rfind(shape.delimiter) + 1;
  size_t size = 0;
  const size_t lines = whole_lines(text);
  // The next of each after a quote, found once for each line.
  size_t line_feed = 0;
  size_t carriage_return = 0;
  for (size_t at = 0;;) {
    const size_t quote = text.find('"', at);
    if (quote >= lines) return lines;
    at = quote + 1;
    if (!opens_field(text, quote, shape.delimiter)) continue;
    if (line_feed <= quote) line_feed = text.find('\n', quote);
    if (carriage_return <= quote) carriage_return = text.find('\r', quote);
    const size_t closing = closing_quote(text, quote);
    if (closing < std::min(line_feed, carriage_return)) {
      at = closing + 1;
      continue;
    }
    size = after_last_break(text, size, quote);
    const auto end = record_end(text.substr(size, lines - size), shape, /*complete=*/false);
    if (!end) return size;
    at = size += end->size;
  }
}

}  // namespace flowjit::io
