#include "compiler/syntax/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "compiler/syntax/syntax_error.h"
#include "compiler/syntax/text.h"

namespace flowjit::syntax {
namespace {

constexpr size_t kMaxSyntaxErrors = 20;
// A level of nested calls, which take the most, takes six rules.
constexpr size_t kMaxRuleDepth = 6 * kMaxDepth;

bool is_word(std::string_view text) {
  for (Character c; !text.empty(); text.remove_prefix(c.size)) {
    c = first_character(text);
    if (!is_name_character(c.code)) return false;
  }
  return true;
}

TokenKind kind_of(size_t type, std::string_view text) {
  switch (type) {
    case antlr4::Token::EOF:
      return TokenKind::End;
    case Grammar::INT:
    case Grammar::FLOAT:
    case Grammar::DURATION:
    case Grammar::STRING:
    case Grammar::RAW_STRING:
    case Grammar::FORMAT_STRING:
      return TokenKind::Literal;
    case Grammar::WORD:
      return is_word(text) ? TokenKind::Word : TokenKind::Bad;
    case Grammar::QUOTED_WORD:
      return TokenKind::Word;
    case Grammar::TABLE:
      return TokenKind::Table;
    case Grammar::COMMENT:
      return TokenKind::Comment;
    case Grammar::BAD_NUMBER:
    case Grammar::SINGLE_QUOTED:
    case Grammar::UNEXPECTED:
      return TokenKind::Bad;
    default:
      return is_word(text) ? TokenKind::Word : TokenKind::Symbol;
  }
}

// What a set of tokens means to a user.
std::vector<std::string> describe(const antlr4::misc::IntervalSet& set,
                                  const antlr4::dfa::Vocabulary& vocabulary) {
  if (set.contains(size_t{Grammar::RAW_STRING})) return {"an expression"};
  if (set.contains(size_t{Grammar::FLOAT})) return {"a number, a duration or a param"};
  const bool takes_names = set.contains(size_t{Grammar::WORD});
  std::vector<std::string> choices;
  if (takes_names) choices.emplace_back("a name");
  for (auto type : set.toList()) {
    std::string text = type < 0 ? "" : literal_text(vocabulary, type);
    if (type == Grammar::STRING) choices.emplace_back("text in double quotes");
    if (type == Grammar::INT) choices.emplace_back("a whole number");
    if (type == Grammar::DURATION) choices.emplace_back("a duration");
    if (type == Grammar::TABLE) choices.emplace_back("a table in `[ ]`");
    if (type < 0) choices.emplace_back("`}`");  // Only an f-string's expression expects the end.
    if (text.empty() || text == "|" || text == ";" || (takes_names && is_word(text))) continue;
    choices.push_back(fmt::format("`{}`", text));
  }
  return choices;
}

// ANTLR's parsers share their prediction caches.
std::mutex antlr_mutex;

}  // namespace

std::string literal_text(const antlr4::dfa::Vocabulary& vocabulary, size_t type) {
  const std::string quoted(vocabulary.getLiteralName(type));
  return quoted.empty() ? "" : quoted.substr(1, quoted.size() - 2);
}

void reject(DiagnosticKind kind, Span span, std::string message, std::string hint) {
  throw Rejected{{kind, Severity::Error, span, std::move(message), std::move(hint)}};
}

void reject_nesting(Span span) {
  reject(DiagnosticKind::Limit, span, fmt::format("this is nested more than {} deep", kMaxDepth),
         "split it up with `let`");
}

class Reader::Errors : public antlr4::DefaultErrorStrategy {
 public:
  explicit Errors(Reader& reader) : reader_(reader) {}

  void sync(antlr4::Parser*) override {}

  antlr4::Token* recoverInline(antlr4::Parser* parser) override {
    fail(parser->getCurrentToken(), describe(parser->getExpectedTokens(), parser->getVocabulary()));
  }

  void reportError(antlr4::Parser* parser, const antlr4::RecognitionException& error) override {
    // After looking ahead, the parser no longer knows what would have fitted.
    if (error.getOffendingToken() != parser->getCurrentToken()) {
      fail(error.getOffendingToken(), {continuation(parser->getCurrentToken())});
    }
    recoverInline(parser);
  }

