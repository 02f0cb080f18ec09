#pragma once

#include <FlowLexer.h>
#include <FlowParser.h>

#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/continuation.h"
#include "compiler/syntax/parse.h"

// Runs ANTLR over one piece of text and builds the syntax tree from its parse tree.
namespace flowjit::syntax {

using Grammar = flowjit_grammar::FlowParser;

// Gives up on the stage or declaration that is being read.
struct Rejected {
  Diagnostic diagnostic;
};

[[noreturn]] void reject(DiagnosticKind kind, Span span, std::string message,
                         std::string hint = "");
[[noreturn]] void reject_nesting(Span span);

// Of a keyword or a symbol, and else empty.
std::string literal_text(const antlr4::dfa::Vocabulary& vocabulary, size_t type);

class Reader {
 public:
  Reader(const SourceSet& sources, Span text);

  Parsed read_file(std::vector<Diagnostic>& diagnostics);
  Expr read_embedded();
  Continuation read_unfinished();  // In continuation.cpp.

 private:
  // Stops at the first error, and before deep nesting can exhaust the stack.
  class Parser : public Grammar {
   public:
    explicit Parser(Reader& reader);
    void enterRule(antlr4::ParserRuleContext* context, size_t state, size_t rule) override;
    void forget_context();

   private:
    Reader& reader_;
    std::vector<antlr4::tree::ParseTree*> open_rules_;
  };
  class Errors;
  class Precedence;

  void read_part(File& file);
  void skip_part(size_t start, uint32_t error_at);

  Token& token(const antlr4::Token* token) { return tokens_[token->getTokenIndex()]; }
  Span span(const antlr4::ParserRuleContext* context);
  Name word(const antlr4::Token* word);
  Name name(Grammar::NameContext* context);
  void mark_layout(antlr4::ParserRuleContext* context);

  // In read_parts.cpp.
  Part part(antlr4::ParserRuleContext* context);
  Declaration declaration(Grammar::DeclarationContext* context);
  void member(Grammar::MemberContext* context, Declaration& owner);
  State state(Grammar::MemberContext* context);
  Handler handler(Grammar::MemberContext* context);
  TypeName type(Grammar::TypeContext* context);
  std::vector<Statement> block(Grammar::BlockContext* context, size_t depth);
  Statement statement(Grammar::StatementContext* context, size_t depth);
  Statement choice(Grammar::StatementContext* context, size_t depth);
  Statement assignment(Grammar::StatementContext* context);
  PatternStep step(Grammar::PatternStepContext* context);
  Stage stage(Grammar::StageContext* context);
  Option option(antlr4::ParserRuleContext* context);
  Test test(Grammar::TestContext* context);

  // In read_expressions.cpp.
  Expr expr(Grammar::ExprContext* context);
  Expr primary(Grammar::PrimaryContext* context);
  Expr whole(Grammar::PrimaryContext* context);
  Expr part_of(Expr whole, antlr4::ParserRuleContext* access);
  Expr constant(Grammar::ConstantContext* context);
  Expr call(Grammar::CallContext* context);
  Expr literal(const antlr4::Token* literal);
  Expr string(const Token& literal);
  std::vector<Expr> items(antlr4::ParserRuleContext* context);
  std::vector<Name> path(Grammar::PathContext* context);

  const SourceSet& sources_;
  antlr4::ANTLRInputStream input_;
  flowjit_grammar::FlowLexer lexer_;
  antlr4::CommonTokenStream stream_;
  Parser parser_;
  std::vector<Token> tokens_;
  uint32_t depth_ = 0;  // Of the expression being built.
};

// It refuses a tree that is too deep.
Expr make_expr(ExprKind kind, Span span, std::vector<Expr> arguments);

}  // namespace flowjit::syntax
