// Hover and go to definition, which both find out what the word at a place stands for.
#include <fmt/format.h>

#include <algorithm>

#include "base/plain_text.h"
#include "compiler/syntax/text.h"
#include "hosts/lsp/declarations.h"
#include "hosts/lsp/features.h"
#include "hosts/lsp/reference.h"

namespace flowjit::lsp {
namespace {

using syntax::NameRole;
using syntax::Token;
using syntax::TokenKind;

constexpr size_t kMostColumnsShown = 40;

std::string typed_name(const std::string& name, Type type) {
  return type == Type{} ? name : fmt::format("{}: {}", name, type_name(type));
}

// "a b.c" for `a b`.c
std::string without_backticks(std::string_view written) {
  std::string name;
  bool is_quoted = false;
  for (size_t at = 0; at < written.size(); ++at) {
    const bool is_pair = is_quoted && written.substr(at, 2) == "``";
    if (written[at] != '`' || is_pair) name += written[at];
    is_quoted ^= written[at] == '`' && !is_pair;
    at += is_pair ? 1 : 0;
  }
  return name;
}

class Lookup {
 public:
  Lookup(const Workspace& workspace, const std::string& path, Position position)
      : text_(plain_text(workspace.documents.at(path).text)),
        offset_(offset_of(text_, position)),
        draft_(workspace, path, text_, offset_) {
    find_word();
    if (word_.end > word_.begin) probe_ = draft_.probe(word_.begin, word_.end);
  }

  std::optional<Hover> hover() const {
    const std::string markdown = word_.end > word_.begin ? describe_word() : "";
    if (markdown.empty()) return std::nullopt;
    return Hover{range_of(text_, word_.begin, word_.end), markdown};
  }

  std::optional<FileRange> definition() const {
    for (const syntax::Part* part : draft_.program().parts) {
      const auto& import = part->declaration;
      if (import && import->kind == syntax::DeclarationKind::Import &&
          is_at_cursor(import->name.span)) {
        return FileRange{path_beside(draft_.path(), import->name.text)};
      }
    }
    if (word_.end == word_.begin) return std::nullopt;
    if (const std::optional<Declared> found = declared()) return draft_.locate(found->name.span);
    const Symbol* found = is_call() ? nullptr : symbol();
    if (found == nullptr || found->origin.end == 0) return std::nullopt;
    return draft_.locate(found->kind == Symbol::Kind::Column ? label_of(found->origin)
                                                             : found->origin);
  }

 private:
  // The cursor may stand just behind it, or in an f-string.
  void find_word() {
    for (const Token& token : draft_.mended().tokens()) {
      if (token.span.begin > offset_ || token.span.end < offset_) continue;
      if (token.kind == TokenKind::Word) word_ = token.span;
      if (token.text.starts_with("f\"")) word_ = syntax::word_around(text_, offset_);
    }
    name_ = without_backticks(std::string_view(text_).substr(word_.begin, word_.end - word_.begin));
    roles_ = draft_.mended().continuation_at(word_.begin).names;
  }

  bool is_at_cursor(Span span) const {
    const uint32_t at = draft_.mended().to_mended(offset_);
    return span.file == 0 && span.begin <= at && at <= span.end;
  }

  bool is_call() const {
    return trim(std::string_view(text_).substr(word_.end)).starts_with('(') &&
           (probe_.value || roles_.contains(NameRole::Statement) ||
            roles_.contains(NameRole::Trigger));
  }

  // What the path with the word reads, or reads a part of.
  const Symbol* symbol() const {
    if (!probe_.value) return nullptr;
    std::string path = without_backticks(draft_.sources().text(*probe_.value));
    for (size_t end = path.size(); end != std::string::npos; end = path.rfind('.')) {
      path.resize(end);
      auto found = std::ranges::find(probe_.symbols, path, &Symbol::name);
      if (found != probe_.symbols.end()) return &*found;
      found = std::ranges::find_if(probe_.symbols, [folded = fold_case(path)](const Symbol& each) {
        return each.kind == Symbol::Kind::Column && fold_case(each.name) == folded;
      });
      if (found != probe_.symbols.end()) return &*found;
    }
    return nullptr;
  }