 private:
  std::string continuation(const antlr4::Token* start) {
    return fmt::format("what goes with `{}`", reader_.token(start).text);
  }

  [[noreturn]] void fail(const antlr4::Token* at, const std::vector<std::string>& expected) {
    throw Rejected{syntax_error(reader_.tokens_, at->getTokenIndex(), expected)};
  }

  Reader& reader_;
};

Reader::Parser::Parser(Reader& reader) : Grammar(&reader.stream_), reader_(reader) {
  removeErrorListeners();
  setErrorHandler(std::make_shared<Errors>(reader));
  // No decision in the grammar depends on the rule that called it.
  getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
      antlr4::atn::PredictionMode::SLL);
}

void Reader::Parser::enterRule(antlr4::ParserRuleContext* context, size_t state, size_t rule) {
  while (!open_rules_.empty() && open_rules_.back() != context->parent) open_rules_.pop_back();
  if (open_rules_.size() >= kMaxRuleDepth) reject_nesting(reader_.token(getCurrentToken()).span);
  open_rules_.push_back(context);
  Grammar::enterRule(context, state, rule);
}

void Reader::Parser::forget_context() { setState(antlr4::atn::ATNState::INVALID_STATE_NUMBER); }

Reader::Reader(const SourceSet& sources, Span text)
    : sources_(sources),
      // ANTLR would drop a leading U+FEFF, and the offsets would then be wrong.
      input_(" " + std::string(sources.text(text))),
      lexer_(&input_),
      stream_(&lexer_),
      parser_(*this) {
  lexer_.removeErrorListeners();
  stream_.fill();

  // ANTLR counts characters, and spans count bytes.
  const std::string_view all = sources.text(text.file);
  size_t characters = 1;
  uint32_t offset = text.begin;
  auto advance_to = [&](size_t index) {
    for (; characters < index && offset < text.end; ++characters) {
      offset += static_cast<uint32_t>(first_character(all.substr(offset)).size);
    }
    return offset;
  };
  for (const antlr4::Token* token : stream_.getTokens()) {
    const uint32_t gap = offset;
    const uint32_t begin = advance_to(token->getStartIndex());
    const Span span{text.file, begin, advance_to(token->getStopIndex() + 1)};
    auto breaks = std::ranges::count(all.substr(gap, begin - gap), '\n');
    tokens_.push_back({kind_of(token->getType(), sources.text(span)), span, sources.text(span),
                       static_cast<uint32_t>(breaks)});
  }
}

Parsed Reader::read_file(std::vector<Diagnostic>& diagnostics) {
  File file;
  size_t errors = 0;
  while (stream_.LA(1) != antlr4::Token::EOF && errors < kMaxSyntaxErrors) {
    const size_t start = stream_.LT(1)->getTokenIndex();
    try {
      read_part(file);
    } catch (const Rejected& rejected) {
      ++errors;
      diagnostics.push_back(rejected.diagnostic);
      skip_part(start, rejected.diagnostic.span.begin);
    }
  }
  return {std::move(file), std::move(tokens_), errors == 0};
}

void Reader::read_part(File& file) {
  const Token& first = token(stream_.LT(1));
  if (first.is_separator()) return stream_.consume();
  if (!starts_part(first.text)) {
    throw Rejected{syntax_error(tokens_, stream_.LT(1)->getTokenIndex(), {})};
  }
  parser_.forget_context();
  depth_ = 0;
  Grammar::PartContext* context = parser_.part();
  mark_layout(context);
  if (context->test()) {
    file.tests.push_back(test(context->test()));
  } else {
    file.parts.push_back(part(context->getRuleContext<antlr4::ParserRuleContext>(0)));
  }
}

void Reader::skip_part(size_t start, uint32_t error_at) {
  int braces = 0;
  size_t next = start;
  for (; tokens_[next].kind != TokenKind::End; ++next) {
    const Token& token = tokens_[next];
    if (next > start && token.span.begin >= error_at && braces <= 0 && starts_part(token.text) &&
        (token.breaks_before > 0 || tokens_[next - 1].is_separator())) {
      break;
    }
    braces += token.text == "{" ? 1 : token.text == "}" ? -1 : 0;
  }
  stream_.seek(next);
}

