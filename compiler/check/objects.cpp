#include "compiler/check/objects.h"

#include <map>

#include "compiler/check/build.h"
#include "compiler/check/nested.h"

namespace flowjit::check {
namespace {

bool lies_in(const std::string& name, const std::string& whole) {
  return name.size() > whole.size() && name[whole.size()] == '.' && name.starts_with(whole);
}

bool has_fields_in(const std::set<std::string>& names, const std::string& whole) {
  const auto next = names.lower_bound(whole + '.');
  return next != names.end() && lies_in(*next, whole);
}

std::set<std::string> names_of(const FieldList& fields) {
  std::set<std::string> names;
  for (const Field& field : fields) names.insert(field.name);
  return names;
}

void spread(Planner& planner, Field whole, FieldList& fields,
            std::vector<plan::Definition>& definitions) {
  whole.is_whole = whole.value.is(TypeKind::Struct) && !whole.value.type().members().empty();
  fields.push_back(whole);
  for (size_t index = 0; whole.is_whole && index < whole.value.type().members().size(); ++index) {
    Field member = planner.define(whole.name + '.' + whole.value.type().members()[index].name,
                                  member_at(planner.context, whole.value, index, {}), definitions);
    member.object = whole.object;
    spread(planner, std::move(member), fields, definitions);
  }
}

// Fields, each with what is left of its name.
using ObjectParts = std::vector<std::pair<std::string, const Field*>>;

// By the first name of each, in order.
std::vector<std::pair<std::string, ObjectParts>> grouped(const ObjectParts& parts) {
  std::vector<std::pair<std::string, ObjectParts>> groups;
  std::map<std::string, size_t> places;
  for (const auto& [name, field] : parts) {
    const size_t dot = std::min(name.find('.'), name.size());
    const auto [place, is_new] = places.try_emplace(name.substr(0, dot), groups.size());
    if (is_new) groups.push_back({place->first, {}});
    groups[place->second].second.emplace_back(name.substr(std::min(dot + 1, name.size())), field);
  }
  return groups;
}

Typed assembled(Context& context, const ObjectParts& parts, Span span, size_t depth = 0) {
  NamedValues found;
  const auto add = [&](const std::string& name, const Typed& value) {
    found.members.push_back({name, value.type()});
    found.values.push_back(value);
  };
  for (const auto& [name, group] : grouped(parts)) {
    const auto own = std::ranges::find(group, "", &ObjectParts::value_type::first);
    if (own != group.end() && own->second->is_whole) {
      add(name, read_field(context, *own->second, span));
    } else if (own == group.end() && depth + 1 < kMaxNesting) {
      add(name, assembled(context, group, span, depth + 1));
    } else {
      for (const auto& [rest, field] : group)
        add(rest.empty() ? name : name + '.' + rest, read_field(context, *field, span));
    }
  }
  return make_struct(context, span, found, Function::MakeObject);
}

ObjectParts parts_named(const FieldList& fields, const std::string& whole) {
  ObjectParts parts;
  const std::string folded = fold_case(whole);
  const auto dots = std::ranges::count(whole, '.');
  for (const Field& field : fields) {
    if (!lies_in(fold_case(field.name), folded)) continue;
    size_t start = 0;
    for (auto left = dots; left >= 0; --left) start = field.name.find('.', start) + 1;
    parts.emplace_back(field.name.substr(start), &field);
  }
  return parts;
}

// With no `value`, the member is left out.
Typed with_member(Context& context, const Typed& whole, std::span<const syntax::Name> path,
                  const Typed* value) {
  Typed old = member_of(context, whole, path[0]);
  if (!old.known()) return old;
  if (!whole.is(TypeKind::Struct)) {
    return context.wrong_type(whole, "what this changes a field of", "a struct",
                              "declare its column's type with `input`");
  }
  NamedValues rest;
  for (size_t index = 0; index < whole.type().members().size(); ++index) {
    const std::string& name = whole.type().members()[index].name;
    const bool is_named = whole.type().find_member(path[0].text)
                              ? name == path[0].text
                              : fold_case(name) == fold_case(path[0].text);
    if (is_named && path.size() == 1 && value == nullptr) continue;
    rest.values.push_back(!is_named          ? member_at(context, whole, index, whole.span)
                          : path.size() == 1 ? *value
                                             : with_member(context, old, path.subspan(1), value));
    rest.members.push_back({name, rest.values.back().type()});
  }
  const Typed kept = make_struct(context, whole.span, rest);
  const std::array choice{
      special_form(context, plan::ExprKind::IsNull, kBool, whole.span, {&whole, 1}),
      literal(Value(kept.type()), whole.span), kept};
  return special_form(context, plan::ExprKind::If, kept.type(), whole.span, choice);
}

// Those that hold the field of this name, which is about to change.
void erase_wholes_around(FieldList& fields, const std::string& name) {
  fields.erase_if([&](const Field& each) { return each.is_whole && lies_in(name, each.name); });
}

}  // namespace

void find_objects(Planner& planner, Relation& input, std::span<const syntax::Name> declared_names,
                  bool spreads) {
  const std::set<std::string> names = names_of(input.fields);
  std::set<std::string> wholes;
  std::set<std::string> unspread;
  for (size_t index = 0; index < input.fields.size(); ++index) {
    const Field& field = input.fields[index];
    const Type type = field.value.type();
    if (!type.has_parts() || type.kind == TypeKind::List || !declared_names[index].text.empty())
      continue;
    const bool is_struct = type.kind == TypeKind::Struct && !type.members().empty();
    const std::string first = is_struct ? field.name + '.' + type.members()[0].name : "";
    if (is_struct ? names.contains(first) || has_fields_in(names, first)
                  : has_fields_in(names, field.name)) {
      wholes.insert(field.name);
    } else if (spreads && is_struct && field.unsupported.empty()) {
      unspread.insert(field.name);
    }
  }
  if (wholes.empty() && unspread.empty()) return;

  std::vector<plan::Definition> definitions;
  for (Field& field : std::exchange(input.fields, {})) {
    field.is_whole = wholes.contains(field.name);
    for (size_t dot = 0; field.object.empty() && dot != std::string::npos;) {
      dot = field.name.find('.', dot + 1);
      if (wholes.contains(field.name.substr(0, dot))) field.object = field.name.substr(0, dot);
    }
    if (!unspread.contains(field.name)) {
      input.fields.push_back(std::move(field));
      continue;
    }
    if (field.object.empty()) field.object = field.name;
    spread(planner, std::move(field), input.fields, definitions);
  }
  planner.compute(input, {}, std::move(definitions));
}

void make_way_for(Field& field, FieldList& fields) {
  const Field* same = fields.same_name(field.name);
  if (same == nullptr || same->object.empty()) return;
  const Field old = *same;
  if (old.name != old.object) field.object = old.object;
  erase_wholes_around(fields, old.name);
  if (!old.is_whole) return;
  const bool replaces_fields = field.value.type().has_parts();
  fields.erase_if([&](const Field& each) {
    return replaces_fields ? lies_in(each.name, old.name) : each.id == old.id;
  });
}

bool drop_field(Planner& planner, FieldList& fields, const syntax::Expr& path,
                std::vector<plan::Definition>& definitions) {
  Context& context = planner.context;
  const Field* named = find_field(context, fields, path);
  std::set<const Field*> dropped{named};
  if (named == nullptr || named->is_whole) {
    for (const auto& [rest, field] :
         parts_named(fields, named ? named->name : syntax::dotted(path.path)))
      dropped.insert(field);
  }
  dropped.erase(nullptr);
  if (!dropped.empty()) {
    const std::string name = (*dropped.begin())->name;
    fields.erase_if([&](const Field& each) { return dropped.contains(&each); });
    erase_wholes_around(fields, name);
    return true;
  }
  return change_member(planner, fields, path, nullptr, definitions);
}

bool change_member(Planner& planner, FieldList& fields, const syntax::Expr& path,
                   const Typed* value, std::vector<plan::Definition>& definitions) {
  Context& context = planner.context;
  for (syntax::Expr start = path; start.path.size() > 1;) {
    start.path.pop_back();
    const Field* whole = find_field(context, fields, start);
    if (whole == nullptr || whole->is_whole) continue;
    const Typed changed = with_member(context, read_field(context, *whole, path.span),
                                      std::span(path.path).subspan(start.path.size()), value);
    fields.put(planner.define(whole->shown(), changed, definitions));
    return true;
  }
  return false;
}

void match_objects(FieldList& own, const FieldList& other) {
  const std::set<std::string> names = names_of(other);
  std::set<std::string> unmatched;
  std::set<std::string> plain;
  for (const Field& field : own) {
    if (!field.is_whole) continue;
    const Field* partner = other.named(field.name);
    if (partner != nullptr && !partner->is_whole && partner->value.type().has_parts()) {
      plain.insert(field.name);
    } else if (partner == nullptr ? has_fields_in(names, field.name)
                                  : !partner->is_whole ||
                                        !common_type(field.value.type(), partner->value.type())) {
      unmatched.insert(field.name);
    }
  }
  own.erase_if([&](const Field& field) {
    return unmatched.contains(field.name) ||
           std::ranges::any_of(plain,
                               [&](const std::string& name) { return lies_in(field.name, name); });
  });
  for (Field& field : own) field.is_whole &= !plain.contains(field.name);
}

std::optional<Typed> object_named(Context& context, const FieldList& fields,
                                  const syntax::Expr& path) {
  const ObjectParts parts = parts_named(fields, syntax::dotted(path.path));
  return parts.empty() ? std::nullopt : std::optional(assembled(context, parts, path.span));
}

std::vector<Field> flat_fields(const Relation& relation) {
  std::vector<Field> fields;
  std::ranges::copy_if(relation.fields, std::back_inserter(fields), std::not_fn(&Field::is_whole));
  return fields;
}

std::vector<Field> nested_fields(Planner& planner, Relation& relation, Span span) {
  std::map<std::string, ObjectParts> objects;
  for (const Field& field : relation.fields) {
    if (lies_in(field.name, field.object))
      objects[field.object].emplace_back(field.name.substr(field.object.size() + 1), &field);
  }
  std::vector<Field> fields;
  std::vector<plan::Definition> definitions;
  std::set<std::string> given;
  for (const Field& field : relation.fields) {
    const Field* whole = field.object.empty() ? nullptr : relation.fields.named(field.object);
    const bool is_nested = whole != nullptr
                               ? whole->is_whole
                               : !field.object.empty() && lies_in(field.name, field.object);
    if (!is_nested) {
      if (!field.is_whole) fields.push_back(field);
    } else if (given.insert(field.object).second) {
      fields.push_back(whole != nullptr
                           ? *whole
                           : planner.define(field.object,
                                            assembled(planner.context, objects[field.object], span),
                                            definitions));
    }
  }
  planner.compute(relation, span, std::move(definitions));
  return fields;
}

}  // namespace flowjit::check
