#include "io/parts/path_template.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/civil.h"
#include "io/formats/escape.h"
#include "io/formats/format.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kNull = "__HIVE_DEFAULT_PARTITION__";
constexpr std::string_view kEmpty = "__EMPTY__";
constexpr size_t kLongestName = 255;
constexpr size_t kPartMarks = 40;  // What part_files.h adds to a file's name.
constexpr size_t kHashMark = 34;

bool is_word(char c) { return civil::is_letter(c) || is_digit(c) || c == '_' || (c & 0x80) != 0; }

// The field that `text` starts with, which is then removed.
std::optional<PathTemplate::Field> take_field(std::string_view& text) {
  const size_t end = text.find('}');
  if (!text.starts_with('{') || end == std::string_view::npos) return std::nullopt;
  std::string_view format = text.substr(1, end - 1);
  const std::string_view column = take_until(format, ':');
  const auto in_name = [](char c) { return is_word(c) || c == '.' || c == ' ' || c == '-'; };
  if (column.empty() || is_digit(column[0]) || !is_word(column[0]) ||
      !std::ranges::all_of(column, in_name)) {
    return std::nullopt;
  }
  text.remove_prefix(end + 1);
  return PathTemplate::Field{std::string(column), std::string(format)};
}

// Readers skip a name that starts with `.` or `_`, and some take NULL for null.
std::string percent_encoded(std::string_view value) {
  const bool is_readable = printable(value) == value;
  std::string text;
  for (const char c : value) {
    const bool is_plain = (c & 0x80) != 0 ? is_readable : is_word(c) || c == '-' || c == '.';
    const bool misleads = text.empty() && (c == '.' || c == '_' || fold_case(value) == "null");
    if (is_plain && !misleads) {
      text += c;
    } else {
      text += fmt::format("%{:02X}", static_cast<uint8_t>(c));
    }
  }
  return text;
}

// Its start, and its 128-bit FNV-1a hash.
std::string shortened(const std::string& text, size_t room) {
  using Hash = unsigned __int128;
  Hash hash = Hash{0x6c62272e07bb0142} << 64 | 0x62b821756295c58d;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * (Hash{1} << 88 | 0x13B);
  size_t size = room - kHashMark;
  // Neither within an escape, nor within a character, which may be escaped too.
  const auto continues = [&] {
    return !starts_character(text[size]) || text[size - 1] == '%' ||
           (size > 1 && text[size - 2] == '%') ||
           (text[size] == '%' && text[size + 1] >= '8' && text[size + 1] <= 'B');
  };
  while (size > 0 && continues()) --size;
  return fmt::format("{}~h{:032x}", text.substr(0, size), hash);
}

size_t extension_size(std::string_view text) {
  std::string_view name = text.substr(text.rfind('/') + 1);
  const size_t size = name.size();
  const auto drop_one = [&] { name = name.substr(0, name.rfind('.')); };
  if (compression_of_path(name) != Compression::None) drop_one();
  drop_one();
  return size - name.size();
}

}  // namespace

PathTemplate::PathTemplate(std::string_view text) : literals_(1) {
  bool escapes_a_field = false;
  for (std::string_view rest = text; !rest.empty();) {
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      std::string_view inner = rest.substr(1);
      escapes_a_field |= take_field(inner).has_value();
      rest.remove_prefix(1);
    } else if (std::optional<Field> field = take_field(rest)) {
      fields_.push_back(std::move(*field));
      literals_.emplace_back();
      continue;
    }
    literals_.back() += rest[0];
    rest.remove_prefix(1);
  }
  std::string& last = literals_.back();
  if (fields_.empty() && !escapes_a_field) last = text;
  extension_ = last.substr(last.size() - extension_size(last));
  last.resize(last.size() - extension_.size());
  judge_fields();
}

void PathTemplate::judge_fields() {
  const auto ends_name = [&](size_t literal) {
    return literals_[literal].find('/') != std::string::npos;
  };
  for (size_t first = 0, end = 0; first < fields_.size(); first = end) {
    const std::string before = literals_[first].substr(literals_[first].rfind('/') + 1);
    size_t taken = before.size();
    do {
      ++end;
      taken += std::min(literals_[end].find('/'), literals_[end].size());
    } while (end < fields_.size() && !ends_name(end));
    if (!ends_name(end)) taken += extension_.size() + kPartMarks;
    const size_t room = (kLongestName - std::min(taken, kLongestName)) / (end - first);
    for (size_t at = first; at < end; ++at) {
      Field& field = fields_[at];
      field.room = std::max(room, kHashMark + 1);
      field.follows_equals = literals_[at].ends_with('=');
      field.is_hive = end == first + 1 && before == field.column + "=" &&
                      literals_[end].starts_with('/') && field.time_format.empty();
    }
  }
}

std::string PathTemplate::root() const {
  const std::string folder = literals_[0].substr(0, literals_[0].rfind('/') + 1);
  return folder.empty() ? "./" : folder;
}

PathTemplate::Path PathTemplate::fill(std::span<const std::optional<std::string>> values) const {
  Path path{literals_[0]};
  for (size_t at = 0; at < fields_.size(); ++at) {
    std::string text = values[at] ? percent_encoded(*values[at]) : std::string(kNull);
    if (text.empty() && !fields_[at].follows_equals) text = kEmpty;
    if (text.size() > fields_[at].room) {
      text = shortened(text, fields_[at].room);
      path.is_cut = true;
    }
    path.stem += text + literals_[at + 1];
  }
  return path;
}

std::string PathTemplate::pattern() const {
  std::vector<std::string> escaped;
  for (const std::string& literal : literals_) escaped.push_back(glob_literal(literal));
  return joined(escaped, "*");
}

std::string glob_literal(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace flowjit::io