  bool may_be(Declared::Kind kind) const {
    switch (kind) {
      case Declared::Kind::Trigger:
        return roles_.contains(NameRole::Trigger);
      case Declared::Kind::Stream:
        return roles_.contains(NameRole::Stream);
      case Declared::Kind::Param:
        return !is_call() && symbol() != nullptr && symbol()->kind == Symbol::Kind::Param;
      default:
        return is_call() && probe_.value;
    }
  }

  std::optional<Declared> declared() const {
    for (Declared& each : declarations_of(draft_)) {
      if (each.name.text == name_ && (may_be(each.kind) || is_at_cursor(each.name.span)))
        return std::move(each);
    }
    return std::nullopt;
  }

  // The checker knows where a column's value is written: the `a + 1` of `b = a + 1`.
  Span label_of(Span value) const {
    if (value.file != 0) return value;
    const syntax::Mended& file = draft_.mended();
    auto token = std::ranges::lower_bound(file.tokens(), file.to_original(value.begin), {},
                                          [](const Token& each) { return each.span.begin; });
    const auto first = file.tokens().begin();
    while (token != first && (token[-1].text == "(" || token[-1].kind == TokenKind::Comment))
      --token;
    if (token - first < 2 || token[-1].text != "=") return value;
    const Span label = token[-2].span;
    return {0, file.to_mended(label.begin), file.to_mended(label.begin) + label.end - label.begin};
  }

  std::string describe_word() const {
    const std::optional<Declared> own = declared();
    if (is_call()) {
      const std::string about = own ? own->markdown(draft_.sources())
                                : roles_.contains(NameRole::Trigger) ? describe(name_, {"Triggers"})
                                : probe_.value ? describe(name_, {"Functions", "Aggregates"})
                                               : describe(name_, {"Statements"});
      return probe_.type == Type{} ? about
                                   : fmt::format("{}\n\nHere it gives\n{}", about,
                                                 code_block(type_name(probe_.type)));
    }
    if (own) return own->markdown(draft_.sources());
    if (probe_.value) return describe_value(*probe_.value);
    if (roles_.contains(NameRole::Type)) return describe(name_, {"Types"});
    if (roles_.contains(NameRole::Event)) return describe(name_, {"Handlers"});
    if (roles_.contains(NameRole::Statement)) return describe(name_, {"Statements"});
    const std::string stage = describe(name_, {"Stages"});
    return stage.empty() ? describe(name_, {"Declarations", "Windows", "Handlers"})
                         : stage + describe_results();
  }

  std::string describe_value(Span written) const {
    const std::string name(draft_.sources().text(written));
    const Symbol* found = symbol();
    const bool is_built_in =
        found != nullptr && found->kind == Symbol::Kind::Variable && found->origin.end == 0;
    return code_block(typed_name(name, probe_.type)) +
           (is_built_in             ? describe(name_, {"Handlers"})
            : probe_.type == Type{} ? "Its type comes from the data. To see it here, add an "
                                      "`input` declaration or a comment `# data: FILE`."
                                    : "");
  }

  std::string describe_results() const {
    std::string lines;
    for (size_t index = 0; index < std::min(probe_.results.size(), kMostColumnsShown); ++index) {
      const Symbol& column = probe_.results[index];
      lines += (index == 0 ? "" : "\n") + typed_name(syntax::spell_name(column.name), column.type);
    }
    if (probe_.results.size() > kMostColumnsShown) lines += "\n...";
    return lines.empty() ? "" : "\n\nThe known columns after it are\n" + code_block(lines);
  }

  std::string text_;
  uint32_t offset_;
  Draft draft_;
  Span word_;
  std::string name_;
  std::set<NameRole> roles_;
  Probe probe_;
};

}  // namespace

std::optional<Hover> hover(const Workspace& workspace, const std::string& path, Position position) {
  return Lookup(workspace, path, position).hover();
}

std::optional<FileRange> definition(const Workspace& workspace, const std::string& path,
                                    Position position) {
  return Lookup(workspace, path, position).definition();
}

}  // namespace flowjit::lsp
