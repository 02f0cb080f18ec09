#include "io/formats/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "io/files/input_file.h"
#include "io/formats/access_scanner.h"
#include "io/formats/chunk.h"
#include "io/formats/csv_header.h"
#include "io/formats/csv_scanner.h"
#include "io/formats/escape.h"
#include "io/formats/free_text.h"

namespace flowjit::io {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\r\n";
// With this much text and no whole row below the first, that is the header.
constexpr size_t kEnoughHead = size_t{1} << 20;
// A saved layout starts with its delimiter, or else with this plus its syntax.
constexpr int64_t kSavedSyntax = 127;

void refuse_other_files(std::string_view text, const std::string& name) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, const char*> kSignatures[] = {
      {"\x1F\x8B", "is compressed with gzip; name it .gz, or pipe it through zcat"},
      {"\x28\xB5\x2F\xFD", "is compressed with zstd; name it .zst, or pipe it through zstdcat"},
      {"PK\x03\x04", "is a workbook or a zip archive; save the sheet as CSV"},
      {"\xD0\xCF\x11\xE0", "is a workbook; save the sheet as CSV"},
      {"PAR1\x15", "is Parquet; convert it to CSV, or pass it through the Python package"},
      {"\xFF\xFE\0\0"sv, "is UTF-32, not UTF-8; give --encoding utf-32"},
      {"\xFF\xFE", "is UTF-16, not UTF-8; give --encoding utf-16"},
      {"\xFE\xFF", "is UTF-16, not UTF-8; give --encoding utf-16"},
  };
  for (const auto& [signature, message] : kSignatures) {
    if (text.starts_with(signature)) throw Error(fmt::format("{} {}", name, message));
  }
  if (text.substr(0, text.find_first_of("\r\n")).find('\0') != kNotFound) {
    throw Error(fmt::format(
        "{} starts with NUL bytes, so it is not UTF-8 text; give its --encoding, such as utf-16le",
        name));
  }
}

// Each takes a `text` that starts with something other than white space.
bool is_json_array(std::string_view text, std::optional<Format> format) {
  if (text[0] != '[' || (format && format != Format::JsonLines)) return false;
  const size_t second = text.find_first_not_of(kSpaces, 1);
  if (second == kNotFound || text[second] == '{') return true;
  if (text[second] == ']' &&
      trimmed(text.substr(second + 1, 2)).find_first_not_of("[\r\n") == kNotFound)
    return true;
  // Otherwise it may be a log's `[12:00:00]`, or a bad row above JSON lines.
  return text.find_first_of("\r\n") < second ||
         (format && text.find("]\n{") == kNotFound && text.find("]\r\n{") == kNotFound);
}

bool is_json(std::string_view text, std::optional<Format> format, const std::string& name) {
  if (format && format != Format::JsonLines) return false;
  if (text.starts_with("{\n") || text.starts_with("{\r")) {
    throw Error(fmt::format(
        "{} has JSON that spans lines, not an object on each line; convert it with jq -c .", name));
  }
  return format || text[0] == '{';
}

// The first line may have lost its start, as to `tail -c`.
bool is_access_log(std::string_view text) {
  const std::string_view first = text.substr(0, first_line_size(text));
  return is_access_line(first) ||
         (first.find("\" ") != kNotFound && is_access_line(text.substr(first.size())));
}

// A CR ends its lines only if there is no LF, since a progress bar writes many within one line.
std::optional<Head> log_head(Layout layout, std::string_view text, const HeadRequest& request) {
  if (text.find('\n') == kNotFound) {
    if (text.empty() || (!request.complete && text.size() < kEnoughHead)) return std::nullopt;
    if (text.find('\r') < text.size() - 1) layout.delimiter = '\r';
  }
  return Head{std::move(layout), request.text.size() - text.size()};
}

bool has_csv_options(const ReadOptions& options) {
  return options.delimiter != 0 || options.no_header || options.header_line != 0;
}

// Any text can be read as CSV, so that of a header which the query does not know is looked at.
void mind_free_text(std::string_view text, const FoundHeader& found, const HeadRequest& request,
                    const SourceSpec& spec, Head& head) {
  if (found.has_known_name || spec.options.format || has_csv_options(spec.options)) return;
  const bool is_named_csv = format_of_path(request.path).has_value();
  const FreeText free =
      judge_free_text(request.complete ? text : text.substr(0, whole_lines(text)), found);
  const bool is_log = free.odds == FreeText::Odds::Surely;
  if (found.looks_like_data && (is_named_csv || !is_log)) return;
  const int64_t line = head.lines + found.record.line + 1;
  if (is_log && !is_named_csv) {
    throw Error(fmt::format(
        "{}:{}: this looks like a log, not the header of a CSV file; give --input-format {}, or if "
        "it is CSV, --no-header or --header-line {}",
        input_name(request.path), line, free.format, line));
  }
  const std::string path = fold_case(request.path);
  const bool may_be_lines = found.record.fields.size() == 1 &&
                            (path.ends_with(".txt") || path.find(".log") != kNotFound ||
                             std::ranges::count(spec.mentioned, "line") > 0);
  if (is_log || (!is_named_csv && (may_be_lines || free.odds == FreeText::Odds::Maybe))) {
    head.notes.push_back(fmt::format(
        "this is read as CSV, with line {} as its header; if it is free text, give --input-format "
        "{}, or if not, --input-format csv",
        line, free.format));
  }
}

