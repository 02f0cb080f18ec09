#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/unicode.h"
#include "compiler/check/nested.h"
#include "compiler/check/objects.h"
#include "compiler/check/planner.h"
#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

using plan::ColumnId;

// Pairs each column with the other side's of that name, or with none.
std::vector<std::array<const Field*, 2>> match_by_name(const Relation& left,
                                                       const Relation& right) {
  std::vector<std::array<const Field*, 2>> pairs;
  for (const Field& field : left.fields) pairs.push_back({&field, nullptr});
  std::vector<const Field*> unmatched;
  for (const Field& field : right.fields) unmatched.push_back(&field);
  for (bool folds : {false, true}) {
    std::multimap<std::string, size_t> free;
    for (size_t i = 0; i < pairs.size(); ++i) {
      if (pairs[i][1] == nullptr)
        free.emplace(folds ? fold_case(pairs[i][0]->name) : pairs[i][0]->name, i);
    }
    std::erase_if(unmatched, [&](const Field* field) {
      const std::string name = folds ? fold_case(field->name) : field->name;
      if (free.count(name) != 1) return false;
      pairs[free.extract(name).mapped()][1] = field;
      return true;
    });
  }
  for (const Field* field : unmatched) pairs.push_back({nullptr, field});
  return pairs;
}

class UnionPlanner {
 public:
  UnionPlanner(Planner& planner, const syntax::Stage& stage, const Relation& left)
      : planner_(planner), stage_(stage), sides_{left, planner.stream(stage.name)}, result_(left) {}

  Relation build() {
    match_objects(sides_[0].fields, sides_[1].fields);
    match_objects(sides_[1].fields, result_.fields);
    result_.fields = {};
    result_.time_columns.clear();
    for (const auto& pair : match_by_name(sides_[0], sides_[1])) add_column(pair);
    for (size_t i = 0; i < 2; ++i)
      planner_.compute(sides_.at(i), stage_.span, std::move(conversions_.at(i)));
    carry_keys();
    result_.merge_timing(sides_[1]);
    for (const Opening& opening : sides_[1].openings) result_.add_opening(opening);
    if (sides_[0].event_time != sides_[1].event_time) {
      planner_.warn_of_arrival_time(stage_, sides_[0].event_time ? sides_[1] : sides_[0]);
    }
    result_.edge = sides_[0].edge;
    planner_.add_stage(result_, stage_.span, std::move(union_), sides_[1].edge);
    return std::move(result_);
  }

 private:
  // A column that a side lacks is null there.
  Typed value_of(const Field* field, const Relation& side) {
    if (field == nullptr) return side.openings.empty() ? literal(Value(), stage_.span) : Typed{};
    return field->unsupported.empty() ? read_field(planner_.context, *field, stage_.span) : Typed{};
  }

  void add_column(const std::array<const Field*, 2>& pair) {
    const Field& named = *(pair[0] ? pair[0] : pair[1]);
    std::array values{value_of(pair[0], sides_[0]), value_of(pair[1], sides_[1])};
    const bool known = values[0].known() && values[1].known();
    const auto mixes = [](const Typed& value) {
      return value.is_number() ? TypeKind::Float : value.type().kind;
    };
    const bool clash = known && !values[0].is(TypeKind::Null) && !values[1].is(TypeKind::Null) &&
                       mixes(values[0]) != mixes(values[1]) &&
                       !common_type(values[0].type(), values[1].type());
    if (clash) {
      planner_.context.error(
          Kind::Union, stage_.span,
          fmt::format("`{}` is {} here but {} in `{}`", named.name, a_type(values[0].type()),
                      a_type(values[1].type()), stage_.name.text),
          "convert one of them with `let`, or leave it out with `select`");
    }
    if (known && std::ranges::count(values, kJson, &Typed::type) > 0 &&
        std::ranges::count(values, kString, &Typed::type) == 0) {
      for (Typed& value : values) value = convert(planner_.context, value, kJson);
    }
    const bool unified = !clash && unify(planner_.context, values, "`union`", stage_.span);
    Field field = planner_.new_field(
        named.name,
        unified ? values[0] : Typed{.blank = values[0].blank ? values[0].blank : values[1].blank});
    field.aliases = named.aliases;
    field.spelling = named.spelling;
    field.object = pair[1] != nullptr && named.object.empty() ? pair[1]->object : named.object;
    field.is_whole = named.is_whole;
    bool holds_time = true;
    for (size_t i = 0; i < 2; ++i) {
      const Field* own = pair.at(i);
      if (own != nullptr && !own->unsupported.empty()) field.unsupported = own->unsupported;
      holds_time &= own != nullptr && sides_.at(i).time_columns.contains(own->id);
      if (!unified) continue;
      const ColumnId from = planner_.as_column(named.name, values.at(i), conversions_.at(i)).id;
      (i == 0 ? union_.left : union_.right).push_back({from, field.id});
    }
    if (holds_time) result_.time_columns.insert(field.id);
    if (pair[0] != nullptr) renamed_.emplace(pair[0]->id, result_.fields.size());
    result_.fields.push_back(std::move(field));
  }

  void carry_keys() {
    for (Field& key : result_.keys) {
      if (auto found = renamed_.find(key.id); found != renamed_.end()) {
        key.id = result_.fields[found->second].id;
        key.value = result_.fields[found->second].value;
      } else if (key.value.known() && key.value.blank == nullptr) {
        planner_.context.error(Kind::Union, stage_.span,
                               fmt::format("the key `{}` is no longer a column here", key.name),
                               "put `key by` after the `union`");
      }
    }
    std::vector<ColumnId> visible;
    for (ColumnId key : result_.last_keys) {
      if (auto found = renamed_.find(key); found != renamed_.end())
        visible.push_back(result_.fields[found->second].id);
    }
    result_.last_keys = std::move(visible);
  }

  Planner& planner_;
  const syntax::Stage& stage_;
  std::array<Relation, 2> sides_;
  Relation result_;
  plan::Union union_;
  std::array<std::vector<plan::Definition>, 2> conversions_;
  std::map<ColumnId, size_t> renamed_;  // From a left column to its place in the result.
};

}  // namespace

void plan_union(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  relation = UnionPlanner(planner, stage, relation).build();
}

}  // namespace flowjit::check
