#include "compiler/check/relation.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "compiler/check/objects.h"
#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

// A search through this many counts as one term of the limit on a query's size.
constexpr size_t kFieldsPerTerm = 512;

std::vector<const Field*> matching(const std::vector<const Field*>& fields, const std::string& name,
                                   bool exactly) {
  const std::string wanted = exactly ? name : fold_case(name);
  auto matches = [&](const std::string& text) {
    return exactly ? text == wanted : fold_case(text) == wanted;
  };
  std::vector<const Field*> found;
  for (const Field* field : fields) {
    if (matches(field->name)) found.push_back(field);
  }
  if (!found.empty() && name.find('.') == std::string::npos) return found;
  for (const Field* field : fields) {
    if (!matches(field->name) && std::ranges::any_of(field->aliases, matches))
      found.push_back(field);
  }
  return found;
}

void note_spelling(const Field& field, const syntax::Expr& path) {
  if (!field.spelling || !field.spelling->empty()) return;
  const std::string& last = path.path.back().text;
  for (std::string written : {syntax::dotted(path.path), last, path.path[0].text + "_" + last}) {
    if (fold_case(written) == fold_case(field.name)) *field.spelling = std::move(written);
  }
}

std::string column_hint(const Relation& relation, const syntax::Expr& path,
                        const Program& program) {
  const std::string name = syntax::dotted(path.path);
  std::vector<std::string> names;
  for (const Field& field : relation.fields) {
    if (path.path.size() > 1 && field.name == path.path.back().text && field.aliases.empty()) {
      return fmt::format("write `{}`: only the right side of a join has a prefix", field.name);
    }
    names.push_back(field.name);
    names.insert(names.end(), field.aliases.begin(), field.aliases.end());
  }
  for (const auto& [param, value] : program.params) names.push_back(param);
  if (auto near = syntax::nearest(name, names)) {
    const std::string spelled = syntax::spell_name(*near);
    return fmt::format("did you mean {}?", spelled == *near ? fmt::format("`{}`", *near) : spelled);
  }
  if (name == "True" || name == "False" || name == "NULL" || name == "TRUE" || name == "FALSE") {
    return fmt::format("keywords are lower case: write `{}`", fold_case(name));
  }

  constexpr size_t kListed = 12;
  std::string list;
  for (size_t i = 0; i < std::min(relation.fields.size(), kListed); ++i) {
    list += (i == 0 ? "the columns here are " : ", ") + syntax::spell_name(relation.fields[i].name);
  }
  if (relation.fields.size() > kListed)
    list += fmt::format(" and {} more", relation.fields.size() - kListed);
  return list;
}

}  // namespace

void FieldList::push_back(Field field) {
  positions_.emplace(fold_case(field.name), size());
  for (const std::string& alias : field.aliases) positions_.emplace(fold_case(alias), size());
  fields_.push_back(std::move(field));
}

void FieldList::put(Field field) {
  make_way_for(field, *this);
  const Field* same = same_name(field.name);
  if (same == nullptr) return push_back(std::move(field));
  const auto position = static_cast<size_t>(same - fields_.data());
  if (field.name != same->name) positions_.emplace(fold_case(field.name), position);
  field.aliases = same->aliases;
  fields_[position] = std::move(field);
}

void FieldList::erase(const Field& field) {
  erase_if([&](const Field& each) { return &each == &field; });
}

void FieldList::erase_if(const std::function<bool(const Field&)>& test) {
  for (Field& each : std::exchange(*this, {})) {
    if (!test(each)) push_back(std::move(each));
  }
}

std::vector<const Field*> FieldList::similar(const std::string& name) const {
  std::set<const Field*> found;
  const auto [first, last] = positions_.equal_range(fold_case(name));
  for (auto entry = first; entry != last; ++entry) found.insert(&fields_[entry->second]);
  return {found.begin(), found.end()};
}

const Field* FieldList::named(const std::string& name) const {
  const std::vector<const Field*> found = similar(name);
  const auto exact = std::ranges::find(found, name, &Field::name);
  return exact != found.end() ? *exact : nullptr;
}

const Field* FieldList::same_name(const std::string& name) const {
  std::vector<const Field*> found = similar(name);
  for (const Field* field : found) {
    if (field->name == name || field->shown() == name) return field;
  }
  found = matching(found, name, false);
  return found.size() == 1 && found[0]->spelling && found[0]->spelling->empty() ? found[0]
                                                                                : nullptr;
}

void FieldList::list(std::vector<Symbol>& symbols, const std::string& prefix) const {
  for (const Field& field : fields_) {
    const auto add = [&](const std::string& name) {
      symbols.push_back({Symbol::Kind::Column, prefix + name, field.value.type(), field.origin});
    };
    add(field.name);
    std::ranges::for_each(field.aliases, add);
  }
}

