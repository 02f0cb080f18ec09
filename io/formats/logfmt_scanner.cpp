#include "io/formats/logfmt_scanner.h"

#include "base/civil.h"
#include "io/formats/backslashes.h"
#include "io/formats/byte_index.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr const char* kNoPairs =
    "it is not made of key=value pairs; for other text, give --input-format lines";

// Otherwise each time or address before the pairs would be a column.
bool may_stand_alone(std::string_view key) {
  return (civil::is_letter(key[0]) || key[0] == '_') && std::ranges::all_of(key, [](char c) {
           return civil::is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '-';
         });
}

// Of padded text.
[[gnu::always_inline]] inline bool starts_with_key(const char* at, std::string_view key) {
  if (key.size() >= 8) return std::memcmp(at, key.data(), key.size()) == 0;
  return (load_word(at) ^ load_word(&key.front())) << (64 - 8 * key.size()) == 0;
}

}  // namespace

LogfmtScanner::LogfmtScanner(Chunk& chunk, FindCell find_cell)
    : chunk_(chunk), find_cell_(std::move(find_cell)), true_(chunk.add_spare("true")) {}

LogfmtScanner::Key* LogfmtScanner::key_named(std::string_view name) {
  if (const auto known = keys_.find(name); known != keys_.end()) return &known->second;
  if (!chunk_.valid_utf8 && !is_utf8(name)) return nullptr;
  return &keys_.try_emplace(name, Key{name, find_cell_(std::string(name))}).first->second;
}

inline const char* LogfmtScanner::split(std::string_view line, Cell* cells) {
  const char* const text = chunk_.text.data();
  const char* const end = line.end();
  bool has_pair = false;
  Key* key = &start_;
  for (const char* at = line.begin(); at < end;) {
    if (is_blank(*at)) {
      ++at;
      continue;
    }
    Key* const likely = key->next;
    if (likely != nullptr && std::ssize(likely->name) < end - at &&
        at[likely->name.size()] == '=' && starts_with_key(at, likely->name)) [[likely]] {
      key = likely;
    } else {
      const std::string_view name(
          at, std::find_if(at, end, [](char c) { return c == '=' || c == '"' || is_blank(c); }));
      const bool has_value = name.end() < end && *name.end() == '=';
      if (name.empty() || (!has_value && !may_stand_alone(name))) return kNoPairs;
      key = key->next = key_named(name);
      if (key == nullptr) {
        return "it is not UTF-8; give the file's --encoding, such as --encoding windows-1252";
      }
      if (!has_value) {
        if (key->cell >= 0) cells[key->cell] = true_;
        at = name.end();
        continue;
      }
    }
    has_pair = true;
    const char* const value = at + key->name.size() + 1;
    if (value == end || *value != '"') {
      at = find_either({value, end}, ' ', '\t');
      if (key->cell < 0) continue;
      const bool is_null = std::string_view(value, at) == "null";
      cells[key->cell] = is_null ? Cell{} : Cell(value - text, at - value, Cell::Bare);
      continue;
    }
    bool has_backslash = false;
    for (at = value + 1;; at += 2) {
      if (at < end) at = find_either({at, end}, '"', '\\');
      if (at >= end) return "a quote is opened and never closed";
      if (*at == '"') break;
      has_backslash = true;
    }
    const std::string_view quoted(value + 1, at);
    ++at;
    if (at < end && !is_blank(*at)) {
      return "text follows a closing quote; inside a quoted value, write a quote as \\\"";
    }
    if (key->cell < 0) continue;
    cells[key->cell] = has_backslash ? without_backslashes(chunk_, quoted)
                                     : Cell(value + 1 - text, quoted.size(), Cell::Quoted);
  }
  return has_pair ? nullptr : kNoPairs;
}

const char* LogfmtScanner::scan(Span span, Cell* cells) {
  const char* const fault = split(chunk_.view(span), cells);
  if (fault != nullptr) {
    // Not clear(), whose time goes by the most keys that it has ever had.
    keys_ = decltype(keys_)();
    start_ = {};
  }
  return fault;
}

}  // namespace flowjit::io
