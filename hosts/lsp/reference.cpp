#include "hosts/lsp/reference.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "compiler/syntax/text.h"

namespace flowjit::lsp {
namespace {

constexpr const char* kReferenceText =
#include "base/plain_text.h"
#include "reference.inc"
    ;

std::vector<std::string> code_spans(std::string_view cell) {
  static const RE2 span("`([^`]+)`");
  std::vector<std::string> spans;
  re2::StringPiece rest(cell.data(), cell.size());
  for (std::string code; RE2::FindAndConsume(&rest, span, &code);) spans.push_back(code);
  return spans;
}

// | `floor(x)`, `ceil(x)` | what they give | `other`, `names` |
Entry read_row(const std::string& section, const std::string& row) {
  static const RE2 name(R"((?:\[left\] |on )?(\w*))");
  static const RE2 link(R"(\[([^\[\]]+)\]\([^)]+\))");
  std::vector<std::string> cells = absl::StrSplit(absl::StrReplaceAll(row, {{"\\|", "\1"}}), '|');
  for (std::string& cell : cells) std::ranges::replace(cell, '\1', '|');
  Entry entry{.section = section,
              .forms = code_spans(cells.at(1)),
              .other_names = code_spans(cells.at(3)),
              .text = std::string(trim(cells[2]))};
  for (const std::string& form : entry.forms)
    RE2::PartialMatch(form, name, &entry.names.emplace_back());
  RE2::GlobalReplace(&entry.text, link, "\\1");
  return entry;
}

std::vector<Entry> read_reference() {
  std::vector<Entry> entries;
  std::string section;
  const std::vector<std::string> lines = absl::StrSplit(kReferenceText, '\n');
  for (const std::string& line : lines) {
    if (line.starts_with("## ")) section = line.substr(3);
    if (line.starts_with("| `")) entries.push_back(read_row(section, line));
  }
  return entries;
}

}  // namespace

bool Entry::is_named(std::string_view name) const {
  return std::ranges::count(names, name) + std::ranges::count(other_names, name) > 0;
}

const std::vector<Entry>& reference() {
  static const std::vector<Entry> entries = read_reference();
  return entries;
}

std::string describe(std::string_view name, const std::vector<std::string_view>& sections) {
  std::vector<std::string> parts;
  for (const Entry& entry : reference()) {
    if (!entry.is_named(name) || std::ranges::count(sections, entry.section) == 0) continue;
    parts.push_back(code_block(fmt::to_string(fmt::join(entry.forms, "\n"))) + entry.text);
  }
  return fmt::to_string(fmt::join(parts, "\n\n"));
}

std::string code_block(std::string_view code) {
  // A name in backticks must not end it.
  std::string fence = "```";
  while (code.find(fence) != std::string_view::npos) fence += fence;
  return fmt::format("{0}flowjit\n{1}\n{0}\n", fence, code);
}

}  // namespace flowjit::lsp