// Removes `count` lines, or fails if there are fewer.
bool skip_lines(std::string_view& text, int64_t count) {
  for (; count > 0; --count) {
    const size_t end = text.find_first_of("\r\n");
    if (end == kNotFound) return false;
    text.remove_prefix(end);
    if (!take(text, "\r\n")) text.remove_prefix(1);
  }
  return true;
}

// Excel's first line `sep=;`.
char announced_delimiter(std::string_view text) {
  take(text, "\"");
  if (!take(text, "sep=") || text.size() < 2 || text[0] == '"' || text[0] == '\n' ||
      text[0] == '\r' || static_cast<uint8_t>(text[0]) > 127) {
    return 0;
  }
  return std::string_view("\"\r\n").find(text[1]) != kNotFound ? text[0] : '\0';
}

std::vector<std::string> distinct_names(std::vector<std::string> names,
                                        std::vector<std::string>& notes) {
  const std::unordered_set<std::string> given(names.begin(), names.end());
  std::unordered_set<std::string> taken;
  std::unordered_map<std::string, int> repeats;
  for (size_t i = 0; i < names.size(); ++i) {
    const bool nameless = names[i].empty();
    const std::string stem = nameless ? fmt::format("column{}", i + 1) : names[i];
    std::string name = stem;
    while (taken.contains(name) || (name != names[i] && given.contains(name))) {
      name = fmt::format("{}_{}", stem, ++repeats[stem] + 1);
    }
    if (!nameless && name != stem && notes.size() < 10) {
      notes.push_back(fmt::format("the header repeats {}, so column {} is named {}",
                                  in_quotes(stem), i + 1, in_quotes(name)));
    }
    names[i] = *taken.insert(name).first;
  }
  return names;
}

void name_from_header(const HeadRecord& header, const std::string& place, Head& head) {
  for (const std::string& name : header.fields) {
    if (is_utf8(name)) continue;
    throw Error(fmt::format(
        "{}: the header's {} is not UTF-8; give the file's --encoding, such as --encoding "
        "windows-1252",
        place, in_quotes(name)));
  }
  Layout& layout = head.layout;
  layout.padded = header.padded;
  layout.required = header.fields.size();
  while (layout.required > 1 && header.fields[layout.required - 1].empty()) --layout.required;
  layout.names = distinct_names(header.fields, head.notes);
}

void name_by_position(size_t width, const SourceSpec& spec, Head& head) {
  std::vector<std::string> names(width);
  for (size_t i = 0; i < width && i < spec.declared.size(); ++i) names[i] = spec.declared[i].name;
  head.layout.names = distinct_names(std::move(names), head.notes);
  head.layout.required = width;
}

std::vector<std::string> known_names(const HeadRequest& request, const SourceSpec& spec) {
  if (request.previous != nullptr && request.previous->is_csv()) return request.previous->names;
  std::vector<std::string> names = spec.mentioned;
  for (const Column& column : spec.declared) names.push_back(column.name);
  return names;
}

// `text` follows the lines that `head` already counts.
std::optional<Head> read_csv_head(std::string_view text, const HeadRequest& request,
                                  const SourceSpec& spec, HeaderSearch search, Head head) {
  const ReadOptions& options = spec.options;
  search.names = known_names(request, spec);
  search.past_titles = !options.no_header && options.header_line == 0 && !request.continues;
  const std::optional<FoundHeader> found = find_header(text, request.complete, search);
  if (!found) return std::nullopt;
  const HeadRecord& header = found->record;
  const std::string place =
      fmt::format("{}:{}", input_name(request.path), head.lines + header.line + 1);
  const bool goes_on = request.continues && !found->has_known_name && request.previous->is_csv();
  if (!goes_on && search.delimiter == 0) mind_free_text(text, *found, request, spec, head);
  if (header.fault != nullptr) throw Error(fmt::format("{}: {}", place, header.fault));
  if (header.fields.size() > kMaxColumns) {
    throw Error(fmt::format("{}: more than the limit of {} columns", place, kMaxColumns));
  }
  head.layout.delimiter = found->delimiter;
  if (goes_on) {
    head.layout = *request.previous;
  } else if (options.no_header) {
    name_by_position(header.fields.size(), spec, head);
  } else if (options.header_line == 0 && found->looks_like_data) {
    throw Error(fmt::format(
        "{}: this looks like a row of data, not a header; give --no-header, or --header-line {} "
        "if it is the header{}",
        place, head.lines + header.line + 1,
        options.format || format_of_path(request.path)
            ? ""
            : "; for free text, give --input-format lines"));
  } else {
    if (found->after_title) {
      head.notes.push_back(fmt::format(
          "line {} is taken as the header, and what is above it as a title; --header-line sets "
          "another",
          head.lines + header.line + 1));
    }
    name_from_header(header, place, head);
    head.size += header.next;
    head.lines += header.next_line;
  }
  return head;
}

}  // namespace

