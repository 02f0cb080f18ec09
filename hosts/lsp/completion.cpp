// The grammar tells what kind of word can stand at the cursor, and the checker which names are in
// scope there. It is shown a stand-in for the unfinished word.
#include <algorithm>
#include <set>

#include "compiler/syntax/text.h"
#include "hosts/lsp/declarations.h"
#include "hosts/lsp/features.h"
#include "hosts/lsp/reference.h"

namespace flowjit::lsp {
namespace {

constexpr std::string_view kStandIn = "_the_unfinished_word";

Span unfinished_word(std::string_view text, uint32_t cursor) {
  Span word = syntax::word_around(text, cursor);
  const std::string_view line =
      text.substr(0, cursor).substr(text.substr(0, cursor).rfind('\n') + 1);
  if (std::ranges::count(line, '`') % 2 == 0) return word;
  word.begin = static_cast<uint32_t>(text.rfind('`', cursor - 1));
  if (const size_t close = text.find_first_of("`\n", cursor);
      close < text.size() && text[close] == '`')
    word.end = static_cast<uint32_t>(close + 1);
  return word;
}

std::string with_stand_in(std::string text, Span word) {
  return text.replace(word.begin, word.end - word.begin, kStandIn);
}

class Completer {
 public:
  Completer(const Workspace& workspace, const std::string& path, const std::string& text, Span word)
      : begin_(word.begin),
        end_(word.begin + static_cast<uint32_t>(kStandIn.size())),
        is_member_(word.begin > 0 && text[word.begin - 1] == '.'),
        starts_line_(word.begin == 0 || text[word.begin - 1] == '\n'),
        draft_(workspace, path, with_stand_in(text, word), begin_),
        probe_(draft_.probe(begin_, end_)),
        next_(draft_.mended().continuation_at(begin_)),
        declared_(declarations_of(draft_)) {}

  std::vector<Suggestion> suggestions() {
    using enum syntax::NameRole;
    if (is_in_comment()) return {};
    // The checker sees into an f-string, and the grammar does not.
    if (!next_.fits_whole)
      next_ = {.names = probe_.value ? std::set{Value, Function} : std::set<syntax::NameRole>()};
    if (starts_line_) next_.keywords.merge(draft_.mended().continuation_at(0).keywords);

    if (next_.names.contains(Value)) add_values();
    if (is_member_) return std::move(found_);
    if (next_.names.contains(Stream))
      add_declared(Declared::Kind::Stream, Suggestion::Kind::Stream);
    if (next_.names.contains(Type)) add_section("Types", Suggestion::Kind::Type);
    if (next_.names.contains(Event)) add_events();
    if (next_.names.contains(Trigger)) add_callable(Declared::Kind::Trigger, "Triggers");
    if (next_.names.contains(Function)) add_functions();
    for (const std::string& word : next_.keywords) add_keyword(word);
    if (next_.names.contains(Statement)) add_section("Statements", Suggestion::Kind::Function, "(");
    return std::move(found_);
  }

 private:
  bool is_in_comment() const {
    return std::ranges::any_of(draft_.mended().tokens(), [this](const syntax::Token& token) {
      return token.kind == syntax::TokenKind::Comment && token.span.begin < begin_ &&
             begin_ < token.span.end;
    });
  }

  void add(Suggestion suggestion) {
    // A column and a function can share a name, but of two values one hides the other.
    const bool is_value = suggestion.kind == Suggestion::Kind::Column ||
                          suggestion.kind == Suggestion::Kind::Variable ||
                          suggestion.kind == Suggestion::Kind::Param;
    if (seen_.emplace(suggestion.label, is_value ? Suggestion::Kind::Column : suggestion.kind)
            .second)
      found_.push_back(std::move(suggestion));
  }

  void add_values() {
    // "user." of `user.na`.
    std::string prefix;
    if (is_member_ && probe_.value) {
      prefix = draft_.sources().text({0, probe_.value->begin, probe_.word.begin});
      std::erase(prefix, '`');
    }
    if (is_member_ && prefix.empty()) return add_members(probe_.whole, "", "");
    for (const Symbol& symbol : probe_.symbols) add_symbol(symbol, prefix);
    for (Symbol& guess : draft_.probe_guessing(begin_, end_).symbols) {
      guess.type = {};
      add_symbol(guess, prefix);
    }
  }

