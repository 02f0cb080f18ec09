#include <fmt/format.h>

#include <algorithm>

#include "compiler/syntax/reader.h"
#include "compiler/syntax/text.h"

namespace flowjit::syntax {
namespace {

enum Level : uint8_t { kLoosest, kOr, kAnd, kNot, kComparison, kCoalesce, kSum, kProduct, kSign };

Level level_of(std::string_view op) {
  if (op == "or") return kOr;
  if (op == "and") return kAnd;
  if (op == "??") return kCoalesce;
  if (op == "+" || op == "-") return kSum;
  if (op == "*" || op == "/" || op == "//" || op == "%") return kProduct;
  return kComparison;
}

Span join(Span first, Span last) { return {first.file, first.begin, last.end}; }

void append(Expr& parent, Expr child) {
  parent.depth = std::max(parent.depth, child.depth + 1);
  if (parent.depth > kMaxDepth) reject_nesting(parent.span);
  parent.arguments.push_back(std::move(child));
}

Expr wrap(ExprKind kind, Span span, Expr argument) {
  Expr parent{.kind = kind, .span = span};
  append(parent, std::move(argument));
  return parent;
}

// A sign is part of a literal, since the least int has no positive form.
Expr negated(Span sign, Expr value) {
  const Span span = join(sign, value.span);
  if (value.kind == ExprKind::Duration) {
    value.duration.nanos *= -1;
    value.duration.months *= -1;
  } else if ((value.kind == ExprKind::Int || value.kind == ExprKind::Float) &&
             value.text[0] != '-') {
    value.text.insert(0, 1, '-');
  } else {
    return wrap(ExprKind::Negate, span, std::move(value));
  }
  value.span = span;
  return value;
}

// Of the one that starts `text`.
size_t closing_brace(std::string_view text) {
  for (size_t at = 0, depth = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && --depth == 0) return at;
  }
  return std::string_view::npos;
}

Expr combined(std::string_view op, Expr left, Expr right) {
  const Level level = level_of(op);
  const ExprKind kind = level == kOr         ? ExprKind::Or
                        : level == kAnd      ? ExprKind::And
                        : level == kCoalesce ? ExprKind::Coalesce
                                             : ExprKind::Binary;
  const Span span = join(left.span, right.span);
  Expr result = kind != ExprKind::Binary && left.kind == kind ? std::move(left)
                                                              : wrap(kind, span, std::move(left));
  result.span = span;
  result.text = op;
  append(result, std::move(right));
  return result;
}

}  // namespace

Expr make_expr(ExprKind kind, Span span, std::vector<Expr> arguments) {
  Expr expr{.kind = kind, .span = span};
  for (Expr& argument : arguments) append(expr, std::move(argument));
  return expr;
}

// Makes a tree of an expression's flat list of operands and operators.
class Reader::Precedence {
 public:
  Precedence(Reader& reader, Grammar::ExprContext* context) : reader_(reader) {
    for (auto* child : context->children) {
      auto* rule = static_cast<antlr4::ParserRuleContext*>(child);
      if (rule->getRuleIndex() == Grammar::RuleInfix) {
        pieces_.push_back(rule);
        continue;
      }
      for (auto* piece : rule->children)
        pieces_.push_back(static_cast<antlr4::ParserRuleContext*>(piece));
    }
  }

  Expr read(int loosest) {
    if (++reader_.depth_ > kMaxDepth) reject_nesting(reader_.span(pieces_[next_]));
    Expr left = operand();
    for (bool compared = false; next_ < pieces_.size();) {
      antlr4::ParserRuleContext* piece = pieces_[next_];
      const Token& op = reader_.token(piece->start);
      const Level level = level_of(op.text);
      if (level < loosest) break;
      if (level == kComparison && compared) {
        reject(DiagnosticKind::Syntax, op.span, "comparisons do not chain",
               "write `a < b and b < c`");
      }
      compared = level == kComparison;
      ++next_;
      left = piece->getRuleIndex() == Grammar::RulePostfix
                 ? postfix(static_cast<Grammar::PostfixContext*>(piece), std::move(left))
                 : combined(op.text, std::move(left), read(level + 1));
    }
    --reader_.depth_;
    return left;
  }

 private:
  Expr operand() {
    antlr4::ParserRuleContext* piece = pieces_[next_++];
    if (piece->getRuleIndex() == Grammar::RulePrimary) {
      return reader_.primary(static_cast<Grammar::PrimaryContext*>(piece));
    }
    const Token& op = reader_.token(piece->start);
    if (op.text == "+") return read(kSign);
    if (op.text == "-") return negated(op.span, read(kSign));
    Expr result{.kind = op.text == "not" ? ExprKind::Not : ExprKind::If, .span = op.span};
    for (auto* part : piece->getRuleContexts<Grammar::ExprContext>())
      append(result, reader_.expr(part));
    append(result, read(op.text == "not" ? kNot : kLoosest));
    result.span.end = result.arguments.back().span.end;
    return result;
  }

  Expr postfix(Grammar::PostfixContext* context, Expr value) {
    const Span span = join(value.span, reader_.span(context));
    const auto list = context->expr();
    Expr result = wrap(list.empty() ? ExprKind::IsNull : ExprKind::In, span, std::move(value));
    for (auto* item : list) append(result, reader_.expr(item));
    return context->negated ? wrap(ExprKind::Not, span, std::move(result)) : result;
  }

  Reader& reader_;
  std::vector<antlr4::ParserRuleContext*> pieces_;
  size_t next_ = 0;
};

Expr Reader::expr(Grammar::ExprContext* context) {
  return Precedence(*this, context).read(kLoosest);
}