std::optional<Head> read_head(const HeadRequest& request, const SourceSpec& spec) {
  const std::string name = input_name(request.path);
  std::string_view text = request.text;
  refuse_other_files(text, name);
  take(text, kByteOrderMark);
  const ReadOptions& options = spec.options;
  const std::optional<Format> format =
      options.format ? options.format : format_of_path(request.path);
  if (std::optional<Layout> log = log_layout(format))
    return log_head(std::move(*log), text, request);
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == kNotFound) return std::nullopt;
  const std::string_view start = text.substr(first);
  const size_t mark_size = request.text.size() - text.size();
  const bool has_line = request.complete || start.find_first_of("\r\n") != kNotFound;
  const bool shows_item = start.find('{') != kNotFound || start.size() >= kEnoughHead;
  if ((has_line || shows_item) && is_json_array(start, format)) {
    return Head{{.syntax = Syntax::OutsideArray}, mark_size};
  }
  if (!has_line) return std::nullopt;
  if (is_json(start, format, name)) return Head{.size = mark_size};
  const bool follows_access =
      request.previous != nullptr && request.previous->syntax == Syntax::Access;
  if (!format && !has_csv_options(options) && (follows_access || is_access_log(start))) {
    return log_head(*log_layout(Format::Access), text, request);
  }

  const char announced = announced_delimiter(text);
  Head head{.lines = options.header_line > 0 ? options.header_line - 1 : announced != 0};
  if (!skip_lines(text, head.lines)) {
    if (!request.complete || options.header_line == 0) return std::nullopt;
    throw Error(fmt::format("{} ends before --header-line {}", name, options.header_line));
  }
  head.size = request.text.size() - text.size();
  const HeaderSearch search{
      .delimiter = options.delimiter != 0 ? options.delimiter : announced,
      .prefers_tab = format == Format::Tsv,
      .needs_row = request.previous == nullptr && !options.no_header && text.size() < kEnoughHead,
  };
  return read_csv_head(text, request, spec, search, std::move(head));
}

std::optional<Layout> log_layout(std::optional<Format> format) {
  constexpr std::pair<Format, Syntax> kLogs[] = {{Format::Lines, Syntax::Lines},
                                                 {Format::Logfmt, Syntax::Logfmt},
                                                 {Format::Access, Syntax::Access}};
  const auto* log =
      std::ranges::find(kLogs, format, [](auto& each) { return std::optional(each.first); });
  if (log == std::end(kLogs)) return std::nullopt;
  Layout layout{.delimiter = '\n', .syntax = log->second};
  for (const Column& column : layout.fixed_columns()) layout.names.push_back(column.name);
  layout.required = layout.names.size();
  return layout;
}

Layout Layout::at(bool is_within_array) const {
  Layout layout = *this;
  if (is_array()) layout.syntax = is_within_array ? Syntax::WithinArray : Syntax::OutsideArray;
  return layout;
}

std::vector<Column> Layout::fixed_columns() const {
  if (syntax == Syntax::Lines) return {{"line", kString}};
  std::vector<Column> columns;
  if (syntax != Syntax::Access) return columns;
  for (const auto& [name, type] : kAccessColumns) columns.push_back({std::string(name), type});
  return columns;
}

Layout topic_layout(Format format, std::vector<std::string> listed, const SourceSpec& spec) {
  if (std::optional<Layout> log = log_layout(format)) return std::move(*log);
  if (format == Format::JsonLines) return {};
  Layout layout{.delimiter = format == Format::Tsv ? '\t' : ',', .names = std::move(listed)};
  if (spec.options.delimiter != 0) layout.delimiter = spec.options.delimiter;
  if (layout.names.empty()) {
    for (const Column& column : spec.declared) {
      if (std::ranges::count(kMessageColumns, column.name) == 0)
        layout.names.push_back(column.name);
    }
  }
  layout.required = layout.names.size();
  return layout;
}

void Layout::save(PositionWriter& out) const {
  if (syntax != Syntax::CsvOrJsonLines) out.number(kSavedSyntax + static_cast<int64_t>(syntax));
  out.number(delimiter).number(padded).number(static_cast<int64_t>(names.size()));
  for (const std::string& name : names) out.text(name);
  out.number(static_cast<int64_t>(required));
}

Layout Layout::load(PositionReader& in) {
  Layout layout;
  const int64_t first = in.number(kSavedSyntax + static_cast<int64_t>(Syntax::Access));
  if (first > kSavedSyntax) layout.syntax = static_cast<Syntax>(first - kSavedSyntax);
  layout.delimiter = first > kSavedSyntax ? in.character() : static_cast<char>(first);
  layout.padded = in.flag();
  layout.names.resize(in.count());
  for (std::string& name : layout.names) name = in.text();
  layout.required = in.number(static_cast<int64_t>(layout.names.size()));
  in.expect(layout.names.size() >= layout.fixed_columns().size());
  return layout;
}

}  // namespace flowjit::io
