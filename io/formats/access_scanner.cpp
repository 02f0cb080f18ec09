#include "io/formats/access_scanner.h"

#include "io/formats/backslashes.h"
#include "io/formats/byte_index.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

enum AccessCell { Host, User, Time, Method, Path, Protocol, Status, Bytes, Referer, Agent };

constexpr std::string_view kLoggedTime = "10/Oct/2000:13:55:36 -0700";
constexpr const char* kNoAccessLine =
    "it does not start with `host ident user [time] \"request\" status bytes`; for a log of "
    "another "
    "shape, give --input-format lines";

// These take their text from a padded chunk.
[[gnu::always_inline]] inline std::string_view take_word(std::string_view& text) {
  const std::string_view word(text.begin(), find_either(text, ' ', ' '));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

// After its opening quote. Old servers do not escape quotes, so one ends it only before a space.
[[gnu::always_inline]] inline std::optional<std::string_view> take_quoted(std::string_view& text,
                                                                          bool& has_backslash) {
  has_backslash = false;
  for (const char* at = text.begin(); at < text.end(); ++at) {
    at = find_either({at, text.end()}, '"', '\\');
    if (at == text.end()) break;
    if (*at == '\\') [[unlikely]] {
      has_backslash = true;
      ++at;
    } else if (at + 1 == text.end() || at[1] == ' ') {
      const std::string_view quoted(text.begin(), at);
      text.remove_prefix(std::min(quoted.size() + 2, text.size()));
      return quoted;
    }
  }
  return std::nullopt;
}

bool is_count(std::string_view word) {
  return word == "-" || (!word.empty() && std::ranges::all_of(word, is_digit));
}

}  // namespace

inline Cell AccessScanner::cell_of(std::string_view text) const {
  return text == "-" ? Cell{} : Cell(text.data() - chunk_.text.data(), text.size(), Cell::Quoted);
}

inline Cell AccessScanner::text_cell(std::string_view text) {
  return has_backslash_ ? without_backslashes(chunk_, text) : cell_of(text);
}

Cell AccessScanner::time_cell(std::string_view text) {
  if (keeps_times_ || text.size() != kLoggedTime.size()) return cell_of(text);
  if (!last_time_.empty() && std::memcmp(text.data(), last_time_.data(), kLoggedTime.size()) == 0) {
    return last_time_cell_;
  }
  constexpr std::string_view kMonths = "/Jan/Feb/Mar/Apr/May/Jun/Jul/Aug/Sep/Oct/Nov/Dec";
  size_t month = 0;
  while (month < 12 && std::memcmp(&kMonths[4 * month], &text[2], 4) != 0) ++month;
  if (++month > 12 || text[6] != '/' || text[11] != ':' || text[20] != ' ') return cell_of(text);
  constexpr std::string_view kIso = "2000-10-10T13:55:36-0700";
  char* const out = &chunk_.text[chunk_.spare];
  std::memcpy(out, kIso.data(), kIso.size());
  std::memcpy(out, &text[7], 4);
  out[5] = static_cast<char>('0' + month / 10);
  out[6] = static_cast<char>('0' + month % 10);
  std::memcpy(out + 8, text.data(), 2);
  std::memcpy(out + 11, &text[12], 8);
  std::memcpy(out + 19, &text[21], 5);
  last_time_ = text;
  last_time_cell_ = {chunk_.spare, kIso.size(), Cell::Quoted};
  chunk_.spare += kIso.size();
  return last_time_cell_;
}

// What is no request at all, such as a scanner's probe, is kept as the path.
inline void AccessScanner::split_request(std::string_view written, Cell* cells) {
  const Cell whole = text_cell(written);
  std::string_view path = whole.in(chunk_.text.data());
  size_t letters = 0;
  while (letters < path.size() && ((path[letters] >= 'A' && path[letters] <= 'Z') ||
                                   path[letters] == '-' || path[letters] == '_')) {
    ++letters;
  }
  cells[Method] = cells[Protocol] = {};
  if (letters == 0 || letters + 1 >= path.size() || path[letters] != ' ') {
    cells[Path] = path.empty() ? Cell{} : whole;
    return;
  }
  cells[Method] = cell_of(path.substr(0, letters));
  path.remove_prefix(letters + 1);
  const size_t space = path.rfind(' ');
  if (space != path.npos && path.substr(space).starts_with(" HTTP/")) {
    cells[Protocol] = cell_of(path.substr(space + 1));
    path = path.substr(0, space);
  }
  cells[Path] = cell_of(path);
}

const char* AccessScanner::scan(Span span, Cell* cells) {
  std::string_view rest = chunk_.view(span);
  const std::string_view host = take_word(rest);
  cells[Host] = cell_of(host);
  std::string_view time;
  constexpr std::string_view kNobody = "- - [";
  constexpr std::string_view kRequestStart = "] \"";
  constexpr size_t kUsualStart = kNobody.size() + kLoggedTime.size();
  if (rest.size() > kUsualStart && rest.starts_with(kNobody) &&
      rest.substr(kUsualStart).starts_with(kRequestStart)) [[likely]] {
    cells[User] = {};
    time = rest.substr(kNobody.size(), kLoggedTime.size());
  } else {
    // A user's name may have spaces and brackets.
    const std::string_view ident = take_word(rest);
    const size_t end = rest.find(kRequestStart);
    const size_t begin = rest.substr(0, end).rfind(" [");
    if (end == rest.npos || begin == rest.npos) return kNoAccessLine;
    const std::string_view user = rest.substr(0, begin);
    // Then something else comes first, such as a virtual host.
    if (ident != "-" && user.find(' ') != user.npos) return kNoAccessLine;
    has_backslash_ = user.find('\\') != user.npos;
    cells[User] = text_cell(user == "\"\"" ? user.substr(2) : user);
    time = rest.substr(begin + 2, end - begin - 2);
  }
  cells[Time] = time_cell(time);
  rest = {time.end() + kRequestStart.size(), rest.end()};

  const std::optional<std::string_view> request = take_quoted(rest, has_backslash_);
  const std::string_view status = take_word(rest);
  const std::string_view bytes = take_word(rest);
  if (host.empty() || !request || !is_count(status) || !is_count(bytes)) return kNoAccessLine;
  split_request(*request, cells);
  cells[Status] = cell_of(status);
  cells[Bytes] = cell_of(bytes);
  for (const AccessCell column : {Referer, Agent}) {
    cells[column] = {};
    if (!take(rest, "\"")) continue;
    const std::optional<std::string_view> text = take_quoted(rest, has_backslash_);
    if (!text) return "a quote is opened and never closed";
    cells[column] = text_cell(*text);
  }
  return nullptr;
}

bool is_access_line(std::string_view line) {
  Chunk chunk;
  const Span span = chunk.append(line.substr(0, line.find_first_of("\r\n")));
  chunk.rewind();
  std::array<Cell, kAccessColumns.size()> cells{};
  return AccessScanner(chunk, /*keeps_times=*/true).scan(span, cells.data()) == nullptr;
}

}  // namespace flowjit::io
