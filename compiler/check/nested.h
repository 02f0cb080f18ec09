#pragma once

#include "compiler/check/expressions.h"

// Lists, maps, structs and JSON in expressions.
namespace flowjit::check {

// The narrowest type that holds the values of both, where one at least has parts.
std::optional<Type> common_type(Type a, Type b);

Typed make_list(Context& context, Span span, std::vector<Typed> elements);
// `{id, total = a * b}`, or the arguments of `json`.
struct NamedValues {
  std::vector<Member> members;
  std::vector<Typed> values;
};
std::optional<NamedValues> check_members(const syntax::Expr& written, Scope& scope);
Typed make_struct(Context& context, Span span, const NamedValues& members,
                  Function function = Function::MakeStruct);

// `whole.name` and `whole[index]`.
Typed member_of(Context& context, const Typed& whole, const syntax::Name& name);
Typed member_at(Context& context, const Typed& whole, size_t index, Span span);
Typed element_of(Context& context, const Typed& whole, const Typed& index, Span span);

// Each is unknown, with an error, unless the value can be taken as one. The list's elements have a
// type: JSON, if it has shown none.
Typed as_list(Context& context, const Typed& value, std::string_view what);
Typed as_map(Context& context, const Typed& value, std::string_view what);

// The one form of all values that equal it, since keys are found by their bytes.
Typed as_key(Context& context, const Typed& value);

// In nested_functions.cpp. Nothing unless the call is of a function on nested values or bytes.
std::optional<Typed> call_nested(Context& context, const syntax::Expr& call,
                                 std::vector<Typed>& arguments);
bool is_nested_function(std::string_view name);
std::vector<std::string> nested_function_names();

}  // namespace flowjit::check
