#include "compiler/syntax/mend.h"

#include <algorithm>

#include "compiler/syntax/parse.h"
#include "compiler/syntax/syntax_error.h"

namespace flowjit::syntax {
namespace {

Parsed parse_alone(const std::string& text) {
  SourceSet sources;
  std::vector<Diagnostic> ignored;
  Parsed parsed =
      parse(sources, {sources.add("", text), 0, static_cast<uint32_t>(text.size())}, ignored);
  parsed.tokens.clear();
  return parsed;
}

std::string blanked(std::string_view text) {
  std::string blank(text);
  std::ranges::replace_if(blank, [](char c) { return c != '\n'; }, ' ');
  return blank;
}

}  // namespace

Mended::Mended(std::string text) {
  const auto size = static_cast<uint32_t>(text.size());
  std::vector<Diagnostic> ignored;
  Parsed parsed = parse(sources_, {sources_.add("", std::move(text)), 0, size}, ignored);
  tokens_ = std::move(parsed.tokens);
  // After an unfinished line the parser takes the next stage's word for a name. The layout tells.
  int braces = 0;
  for (size_t index = 1; index < tokens_.size(); ++index) {
    const Token& token = tokens_[index];
    const bool starts_line = original()[token.span.begin - 1] == '\n';
    const bool is_outermost = braces <= 0 && (starts_line || tokens_[index - 1].text == "|");
    // Unfinished text may lack a `}`.
    if (starts_part(token.text) &&
        (parsed.ok ? is_outermost && token.starts_line : is_outermost || starts_line)) {
      starts_.push_back(token.span.begin);
      braces = 0;
    }
    braces += token.text == "{" ? 1 : token.text == "}" ? -1 : 0;
  }
  if (parsed.ok) {
    text_ = original();
    return;
  }
  for (size_t index = 0; index < starts_.size(); ++index) {
    add_part({0, starts_[index], index + 1 < starts_.size() ? starts_[index + 1] : size});
  }
}

void Mended::add_part(Span part) {
  const std::string written(sources_.text(part));
  if (parse_alone(written).ok) {
    text_ += written;
    return;
  }
  const Continuation rest = continuation_of(sources_, part);
  const std::string start = written.substr(0, rest.fits_to - part.begin) + rest.ending;
  const Parsed mended = parse_alone(start);
  // A declaration holds for the stages before it too.
  const bool is_stage = mended.ok && std::ranges::all_of(mended.file.parts, [](const Part& each) {
                          return each.stage.has_value();
                        });
  sound_to_ = is_stage ? std::min(sound_to_, part.begin) : 0;
  if (!mended.ok) {
    text_ += blanked(written);
    return;
  }
  text_ += start + " " + blanked(sources_.text({0, rest.fits_to, part.end}));
  insertions_.push_back({rest.fits_to, static_cast<uint32_t>(rest.ending.size() + 1)});
}

uint32_t Mended::to_mended(uint32_t offset) const {
  uint32_t shift = 0;
  for (const auto& [at, size] : insertions_) shift += at <= offset ? size : 0;
  return offset + shift;
}

uint32_t Mended::to_original(uint32_t offset) const {
  for (const auto& [at, size] : insertions_) {
    if (offset > at) offset -= std::min(size, offset - at);
  }
  return offset;
}

Continuation Mended::continuation_at(uint32_t offset) const {
  const uint32_t start = *(std::ranges::upper_bound(starts_, offset) - 1);
  return continuation_of(sources_, {0, start, offset});
}

}  // namespace flowjit::syntax