  void add_symbol(const Symbol& symbol, const std::string& prefix) {
    if (symbol.name.ends_with(kStandIn)) return;
    if (prefix.starts_with(symbol.name + ".")) add_members(symbol.type, symbol.name + ".", prefix);
    if (!symbol.name.starts_with(prefix)) return;
    const size_t dot = symbol.name.find('.', prefix.size());
    const bool is_last = dot == std::string::npos;
    add({syntax::spell_name(symbol.name.substr(prefix.size(), dot - prefix.size())),
         symbol.kind == Symbol::Kind::Column  ? Suggestion::Kind::Column
         : symbol.kind == Symbol::Kind::Param ? Suggestion::Kind::Param
                                              : Suggestion::Kind::Variable,
         is_last && symbol.type != Type{} ? type_name(symbol.type) : ""});
  }

  void add_members(Type whole, const std::string& path, const std::string& prefix) {
    if (whole.kind != TypeKind::Struct) return;
    for (const Member& member : whole.members())
      add_symbol({Symbol::Kind::Column, path + member.name, member.type}, prefix);
  }

  void add_functions() {
    using enum syntax::StageKind;
    if (probe_.stage == Window || probe_.stage == Rolling || probe_.stage == Match ||
        probe_.stage == Join) {
      add_callable(Declared::Kind::Aggregate, "Aggregates");
    }
    add_callable(Declared::Kind::Function, "Functions");
  }

  void add_callable(Declared::Kind own, std::string_view section) {
    add_declared(own, Suggestion::Kind::Function);
    add_section(section, Suggestion::Kind::Function);
  }

  void add_declared(Declared::Kind wanted, Suggestion::Kind kind) {
    for (const Declared& each : declared_) {
      if (each.kind != wanted) continue;
      add({syntax::spell_name(each.name.text), kind, each.head, each.markdown(draft_.sources())});
    }
  }

  // Of the forms that have `mark`.
  void add_section(std::string_view section, Suggestion::Kind kind, std::string_view mark = "") {
    for (const Entry& entry : reference()) {
      for (size_t index = 0; entry.section == section && index < entry.forms.size(); ++index) {
        const std::string& name = entry.names[index];
        // A word in capitals stands for one of the user's.
        if (name.empty() || name != fold_case(name) ||
            entry.forms[index].find(mark) == std::string::npos)
          continue;
        add({name, kind, entry.forms[index], entry.text});
      }
    }
  }

  void add_events() {
    if (probe_.stage != syntax::StageKind::Process)
      return add_section("Handlers", Suggestion::Kind::Event, "on ");
    add_section("Handlers", Suggestion::Kind::Event, "on element");
    for (const syntax::Part* part : draft_.program().parts) {
      if (!part->stage || !probe_.is_in(part->stage->span)) continue;
      for (const syntax::State& state : part->stage->states) {
        if (state.type.name.text.ends_with("timer"))
          add({syntax::spell_name(state.name.text), Suggestion::Kind::Event, state.type.name.text});
      }
    }
  }

  void add_keyword(const std::string& word) {
    const bool is_statement = next_.names.contains(syntax::NameRole::Statement);
    add({word, Suggestion::Kind::Keyword, "",
         is_statement ? describe(word, {"Statements"})
                      : describe(word, {"Stages", "Declarations", "Windows"})});
  }

  uint32_t begin_;
  uint32_t end_;
  bool is_member_;
  bool starts_line_;
  Draft draft_;
  Probe probe_;
  syntax::Continuation next_;
  std::vector<Declared> declared_;
  std::set<std::pair<std::string, Suggestion::Kind>> seen_;
  std::vector<Suggestion> found_;
};

}  // namespace

Completion completion(const Workspace& workspace, const std::string& path, Position position) {
  const std::string text = plain_text(workspace.documents.at(path).text);
  const uint32_t cursor = offset_of(text, position);
  const Span word = unfinished_word(text, cursor);
  const bool is_quoted = word.begin < cursor && text[word.begin] == '`';
  Completion result{range_of(text, word.begin, is_quoted ? word.end : cursor)};
  const bool is_number = word.begin < cursor && text[word.begin] >= '0' && text[word.begin] <= '9';
  if (!is_number) result.suggestions = Completer(workspace, path, text, word).suggestions();
  return result;
}

}  // namespace flowjit::lsp
