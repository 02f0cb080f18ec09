#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/syntax/reader.h"

namespace flowjit::syntax {
namespace {

// In the order of their enums.
constexpr std::array<std::string_view, 9> kDeclarationWords{
    "zone", "import", "param", "input", "table", "fn", "trigger", "aggregate", "precision"};
constexpr std::array<std::string_view, 17> kStageWords{
    "from",    "time", "where",    "let", "select", "drop",  "unnest", "key", "window",
    "rolling", "sort", "distinct", "top", "join",   "union", "limit",  "into"};

template <typename Kind>
Kind kind_of(std::span<const std::string_view> words, std::string_view word) {
  return static_cast<Kind>(std::ranges::find(words, word) - words.begin());
}

bool is_option(size_t rule) {
  return rule == Grammar::RuleTimeOption || rule == Grammar::RuleWindowOption ||
         rule == Grammar::RuleRollingOption || rule == Grammar::RuleExpire ||
         rule == Grammar::RuleWithin || rule == Grammar::RuleWithTies ||
         rule == Grammar::RuleJoinBound || rule == Grammar::RuleLateInto;
}

}  // namespace

Part Reader::part(antlr4::ParserRuleContext* context) {
  const size_t first = context->start->getTokenIndex();
  Part part{.canonical = one_line(
                std::span(tokens_).subspan(first, context->stop->getTokenIndex() + 1 - first))};
  if (context->getRuleIndex() == Grammar::RuleStage) {
    part.stage = stage(static_cast<Grammar::StageContext*>(context));
  } else {
    part.declaration = declaration(static_cast<Grammar::DeclarationContext*>(context));
  }
  return part;
}

Declaration Reader::declaration(Grammar::DeclarationContext* context) {
  Declaration result{.kind = kind_of<DeclarationKind>(kDeclarationWords, token(context->word).text),
                     .name = name(context->name())};
  if (context->STRING()) {
    Expr text = literal(context->STRING()->getSymbol());
    result.name = {std::move(text.text), text.span};
  }
  if (context->type()) result.type = type(context->type());
  if (context->expr()) result.value = expr(context->expr());
  for (auto* column : context->column()) {
    result.variables.push_back(
        {{dotted(path(column->path())), span(column->path())}, type(column->type())});
  }
  if (context->parameters()) {
    for (auto* parameter : context->parameters()->parameter()) {
      result.variables.push_back({name(parameter->name())});
      if (parameter->type()) result.variables.back().type = type(parameter->type());
    }
  }
  for (auto* each : context->member()) member(each, result);
  return result;
}

void Reader::member(Grammar::MemberContext* context, Declaration& owner) {
  if (context->block()) {
    owner.handlers.push_back({name(context->name(0)), block(context->block(), 1)});
  } else if (context->type()) {
    State state{name(context->name(0)), type(context->type()), {}, name(context->mergeRule)};
    if (context->expr()) state.initial = expr(context->expr());
    owner.states.push_back(std::move(state));
  } else if (owner.kind == DeclarationKind::Trigger) {
    reject(DiagnosticKind::Misplaced, span(context), "a trigger has no `result`");
  } else if (owner.value) {
    reject(DiagnosticKind::Duplicate, span(context), "this aggregate already has a `result`");
  } else {
    owner.value = expr(context->expr());
  }
}

TypeName Reader::type(Grammar::TypeContext* context) {
  TypeName result{context->base ? name(context->base) : word(context->start)};
  if (context->INT()) result.number = word(context->INT()->getSymbol());
  for (auto* part : context->type()) result.parts.push_back(type(part));
  for (auto* member : context->typeMember()) {
    result.parts.push_back(type(member->type()));
    result.parts.back().label = name(member->name());
  }
  return result;
}

std::vector<Statement> Reader::block(Grammar::BlockContext* context, size_t depth) {
  std::vector<Statement> statements;
  for (auto* each : context->statement()) statements.push_back(statement(each, depth));
  return statements;
}

Statement Reader::statement(Grammar::StatementContext* context, size_t depth) {
  const auto values = context->expr();
  if (const auto blocks = context->block(); !blocks.empty()) {
    if (depth + blocks.size() > kMaxDepth) reject_nesting(token(context->start).span);
    std::vector<Statement> rest;
    if (blocks.size() > values.size()) rest = block(blocks.back(), depth + values.size());
    for (size_t i = values.size(); i-- > 0;) {
      Statement branch{
          StatementKind::If, span(context), {}, expr(values[i]), block(blocks[i], depth + i + 1),
          std::move(rest)};
      rest.clear();
      rest.push_back(std::move(branch));
    }
    return std::move(rest.front());
  }

  const Name op = word(context->op);
  if (values.empty()) return {StatementKind::Result, op.span, op};
  Statement result{StatementKind::Assign, span(context), name(context->name()), expr(values[0])};
  if (op.text.empty()) result.kind = StatementKind::Call;
  if (op.text == "let") result.kind = StatementKind::Let;
  if (op.text == "+=" || op.text == "-=") {
    Expr target{.kind = ExprKind::Path, .span = result.name.span, .path = {result.name}};
    result.value =
        make_expr(ExprKind::Binary, result.span, {std::move(target), std::move(*result.value)});
    result.value->text = op.text.substr(0, 1);
  }
  return result;
}

Stage Reader::stage(Grammar::StageContext* context) {
  Stage stage{.kind = kind_of<StageKind>(kStageWords, token(context->word).text),
              .span = span(context),
              .name = name(context->name()),
              .variant = word(context->kind),
              .items = items(context->items())};
  if (context->expr()) stage.value = expr(context->expr());
  if (context->constant()) stage.value = constant(context->constant());
  for (auto* column : context->path()) {
    stage.items.push_back({.kind = ExprKind::Path, .span = span(column), .path = path(column)});
  }
  for (auto* key : context->sortKey()) {
    stage.items.push_back(expr(key->expr()));
    stage.items.back().descending = word(key->direction).text == "desc";
  }
  for (auto* child : context->getRuleContexts<antlr4::ParserRuleContext>()) {
    if (!is_option(child->getRuleIndex())) continue;
    Option given = option(child);
    if (stage.option(given.word.text)) {
      reject(DiagnosticKind::Duplicate, given.word.span,
             fmt::format("`{}` is given twice", given.word.text),
             given.word.text == "trigger" ? "join triggers with `or`" : "");
    }
    stage.options.push_back(std::move(given));
  }
  return stage;
}

Option Reader::option(antlr4::ParserRuleContext* context) {
  Option option{word(context->start)};
  for (auto* value : context->getRuleContexts<Grammar::ConstantContext>()) {
    option.values.push_back(constant(value));
  }
  for (auto* trigger : context->getRuleContexts<Grammar::CallContext>())
    option.values.push_back(call(trigger));
  auto* stream = context->getRuleContext<Grammar::NameContext>(0);
  option.name = stream ? name(stream) : word(context->stop);
  return option;
}

Test Reader::test(Grammar::TestContext* context) {
  Expr title = literal(context->STRING()->getSymbol());
  Test test{{std::move(title.text), title.span}};
  for (auto* each : context->testStep()) {
    Step step{.word = word(each->word), .span = span(each), .name = name(each->name())};
    if (each->expr()) step.value = expr(each->expr());
    if (each->STRING()) step.value = literal(each->STRING()->getSymbol());
    if (each->DURATION()) step.value = literal(each->DURATION()->getSymbol());
    if (each->TABLE()) step.table = token(each->TABLE()->getSymbol()).span;
    step.any_order = each->anyOrder != nullptr;
    for (auto* child : each->getRuleContexts<antlr4::ParserRuleContext>()) {
      const size_t rule = child->getRuleIndex();
      if (rule == Grammar::RuleStage || rule == Grammar::RuleDeclaration)
        step.parts.push_back(part(child));
    }
    test.steps.push_back(std::move(step));
  }
  return test;
}

}  // namespace flowjit::syntax
