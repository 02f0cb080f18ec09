#include "compiler/check/nested.h"

#include <fmt/format.h>

#include <set>

#include "compiler/check/build.h"
#include "compiler/syntax/text.h"
#include "runtime/nested/order.h"

namespace flowjit::check {
namespace {

// As a map, a struct has the names of its members for keys.
Type as_map_type(Type whole) {
  Type value;
  for (const Member& member : whole.members())
    value = common_type(value, member.type).value_or(kJson);
  return map_type(kString, value);
}

// Where there has been no value yet, any use is right.
Type or_json(Type type) { return type == Type{} ? kJson : type; }

std::optional<size_t> find_member(Type whole, const std::string& name) {
  if (const std::optional<size_t> exact = whole.find_member(name)) return exact;
  std::vector<size_t> similar;
  for (size_t index = 0; index < whole.members().size(); ++index) {
    if (fold_case(whole.members()[index].name) == fold_case(name)) similar.push_back(index);
  }
  return similar.size() == 1 ? std::optional(similar[0]) : std::nullopt;
}

Typed missing_member(Context& context, Type whole, const syntax::Name& name) {
  std::vector<std::string> names;
  for (const Member& member : whole.members()) names.push_back(member.name);
  const std::string near = syntax::suggest(name.text, names);
  return context.error(
      Kind::UnknownColumn, name.span, fmt::format("there is no field `{}`", name.text),
      near.empty()
          ? fmt::format("it is {}; if later rows have more, declare its column with `input`",
                        a_type(whole))
          : near);
}

Typed text_literal(const std::string& text, Span span) {
  return literal(Value(kString, Datum::of_text(text)), span);
}

}  // namespace

std::optional<Type> common_type(Type a, Type b) {
  if (a == b || b == Type{}) return a;
  if (a == Type{}) return b;
  if (a == kJson || b == kJson) return kJson;
  if (!a.is_nested() || !b.is_nested()) return common_number(a, b);
  if (a.kind == TypeKind::Struct && b.kind == TypeKind::Struct)
    return common_struct(a, b, common_type);
  if (a.kind == TypeKind::Struct) a = as_map_type(a);
  if (b.kind == TypeKind::Struct) b = as_map_type(b);
  const std::optional<Type> element =
      a.kind == b.kind ? common_type(a.element(), b.element()) : std::nullopt;
  if (!element) return std::nullopt;
  return a.kind == TypeKind::List ? list_type(*element)
                                  : map_type(element->member_type(0), element->member_type(1));
}

Typed make_list(Context& context, Span span, std::vector<Typed> elements) {
  if (!unify(context, elements, "a list", span)) return {.span = span};
  const Type type = list_type(elements.empty() ? Type{} : elements[0].type());
  if (!context.allows(type, span)) return {.span = span};
  return call(context, Function::MakeList, type, span, elements);
}

std::optional<NamedValues> check_members(const syntax::Expr& written, Scope& scope) {
  Context& context = scope.context;
  NamedValues found;
  std::set<std::string> names;
  for (const syntax::Expr& field : written.arguments) {
    if (field.label.text.empty() && !field.names_itself()) {
      context.error(Kind::NeedsName, field.span, "this field needs a name", "write `name = ...`");
      return std::nullopt;
    }
    const syntax::Name& name = field.label.text.empty() ? field.path.back() : field.label;
    if (!names.insert(name.text).second) {
      context.error(Kind::Duplicate, name.span,
                    fmt::format("the field `{}` is given twice", name.text));
      return std::nullopt;
    }
    found.values.push_back(check(field, scope));
    found.members.push_back({name.text, found.values.back().type()});
  }
  return found;
}

Typed make_struct(Context& context, Span span, const NamedValues& members, Function function) {
  const Type type = struct_type(members.members);
  return context.allows(type, span) ? call(context, function, type, span, members.values)
                                    : Typed{.span = span};
}

Typed member_at(Context& context, const Typed& whole, size_t index, Span span) {
  return call(context, Function::Member, or_json(whole.type().member_type(index)), span,
              {whole, int_literal(static_cast<int64_t>(index), span)});
}

Typed member_of(Context& context, const Typed& whole, const syntax::Name& name) {
  const Span span{whole.span.file, whole.span.begin, name.span.end};
  if (whole.is(TypeKind::Struct)) {
    const std::optional<size_t> index = find_member(whole.type(), name.text);
    return index ? member_at(context, whole, *index, span)
                 : missing_member(context, whole.type(), name);
  }
  if (whole.known() && !whole.is(TypeKind::Map) && !whole.is(TypeKind::Json) &&
      !whole.is(TypeKind::Null)) {
    return context.wrong_type(
        whole, fmt::format("what has a field `{}`", name.text), "a struct, a map or json",
        whole.is(TypeKind::List) ? "take one element, as in `xs[1]`, or each with `unnest`" : "");
  }
  return element_of(context, whole, text_literal(name.text, name.span), span);
}

Typed element_of(Context& context, const Typed& whole, const Typed& index, Span span) {
  context.wish(whole, kJson);
  if (!whole.known()) return {.span = span};
  const auto take = [&](const Typed& from, Type key, Type value, std::string_view what) {
    return call(context, Function::Element, or_json(value), span,
                {from, coerce(context, index, key, what)});
  };
  switch (whole.type().kind) {
    case TypeKind::Null:
      return literal(Value(), span);
    case TypeKind::List:
      return take(whole, kInt, whole.type().element(), "a position");
    case TypeKind::Json:
      return take(whole, index.is_number() ? kInt : kString, kJson, "a position or a key");
    case TypeKind::Struct:
      if (index.is(TypeKind::String) && index.is_constant()) {
        const auto member = whole.type().find_member(index.datum().text.view());
        if (member) return member_at(context, whole, *member, span);
      }
      return element_of(context, as_map(context, whole, ""), index, span);
    case TypeKind::Map:
      if (whole.type().key() == Type{}) return literal(Value(), span);
      return take(whole, whole.type().key(), whole.type().value(), "a key");
    default:
      return context.wrong_type(
          whole, "what `[ ]` looks into", "a list, a map or json",
          whole.is(TypeKind::String) ? "use `substr`, `split` or `parse_json`" : "");
  }
}

Typed as_list(Context& context, const Typed& value, std::string_view what) {
  context.wish(value, kJson);
  if (!value.known() || (value.is(TypeKind::List) && value.type().element() != Type{}))
    return value;
  if (value.is(TypeKind::List) || value.is(TypeKind::Json) || value.is(TypeKind::Null)) {
    return convert(context, value, list_type(kJson));
  }
  return context.wrong_type(
      value, what, "a list",
      value.is(TypeKind::String) ? "`split` and `parse_json` make one of text" : "");
}

Typed as_map(Context& context, const Typed& value, std::string_view what) {
  context.wish(value, kJson);
  if (!value.known() || value.is(TypeKind::Map)) return value;
  if (value.is(TypeKind::Struct)) return convert(context, value, as_map_type(value.type()));
  if (value.is(TypeKind::Json) || value.is(TypeKind::Null))
    return convert(context, value, map_type(kString, kJson));
  return context.wrong_type(value, what, "a map or a struct");
}

Typed as_key(Context& context, const Typed& value) {
  if (!has_several_forms(value.type())) return value;
  return call(context, Function::Canonical, value.type(), value.span, {value});
}

}  // namespace flowjit::check
