#include "compiler/syntax/source.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/unicode.h"
#include "compiler/syntax/text.h"

namespace flowjit {
namespace {

// What comes before the span on its line.
std::string_view line_before(std::string_view text, Span span) {
  std::string_view before = text.substr(0, span.begin);
  return before.substr(before.rfind('\n') + 1);
}

// Only so much of a long line is shown on each side of the span's start.
constexpr size_t kShownBytes = 120;

}  // namespace

uint32_t SourceSet::add(std::string name, std::string text) {
  files_.push_back({std::move(name), std::move(text)});
  return static_cast<uint32_t>(files_.size() - 1);
}

std::string_view SourceSet::text(Span span) const {
  std::string_view all = text(span.file);
  return all.substr(std::min<size_t>(span.begin, all.size()), span.end - span.begin);
}

Location SourceSet::locate(Span span) const {
  std::string_view all = text(span.file);
  auto lines = std::ranges::count(all.substr(0, span.begin), '\n');
  auto characters = std::ranges::count_if(line_before(all, span), starts_character);
  return {name(span.file), static_cast<uint32_t>(lines + 1), static_cast<uint32_t>(characters + 1)};
}

std::string SourceSet::place(Span span) const {
  Location location = locate(span);
  return fmt::format("{}:{}:{}", location.file, location.line, location.column);
}

std::string SourceSet::excerpt(Span span) const {
  std::string_view all = text(span.file);
  std::string_view before = line_before(all, span);
  std::string_view after = all.substr(std::min<size_t>(span.begin, all.size()));
  after = after.substr(0, after.find('\n'));

  std::string lead;
  if (before.size() > kShownBytes) {
    before.remove_prefix(before.size() - kShownBytes / 2);
    while (!before.empty() && !starts_character(before.front())) before.remove_prefix(1);
    lead = "...";
  }
  lead += syntax::printable(before);
  size_t kept = std::min(after.size(), kShownBytes);
  while (kept < after.size() && kept > 0 && !starts_character(after[kept])) --kept;
  std::string marked =
      syntax::printable(after.substr(0, std::min<size_t>(kept, span.end - span.begin)));

  std::string number = std::to_string(locate(span).line);
  return fmt::format(" {} | {}{}{}\n {} | {}{}\n", number, lead,
                     syntax::printable(after.substr(0, kept)), kept < after.size() ? "..." : "",
                     std::string(number.size(), ' '), std::string(display_width(lead), ' '),
                     std::string(std::max<size_t>(1, display_width(marked)), '^'));
}

}  // namespace flowjit
