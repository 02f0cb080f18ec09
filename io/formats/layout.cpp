#include "io/formats/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "io/files/input_file.h"
#include "io/formats/chunk.h"
#include "io/formats/csv_header.h"
#include "io/formats/csv_scanner.h"
#include "io/formats/escape.h"

namespace flowjit::io {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\r\n";
// With this much text and no whole row below the first, that is the header.
constexpr size_t kEnoughHead = size_t{1} << 20;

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

// `text` starts with something other than white space.
bool is_json(std::string_view text, std::optional<Format> format, const std::string& name) {
  if (format && format != Format::JsonLines) return false;
  const size_t second = text.find_first_not_of(kSpaces, 1);
  if (text[0] == '[' && (second == kNotFound || text[second] == '{')) {
    throw Error(fmt::format(
        "{} is one JSON array, not an object on each line; convert it with jq -c '.[]'", name));
  }
  if (text.starts_with("{\n") || text.starts_with("{\r")) {
    throw Error(fmt::format(
        "{} has JSON that spans lines, not an object on each line; convert it with jq -c .", name));
  }
  return format || text[0] == '{';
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
  if (request.previous != nullptr && !request.previous->is_json()) return request.previous->names;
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
  if (header.fault != nullptr) throw Error(fmt::format("{}: {}", place, header.fault));
  if (header.fields.size() > kMaxColumns) {
    throw Error(fmt::format("{}: more than the limit of {} columns", place, kMaxColumns));
  }
  head.layout.delimiter = found->delimiter;
  if (request.continues && !found->has_known_name && !request.previous->is_json()) {
    head.layout = *request.previous;
  } else if (options.no_header) {
    name_by_position(header.fields.size(), spec, head);
  } else if (options.header_line == 0 && found->looks_like_data) {
    throw Error(fmt::format(
        "{}: this looks like a row of data, not a header; give --no-header, or --header-line {} "
        "if it is the header",
        place, head.lines + header.line + 1));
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
  take(text, "\xEF\xBB\xBF");
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == kNotFound || (!request.complete && text.find_first_of("\r\n", first) == kNotFound)) {
    return std::nullopt;
  }
  const ReadOptions& options = spec.options;
  const std::optional<Format> format =
      options.format ? options.format : format_of_path(request.path);
  if (is_json(text.substr(first), format, name))
    return Head{.size = request.text.size() - text.size()};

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

Layout topic_layout(Format format, std::vector<std::string> listed, const SourceSpec& spec) {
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
  out.number(delimiter).number(padded).number(static_cast<int64_t>(names.size()));
  for (const std::string& name : names) out.text(name);
  out.number(static_cast<int64_t>(required));
}

Layout Layout::load(PositionReader& in) {
  Layout layout{.delimiter = in.character(), .padded = in.flag()};
  layout.names.resize(in.count());
  for (std::string& name : layout.names) name = in.text();
  layout.required = in.number(static_cast<int64_t>(layout.names.size()));
  return layout;
}

}  // namespace flowjit::io