Expr Reader::primary(Grammar::PrimaryContext* context) {
  if (context->literal) return literal(context->literal);
  Expr value = whole(context);
  if (context->index()) value = part_of(std::move(value), context->index());
  for (auto* access : context->access()) {
    value = access->index() ? part_of(std::move(value), access->index())
                            : part_of(std::move(value), access);
  }
  return value;
}

Expr Reader::whole(Grammar::PrimaryContext* context) {
  if (context->call()) return call(context->call());
  if (auto* names = context->path()) {
    return {.kind = ExprKind::Path, .span = span(names), .path = path(names)};
  }
  if (auto* record = context->record())
    return make_expr(ExprKind::Struct, span(record), items(record));
  if (auto* list = context->list()) {
    Expr made{.kind = ExprKind::List, .span = span(list)};
    for (auto* element : list->expr()) append(made, expr(element));
    return made;
  }
  Expr inner = expr(context->expr());
  auto* closing = static_cast<antlr4::tree::TerminalNode*>(context->children[2]);
  inner.span = join(span(context), token(closing->getSymbol()).span);
  inner.parenthesized = true;
  return inner;
}

Expr Reader::part_of(Expr whole, antlr4::ParserRuleContext* access) {
  auto* index = access->getRuleContext<Grammar::ExprContext>(0);
  const Span both = join(whole.span, span(access));
  Expr part = wrap(index ? ExprKind::Index : ExprKind::Member, both, std::move(whole));
  if (index) {
    append(part, expr(index));
  } else {
    part.path = {name(access->getRuleContext<Grammar::NameContext>(0))};
  }
  return part;
}

Expr Reader::constant(Grammar::ConstantContext* context) {
  Expr value;
  if (context->number) {
    value = literal(context->number);
  } else if (context->name()) {
    value = {
        .kind = ExprKind::Path, .span = span(context->name()), .path = {name(context->name())}};
  } else {
    value = expr(context->expr());
    value.parenthesized = true;
  }
  const Name sign = word(context->sign);
  return sign.text == "-" ? negated(sign.span, std::move(value)) : value;
}

Expr Reader::call(Grammar::CallContext* context) {
  Expr call = make_expr(ExprKind::Call, span(context), items(context->items()));
  call.path = {name(context->name())};
  call.has_filter = context->expr() != nullptr;
  if (call.has_filter) append(call, expr(context->expr()));
  return call;
}

std::vector<Expr> Reader::items(antlr4::ParserRuleContext* context) {
  std::vector<Expr> items;
  if (!context) return items;
  for (auto* item : context->getRuleContexts<Grammar::ItemContext>()) {
    items.push_back(expr(item->expr()));
    items.back().label = name(item->name());
  }
  return items;
}

std::vector<Name> Reader::path(Grammar::PathContext* context) {
  std::vector<Name> names;
  for (auto* part : context->name()) names.push_back(name(part));
  return names;
}

Expr Reader::literal(const antlr4::Token* literal) {
  const Token& written = token(literal);
  if (written.text.back() == '"') return string(written);
  Expr value{.span = written.span, .text = std::string(written.text)};
  std::erase(value.text, '_');
  switch (literal->getType()) {
    case Grammar::INT:
      value.kind = ExprKind::Int;
      break;
    case Grammar::FLOAT:
      value.kind = ExprKind::Float;
      break;
    case Grammar::DURATION: {
      auto duration = parse_duration(value.text);
      if (!duration) reject(DiagnosticKind::BadLiteral, value.span, "this duration is too long");
      value.kind = ExprKind::Duration;
      value.duration = *duration;
      break;
    }
    default:
      value.kind = value.text == "null" ? ExprKind::Null : ExprKind::Bool;
  }
  return value;
}

Expr Reader::string(const Token& literal) {
  const char prefix = literal.text.front();
  const uint32_t opening = prefix == '"' ? 1 : 2;
  const std::string_view body = literal.text.substr(opening, literal.text.size() - opening - 1);
  auto within = [&](size_t begin, size_t end) {
    const uint32_t base = literal.span.begin + opening;
    return Span{literal.span.file, base + static_cast<uint32_t>(begin),
                base + static_cast<uint32_t>(end)};
  };

  Expr format{.kind = ExprKind::Format, .span = literal.span};
  Expr piece{.kind = ExprKind::String, .span = literal.span};
  for (size_t at = 0; at < body.size();) {
    const std::string_view rest = body.substr(at);
    if (prefix != 'r' && rest[0] == '\\') {
      const size_t length = append_escape(piece.text, rest);
      if (length == 0) {
        reject(
            DiagnosticKind::BadLiteral, within(at, at + 1 + first_character(rest.substr(1)).size),
            "this is not a JSON escape", R"(write `\\` for a backslash, or a raw string: r"\d+")");
      }
      at += length;
    } else if (prefix == 'f' && rest[0] == '{' && !rest.starts_with("{{")) {
      const size_t close = closing_brace(rest);
      if (close == std::string_view::npos || rest.find('"') < close) {
        reject(DiagnosticKind::BadLiteral, within(at, at + 1), "this `{` is not closed",
               "`{...}` holds no quotes; write `{{` for a brace");
      }
      if (!piece.text.empty()) append(format, piece);
      piece.text.clear();
      append(format, Reader(sources_, within(at + 1, at + close)).read_embedded());
      at += close + 1;
    } else {
      piece.text += rest[0];
      at += prefix == 'f' && (rest.starts_with("{{") || rest.starts_with("}}")) ? 2 : 1;
    }
  }
  if (format.arguments.empty()) return piece;
  if (!piece.text.empty()) append(format, std::move(piece));
  return format;
}

}  // namespace flowjit::syntax