std::vector<plan::ColumnId> Relation::key_ids() const {
  std::vector<plan::ColumnId> ids;
  ids.reserve(keys.size());
  for (const Field& key : keys) ids.push_back(key.id);
  return ids;
}

void Relation::merge_timing(const Relation& other) {
  is_table &= other.is_table;
  event_time |= other.event_time;
  lag_written |= other.lag_written;
  repeats |= other.repeats;
  firings.reset();
}

void Relation::add_opening(Opening opening) {
  const auto old = std::ranges::find(openings | std::views::drop(1), opening.side, &Opening::side);
  if (old != openings.end()) openings.erase(old);
  openings.push_back(std::move(opening));
}

const Field* find_field(Context& context, const FieldList& fields, const syntax::Expr& path) {
  const std::string name = syntax::dotted(path.path);
  const std::vector<const Field*> similar = fields.similar(name);
  context.spend(similar.size() / kFieldsPerTerm, path.span);
  auto found = matching(similar, name, true);
  if (found.empty()) found = matching(similar, name, false);
  if (found.empty()) return nullptr;
  if (found.size() > 1) {
    const bool nested = found[0]->name.find('.') != found[1]->name.find('.');
    context.error(
        Kind::AmbiguousColumn, path.span,
        nested ? fmt::format("`{}` is both a nested field and a column of a joined stream", name)
        : found[0]->name == found[1]->name
            ? fmt::format("two columns are named `{}`", name)
            : fmt::format("`{}` could be `{}` or `{}`", name, found[0]->name, found[1]->name),
        nested ? "give the stream another name, or `select` the field before the join"
        : found[0]->name == found[1]->name
            ? "rename one in the data"
            : "write it in the same letter case as the one you mean");
  }
  if (path.path.size() == 1 && context.program.params.contains(name)) {
    context.warn(
        Kind::HiddenParam, path.span,
        fmt::format("this reads the column `{}`, which hides the param `{}`", found[0]->name, name),
        "give the param another name");
  }
  note_spelling(*found[0], path);
  return found[0];
}

Typed read_field(Context& context, const Field& field, Span span) {
  if (!field.unsupported.empty()) {
    return context.error(
        Kind::UnsupportedColumn, span,
        fmt::format("the column `{}` cannot be read: {}", field.name, field.unsupported),
        "leave it out, with a `select` of the others");
  }
  if (!field.value.known() || field.value.is_constant()) return field.value;
  return leaf(plan::ExprKind::Column, field.value.type(), span, field.id);
}

std::optional<Typed> RowScope::find(const syntax::Expr& path) {
  const Field* field = find_field(context, relation.fields, path);
  if (field == nullptr && fallback != nullptr) {
    field = find_field(context, *fallback, path);
    // The row may yet have a column of that name.
    if (field != nullptr && !relation.openings.empty()) return Typed{};
  }
  return field ? std::optional(read_field(context, *field, path.span)) : std::nullopt;
}

std::optional<Typed> RowScope::find_whole(const syntax::Expr& path) {
  const Field* field = find_field(context, relation.fields, path);
  if (field == nullptr && fallback != nullptr) field = find_field(context, *fallback, path);
  if (field == nullptr) return std::nullopt;
  // An input's object has shown its fields, and so another name is a slip.
  const bool has_parts = field->is_whole ? field->value.is(TypeKind::Map)
                                         : !field->value.known() || field->value.type().has_parts();
  return has_parts ? find(path) : std::nullopt;
}

bool RowScope::may_find_tick() const {
  return std::ranges::any_of(relation.openings, [this](const Opening& opening) {
    return opening.discovered == nullptr || context.discovers_tick;
  });
}

Typed RowScope::missing(const syntax::Expr& path) {
  if (std::optional<Typed> object = object_named(context, relation.fields, path)) return *object;
  std::string name = syntax::dotted(path.path);
  if (relation.openings.empty()) {
    context.spend(relation.fields.size() / kFieldsPerTerm, path.span);
    return context.error(Kind::UnknownColumn, path.span,
                         fmt::format("there is no column `{}`", name),
                         column_hint(relation, path, context.program));
  }
  const Opening* source = &relation.openings.front();
  for (const Opening& opening : relation.openings) {
    if (path.path.size() > 1 && opening.side == path.path[0].text) source = &opening;
  }
  if (name.starts_with(source->side + ".")) name.erase(0, source->side.size() + 1);
  if (source->discovered != nullptr) source->discovered->push_back(std::move(name));
  return {};
}

void RowScope::list(std::vector<Symbol>& symbols) const {
  relation.fields.list(symbols);
  if (fallback != nullptr) fallback->list(symbols);
}

Typed RowScope::positional(const syntax::Expr& call) {
  const std::string& name = call.path[0].text;
  if (name == "row_time") return leaf(plan::ExprKind::RowTime, kTime, call.span);
  if (name == "flushed") return leaf(plan::ExprKind::Flushed, kBool, call.span);
  return Scope::positional(call);
}

}  // namespace flowjit::check
