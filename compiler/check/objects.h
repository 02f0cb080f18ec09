#pragma once

#include "compiler/check/planner.h"

// An input's object is a column for each of its fields, and one that holds it whole. So a query
// reads only the fields that it names, and a row that passes keeps the object as it came. For
// `{"a": {"b": 1, "c": 2}}`:
//
//   after            the fields are    CSV gets    JSON gets
//   `where a.b > 0`  a, a.b, a.c       a.b, a.c    a
//   `drop a.c`       a.b               a.b         a, made anew from a.b
//   `select a`       a, as any other   a           a
namespace flowjit::check {

// Of an input's fields. With `spreads`, a struct that has no fields beside it is given them.
void find_objects(Planner& planner, Relation& input, std::span<const syntax::Name> declared_names,
                  bool spreads);

// Takes out the wholes that no longer say what `field` will, and the fields that it replaces.
void make_way_for(Field& field, FieldList& fields);
// Each is false if there is no such field. The second is for one in a struct; with no `value` it
// drops it.
bool drop_field(Planner& planner, FieldList& fields, const syntax::Expr& path,
                std::vector<plan::Definition>& definitions);
bool change_member(Planner& planner, FieldList& fields, const syntax::Expr& path,
                   const Typed* value, std::vector<plan::Definition>& definitions);
// Leaves a side of a union only the wholes that the other can match.
void match_objects(FieldList& own, const FieldList& other);

// The struct of all the fields whose names start with this path, if there are any.
std::optional<Typed> object_named(Context& context, const FieldList& fields,
                                  const syntax::Expr& path);

// The columns of an output.
std::vector<Field> flat_fields(const Relation& relation);
std::vector<Field> nested_fields(Planner& planner, Relation& relation, Span span);

}  // namespace flowjit::check