Expr Reader::read_embedded() { return expr(parser_.embedded()->expr()); }

Span Reader::span(const antlr4::ParserRuleContext* context) {
  Span first = token(context->start).span;
  return {first.file, first.begin, token(context->stop).span.end};
}

Name Reader::word(const antlr4::Token* word) {
  return word ? Name{std::string(token(word).text), token(word).span} : Name{};
}

Name Reader::name(Grammar::NameContext* context) {
  if (!context) return {};
  const Token& written = token(context->start);
  if (written.kind == TokenKind::Bad) {
    throw Rejected{syntax_error(tokens_, context->start->getTokenIndex(), {})};
  }
  if (!context->QUOTED_WORD()) return word(context->start);
  Name name{.span = written.span};
  for (size_t i = 1; i + 1 < written.text.size(); i += written.text[i] == '`' ? 2 : 1) {
    name.text += written.text[i];
  }
  return name;
}

void Reader::mark_layout(antlr4::ParserRuleContext* context) {
  const size_t rule = context->getRuleIndex();
  Token& first = token(context->start);
  if (rule == Grammar::RuleDeclaration || rule == Grammar::RuleStage || rule == Grammar::RuleTest ||
      rule == Grammar::RuleMember || rule == Grammar::RuleStatement ||
      rule == Grammar::RuleTestStep) {
    first.starts_line = true;
  }
  if (rule == Grammar::RuleStage && first.text == "window") {
    token(context->stop).ends_open =
        static_cast<Grammar::StageContext*>(context)->items() == nullptr;
  }
  if (rule == Grammar::RuleTestStep && context->start == context->stop) first.ends_open = true;
  if (rule == Grammar::RuleRepetition) {
    const size_t last = context->stop->getTokenIndex();
    for (size_t index = context->start->getTokenIndex(); index <= last; ++index)
      tokens_[index].tight = true;
    return;
  }
  const bool is_signed = rule == Grammar::RulePrefix || rule == Grammar::RuleConstant;
  const bool hugs_parenthesis = rule == Grammar::RuleCall || rule == Grammar::RuleParameters ||
                                rule == Grammar::RuleType || rule == Grammar::RuleDeclaration ||
                                rule == Grammar::RulePatternStep;
  for (antlr4::tree::ParseTree* child : context->children) {
    auto* leaf = dynamic_cast<antlr4::tree::TerminalNode*>(child);
    if (!leaf) {
      mark_layout(static_cast<antlr4::ParserRuleContext*>(child));
      continue;
    }
    size_t index = leaf->getSymbol()->getTokenIndex();
    const std::string_view text = tokens_[index].text;
    const bool is_of_struct = rule == Grammar::RuleRecord || rule == Grammar::RuleType;
    tokens_[index].marks_block = (text == "{" || text == "}") && !is_of_struct;
    if (text == "," || text == ")" || text == "]" || text == ":" || text == "." ||
        (text == "}" && is_of_struct) || (text == "[" && rule == Grammar::RuleIndex) ||
        (text == "(" && hugs_parenthesis)) {
      tokens_[index].tight = true;
    }
    if (text == "(" || text == "[" || text == "." || (text == "{" && is_of_struct) ||
        (is_signed && (text == "-" || text == "+"))) {
      while (tokens_[++index].kind == TokenKind::Comment) {
      }
      tokens_[index].tight = true;
    }
  }
}

Parsed parse(const SourceSet& sources, Span text, std::vector<Diagnostic>& diagnostics) {
  const std::scoped_lock lock(antlr_mutex);
  return Reader(sources, text).read_file(diagnostics);
}

Continuation continuation_of(const SourceSet& sources, Span text) {
  const std::scoped_lock lock(antlr_mutex);
  return Reader(sources, text).read_unfinished();
}

std::vector<std::string> keywords() {
  antlr4::ANTLRInputStream input;
  const flowjit_grammar::FlowLexer lexer(&input);
  std::vector<std::string> words;
  for (size_t type = 1; type <= lexer.getVocabulary().getMaxTokenType(); ++type) {
    std::string text = literal_text(lexer.getVocabulary(), type);
    if (!text.empty() && is_word(text)) words.push_back(std::move(text));
  }
  return words;
}

}  // namespace flowjit::syntax
