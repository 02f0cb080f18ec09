#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/syntax/reader.h"

namespace flowjit::syntax {
namespace {

// In the order of their enums.
constexpr std::array<std::string_view, 9> kDeclarationWords{
    "zone", "import", "param", "input", "table", "fn", "trigger", "aggregate", "precision"};
constexpr std::array<std::string_view, 19> kStageWords{
    "from", "time",   "where",   "let",     "select", "drop", "unnest",
    "key",  "window", "rolling", "process", "match",  "sort", "distinct",
    "top",  "join",   "union",   "limit",   "into"};

template <typename Kind>
Kind kind_of(std::span<const std::string_view> words, std::string_view word) {
  return static_cast<Kind>(std::ranges::find(words, word) - words.begin());
}

bool is_option(size_t rule) {
  return rule == Grammar::RuleTimeOption || rule == Grammar::RuleWindowOption ||
         rule == Grammar::RuleRollingOption || rule == Grammar::RuleExpire ||
         rule == Grammar::RuleWithin || rule == Grammar::RuleWithTies ||
         rule == Grammar::RuleRange || rule == Grammar::RuleClosed || rule == Grammar::RuleAsof ||
         rule == Grammar::RuleStrict || rule == Grammar::RuleLateInto ||
         rule == Grammar::RuleMatchOption;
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

State Reader::state(Grammar::MemberContext* context) {
  State state{name(context->name(0)), type(context->type()), {}, name(context->mergeRule)};
  if (context->expr()) state.initial = expr(context->expr());
  return state;
}

Handler Reader::handler(Grammar::MemberContext* context) {
  return {name(context->name(0)), block(context->block(), 1)};
}

void Reader::member(Grammar::MemberContext* context, Declaration& owner) {
  if (context->block()) {
    owner.handlers.push_back(handler(context));
  } else if (context->type()) {
    owner.states.push_back(state(context));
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

Statement Reader::choice(Grammar::StatementContext* context, size_t depth) {
  const auto values = context->expr();
  const auto blocks = context->block();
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

Statement Reader::assignment(Grammar::StatementContext* context) {
  const Name op = word(context->op);
  Statement result{op.text == "let" ? StatementKind::Let : StatementKind::Assign, span(context),
                   name(context->name(0)), expr(context->expr(0))};
  Expr target{.kind = ExprKind::Path, .span = result.name.span, .path = {result.name}};
  for (auto* index : context->index()) target = part_of(std::move(target), index);
  if (op.text == "+=" || op.text == "-=") {
    result.value = make_expr(ExprKind::Binary, result.span, {target, std::move(*result.value)});
    result.value->text = op.text.substr(0, 1);
  }
  result.target = std::move(target);
  return result;
}

Statement Reader::statement(Grammar::StatementContext* context, size_t depth) {
  const Name op = word(context->op);
  const size_t blocks = context->block().size();
  if (depth + blocks > kMaxDepth) reject_nesting(token(context->start).span);
  if (op.text == "for") {
    return {.kind = StatementKind::For,
            .span = span(context),
            .name = name(context->name(0)),
            .value = expr(context->expr(0)),
            .then = block(context->block(0), depth + 1),
            .second = name(context->name(1))};
  }
  if (blocks != 0) return choice(context, depth);
  if (context->call()) {
    Expr called = call(context->call());
    const Name function = called.path[0];
    return {StatementKind::Call, span(context), function, std::move(called)};
  }
  if (op.text == "emit") {
    return {.kind = StatementKind::Emit,
            .span = span(context),
            .name = op,
            .second = word(context->star),
            .items = items(context->items())};
  }
  if (context->expr(0)) return assignment(context);
  return {op.text == "clear" ? StatementKind::Clear : StatementKind::Result, op.span, op};
}

PatternStep Reader::step(Grammar::PatternStepContext* context) {
  PatternStep step{name(context->name()), span(context), context->no != nullptr,
                   expr(context->expr())};
  auto* const repetition = context->repetition();
  if (repetition == nullptr) return step;
  if (repetition->least) {
    step.least = constant(repetition->least);
    if (repetition->most) step.most = constant(repetition->most);
    if (repetition->comma == nullptr) step.most = step.least;
    return step;
  }
  const Name sign = word(repetition->sign);
  step.least = {.kind = ExprKind::Int, .span = sign.span, .text = sign.text == "+" ? "1" : "0"};
  if (sign.text == "?") step.most = {.kind = ExprKind::Int, .span = sign.span, .text = "1"};
  return step;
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
  for (auto* each : context->patternStep()) stage.steps.push_back(step(each));
  for (auto* each : context->member()) {
    if (each->block()) {
      stage.handlers.push_back(handler(each));
    } else if (each->type()) {
      stage.states.push_back(state(each));
    } else {
      reject(DiagnosticKind::Misplaced, span(each), "a `process` has no `result`",
             "give rows with `emit` in a handler");
    }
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
