#include "hosts/lsp/declarations.h"

#include "base/plain_text.h"
#include "compiler/syntax/text.h"
#include "hosts/lsp/reference.h"

namespace flowjit::lsp {
namespace {

std::optional<Declared::Kind> declared_kind(syntax::DeclarationKind kind) {
  switch (kind) {
    case syntax::DeclarationKind::Fn:
      return Declared::Kind::Function;
    case syntax::DeclarationKind::Aggregate:
      return Declared::Kind::Aggregate;
    case syntax::DeclarationKind::Trigger:
      return Declared::Kind::Trigger;
    case syntax::DeclarationKind::Param:
      return Declared::Kind::Param;
    case syntax::DeclarationKind::Input:
    case syntax::DeclarationKind::Table:
      return Declared::Kind::Stream;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::string Declared::markdown(const SourceSet& sources) const {
  const std::string_view before = sources.text({name.span.file, 0, name.span.begin});
  const size_t end = before.rfind('\n') + 1;
  size_t begin = end;
  while (begin > 1) {
    const size_t line = before.rfind('\n', begin - 2) + 1;
    if (!trim(before.substr(line, begin - line)).starts_with('#')) break;
    begin = line;
  }
  return code_block(std::string(before.substr(begin, end - begin)) + head);
}

std::vector<Declared> declarations_of(const Draft& draft) {
  std::vector<Declared> all;
  for (const syntax::Part* part : draft.program().parts) {
    const std::string& text = part->canonical;
    if (const auto& declaration = part->declaration) {
      const std::optional<Declared::Kind> kind = declared_kind(declaration->kind);
      const bool has_block = kind == Declared::Kind::Aggregate || kind == Declared::Kind::Trigger;
      const size_t head_end = has_block ? text.find(") {") + 1 : std::string::npos;
      if (kind) all.push_back({*kind, declaration->name, text.substr(0, head_end)});
    }
    if (!part->stage) continue;
    if (part->stage->kind == syntax::StageKind::Into)
      all.push_back({Declared::Kind::Stream, part->stage->name, text});
    for (const char* word : {"late", "expired"}) {
      if (const syntax::Option* option = part->stage->option(word))
        all.push_back({Declared::Kind::Stream, option->name, text});
    }
  }
  return all;
}

}  // namespace flowjit::lsp
