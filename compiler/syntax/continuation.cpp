// The parser commits to one reading and stops at an error. This follows all readings at once
// through the grammar's transition network, and so knows every token that can come next.
#include "compiler/syntax/continuation.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "compiler/syntax/reader.h"
#include "compiler/syntax/text.h"

namespace flowjit::syntax {
namespace {

using antlr4::atn::ATNState;

// Of states visited, so that an editor gets its answer at once whatever the text.
constexpr size_t kMaxWalk = 2'000'000;

// The first of these that fits leads soonest to the end of a part.
constexpr auto kEndings =
    std::to_array<std::string_view>({")", "]", "}", "else", "with", "then", "null", "=", "by", "..",
                                     ":", "1", "_", "{", "(", "\"\""});

class Walk {
 public:
  explicit Walk(const antlr4::Parser& parser)
      : vocabulary_(parser.getVocabulary()), last_type_(vocabulary_.getMaxTokenType()) {
    places_ = closure({{parser.getATN().ruleToStartState[Grammar::RuleFile], kNoCaller}});
  }

  // Unless it does not fit, or the text is too long.
  bool take(size_t type) {
    std::vector<Place> moved;
    for (const auto& [state, caller] : places_) {
      for (const auto& transition : state->transitions) {
        if (transition->matches(type, 0, last_type_))
          moved.emplace_back(transition->target, caller);
      }
    }
    if (moved.empty() || visits_ > kMaxWalk) return false;
    places_ = closure(std::move(moved));
    last_word_ = literal(type);
    return true;
  }

  std::set<std::string> keywords() const {
    std::set<std::string> words;
    for (size_t type = 1; type <= last_type_; ++type) {
      std::string word = literal(type);
      if (!word.empty() && is_name_character(word[0]) && fits(type)) words.insert(std::move(word));
    }
    return words;
  }

  std::set<NameRole> names() const {
    std::set<NameRole> roles;
    for (const auto& [state, caller] : places_) {
      if (state->ruleIndex != Grammar::RuleName) continue;
      if (const std::optional<NameRole> role = role_of(calls_[caller])) roles.insert(*role);
    }
    return roles;
  }

  std::string finish() {
    std::string ending;
    while (!fits(antlr4::Token::EOF)) {
      const auto* plain =
          std::ranges::find_if(kEndings, [this](auto text) { return fits(type_of(text)); });
      const std::set<std::string> words = plain == kEndings.end() ? keywords() : decltype(words)();
      const std::string text(plain != kEndings.end() ? *plain
                             : words.empty()         ? ""
                                                     : std::string_view(*words.begin()));
      if (text.empty() || !take(type_of(text))) break;
      ending += " " + text;
    }
    return ending;
  }

 private:
  static constexpr size_t kNoCaller = SIZE_MAX;
  // A state, and the call of its rule.
  using Place = std::pair<const ATNState*, size_t>;

  // The places that take a token, of all that these lead to without one.
  std::vector<Place> closure(std::vector<Place> open) {
    std::set<Place> seen;
    std::vector<Place> waiting;
    while (!open.empty()) {
      const Place place = open.back();
      open.pop_back();
      if (!seen.insert(place).second) continue;
      ++visits_;
      const auto [state, caller] = place;
      if (dynamic_cast<const antlr4::atn::RuleStopState*>(state) != nullptr) {
        if (caller != kNoCaller) open.push_back(calls_[caller]);
        continue;
      }
      if (!state->transitions[0]->isEpsilon()) waiting.push_back(place);
      for (const auto& transition : state->transitions) {
        if (!transition->isEpsilon()) continue;
        const auto* rule = dynamic_cast<const antlr4::atn::RuleTransition*>(&*transition);
        open.emplace_back(transition->target, rule ? call({rule->followState, caller}) : caller);
      }
    }
    return waiting;
  }

  size_t call(Place back) {
    const auto [entry, is_new] = call_numbers_.try_emplace(back, calls_.size());
    if (is_new) calls_.push_back(back);
    return entry->second;
  }

  // Any keyword can be a name, which does not count here.
  bool fits(size_t type) const {
    return std::ranges::any_of(places_, [&](const Place& place) {
      return (place.first->ruleIndex != Grammar::RuleName || type == Grammar::WORD) &&
             std::ranges::any_of(place.first->transitions, [&](const auto& transition) {
               return transition->matches(type, 0, last_type_);
             });
    });
  }

  std::optional<NameRole> role_of(const Place& back) const {
    const size_t outer = calls_[back.second].first->ruleIndex;
    switch (back.first->ruleIndex) {
      case Grammar::RuleCall:
        return outer == Grammar::RuleWindowOption ? NameRole::Trigger
               : outer == Grammar::RuleStatement  ? NameRole::Statement
                                                  : NameRole::Function;
      case Grammar::RulePath:
        return outer == Grammar::RuleColumn ? std::nullopt : std::optional(NameRole::Value);
      case Grammar::RuleAccess:
      case Grammar::RuleConstant:
        return NameRole::Value;
      case Grammar::RuleType:
        return NameRole::Type;
      case Grammar::RuleStatement:
        return after({"let", "for", ","}) ? std::nullopt : std::optional(NameRole::Value);
      case Grammar::RuleStage:
        return after({"from", "union", "join"}) ? std::optional(NameRole::Stream) : std::nullopt;
      case Grammar::RuleTestStep:
        return after({"param"}) ? std::nullopt : std::optional(NameRole::Stream);
      case Grammar::RuleMember:
        return after({"on"}) ? std::optional(NameRole::Event) : std::nullopt;
      default:
        return std::nullopt;
    }
  }

  bool after(std::initializer_list<std::string_view> words) const {
    return std::ranges::count(words, last_word_) > 0;
  }

  std::string literal(size_t type) const { return literal_text(vocabulary_, type); }

  size_t type_of(std::string_view text) const {
    for (size_t type = 1; type <= last_type_; ++type) {
      if (literal(type) == text) return type;
    }
    return text == "1"   ? size_t{Grammar::INT}
           : text == "_" ? size_t{Grammar::WORD}
                         : size_t{Grammar::STRING};
  }

  const antlr4::dfa::Vocabulary& vocabulary_;
  size_t last_type_;
  std::vector<Place> places_;
  std::vector<Place> calls_;  // Where each call returns to.
  std::map<Place, size_t> call_numbers_;
  std::string last_word_;
  size_t visits_ = 0;
};

}  // namespace

Continuation Reader::read_unfinished() {
  Walk walk(parser_);
  Continuation result{.fits_to = tokens_[0].span.begin};
  for (const antlr4::Token* each : stream_.getTokens()) {
    const Token& read = token(each);
    result.fits_whole = read.kind == TokenKind::End;
    if (read.kind == TokenKind::Comment) continue;
    if (result.fits_whole || read.kind == TokenKind::Bad || !walk.take(each->getType())) break;
    result.fits_to = read.span.end;
  }
  result.keywords = walk.keywords();
  result.names = walk.names();
  result.ending = walk.finish();
  return result;
}

}  // namespace flowjit::syntax
