#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "compiler/check/asof.h"
#include "compiler/check/nested.h"
#include "compiler/check/objects.h"
#include "compiler/check/planner.h"
#include "compiler/syntax/text.h"

// The stages that read two streams.
namespace flowjit::check {
namespace {

using plan::ColumnId;
using plan::JoinKind;
using syntax::fold_case;

void split_conjunction(const syntax::Expr& expr, std::vector<const syntax::Expr*>& parts) {
  if (expr.kind != syntax::ExprKind::And) return parts.push_back(&expr);
  for (const syntax::Expr& part : expr.arguments) split_conjunction(part, parts);
}

void merge_timing(Relation& into, const Relation& other) {
  into.is_table &= other.is_table;
  into.event_time |= other.event_time;
  into.lag_written |= other.lag_written;
  into.repeats |= other.repeats;
  into.firings.reset();
}

class JoinPlanner {
 public:
  JoinPlanner(Planner& planner, const syntax::Stage& stage, const Relation& left)
      : planner_(planner),
        context_(planner.context),
        stage_(stage),
        left_(left),
        right_(planner.stream(stage.name)),
        joined_(left) {}

  Relation build() {
    join_.keep_unmatched = stage_.variant.text == "left";
    join_.left_late = planner_.late_policy(stage_, left_);
    join_.right_late = planner_.late_policy(stage_, right_);
    choose_kind();
    add_right_columns();
    read_condition();
    planner_.compute(left_, stage_.span, std::move(left_keys_));
    planner_.compute(right_, stage_.span, std::move(right_keys_));

    const JoinKind kind = join_.kind;
    joined_.edge = left_.edge;
    planner_.add_stage(joined_, stage_.span, std::move(join_), right_.edge);
    const bool timed = kind == JoinKind::Within || kind == JoinKind::Asof;
    planner_.name_late_rows(stage_, left_, timed ? std::optional(plan::Port::Late) : std::nullopt);
    planner_.name_late_rows(stage_, right_,
                            timed ? std::optional(plan::Port::LateRight) : std::nullopt, "_right");
    if (kind != JoinKind::Table) merge_timing(joined_, right_);
    if (kind != JoinKind::Table && kind != JoinKind::Asof) joined_.time_columns.clear();
    if (joined_.firings) joined_.firings->many_rows = true;
    return std::move(joined_);
  }

 private:
  enum Sides : uint8_t { kNeither = 0, kLeft = 1, kRight = 2 };

  void choose_kind() {
    const syntax::Option* within = stage_.option("within");
    const syntax::Option* bound = within ? within : stage_.option("asof");
    if (bound == nullptr) {
      // Tables come before streams, but in no order among themselves.
      join_.kind = right_.is_table && !left_.is_table ? JoinKind::Table : JoinKind::Unbounded;
      if (!right_.is_table) {
        planner_.warn_of_growth(
            stage_, right_, "this join keeps both sides for good",
            fmt::format("add `within LO .. HI` or `asof`, or declare `table {}`",
                        stage_.name.text));
      }
      return;
    }
    join_.kind = within ? JoinKind::Within : JoinKind::Asof;
    if (right_.is_table && !right_.event_time) {
      context_.error(Kind::Join, bound->word.span,
                     fmt::format("the table `{}` has no time", stage_.name.text),
                     "a join with a table is a lookup: leave this out");
    } else {
      planner_.warn_of_arrival_time(stage_, left_.event_time ? right_ : left_);
    }
    if (within == nullptr) {
      join_.asof.keeps_late_right_rows = right_.lag_written;
      if (!bound->values.empty())
        join_.asof.tolerance = constant_duration(context_, bound->values[0], "`within`", 0);
      return;
    }
    join_.low = constant_duration(context_, within->values[0], "a join's bound");
    join_.high = constant_duration(context_, within->values[1], "a join's bound");
    if (join_.low > join_.high) {
      context_.error(Kind::Join, within->values[0].span,
                     "this range is empty: the lower bound comes first",
                     "it holds the right row's time minus the left row's, as in `-5m .. 1h`");
    }
  }

  void add_right_columns() {
    const std::string& side = stage_.name.text;
    std::set<std::string> taken;
    std::set<std::string> objects;
    for (Field& field : joined_.fields) {
      taken.insert(fold_case(field.name));
      if (!field.object.empty()) objects.insert(fold_case(field.object));
      std::erase_if(field.aliases,
                    [&](const std::string& alias) { return alias.starts_with(side + "."); });
    }
    std::set<std::string> used = taken;
    for (const Field& field : right_.fields) used.insert(fold_case(field.name));

    first_right_column_ = static_cast<ColumnId>(planner_.plan.columns.size());
    before_renaming_ = joined_;
    for (const Field& old : right_.fields) {
      std::string name = old.shown();
      if (taken.contains(fold_case(name)) || !left_.openings.empty() ||
          (old.is_whole && objects.contains(fold_case(name)))) {
        name = fmt::format("{}_{}", side, old.shown());
        for (int n = 2; !used.insert(fold_case(name)).second; ++n)
          name = fmt::format("{}_{}_{}", side, old.shown(), n);
      }
      Field field = planner_.new_field(name, old.value);
      field.aliases = {side + "." + old.shown()};
      field.unsupported = old.unsupported;
      field.is_whole = old.is_whole;
      const bool is_taken =
          taken.contains(fold_case(old.object)) || objects.contains(fold_case(old.object));
      if (!old.object.empty()) field.object = is_taken ? side + "_" + old.object : old.object;
      if (old.spelling) field.spelling = std::make_shared<std::string>();
      join_.right_columns.push_back({old.id, field.id});
      joined_.fields.push_back(field);
      field.id = old.id;
      before_renaming_.fields.push_back(std::move(field));
    }
    for (const Opening& opening : right_.openings) joined_.add_opening({side, opening.discovered});
    before_renaming_.openings = joined_.openings;
  }

  int sides_of(const plan::Expr& expr) const {
    if (expr.kind == plan::ExprKind::Column)
      return expr.index >= first_right_column_ ? kRight : kLeft;
    int sides = expr.kind == plan::ExprKind::RowTime || expr.kind == plan::ExprKind::Flushed
                    ? kLeft | kRight
                    : kNeither;
    for (const auto& argument : expr.arguments) sides |= sides_of(*argument);
    return sides;
  }

  // An int or a decimal that no float equals becomes a null key, which matches nothing.
  Typed exact_key(const Typed& written, const Typed& key) const {
    if (written.is(TypeKind::Float) || !key.is(TypeKind::Float)) return key;
    const std::array choice{binary(context_, "==", key.span, written, key), key,
                            literal(Value(kFloat), key.span)};
    return special_form(context_, plan::ExprKind::If, kFloat, key.span, choice);
  }

  // Takes `a == b` as a key if each reads just one side, and not the same one.
  bool take_key(const syntax::Expr& equality, RowScope& scope) {
    if (equality.kind != syntax::ExprKind::Binary || equality.text != "==") return false;
    std::array operands{check(equality.arguments[0], scope), check(equality.arguments[1], scope)};
    for (const Typed& operand : operands)
      may_have_key_ |= !operand.known() || operand.is(TypeKind::Null);
    if (!operands[0].known() || !operands[1].known()) return false;
    const int first = sides_of(*operands[0].expr);
    if (first * sides_of(*operands[1].expr) != kLeft * kRight) return false;

    const size_t right = first == kRight ? 0 : 1;
    RowScope unrenamed(context_, before_renaming_);
    operands.at(right) = check(equality.arguments[right], unrenamed);
    may_have_key_ = true;
    for (size_t i = 0; i < 2; ++i) {
      // As floats, long ids would run together.
      if (operands.at(i).is(TypeKind::Json) && operands.at(1 - i).is(TypeKind::Int))
        operands.at(i) = convert(context_, operands.at(i), kInt);
    }
    const std::array written = operands;
    if (!unify(context_, operands, "`==`", equality.span)) return true;
    for (size_t i = 0; i < 2; ++i)
      operands.at(i) = as_key(context_, exact_key(written.at(i), operands.at(i)));
    // Saved state knows a key by its name, which must not change when a type widens.
    const auto key = [&](size_t side, std::vector<plan::Definition>& definitions) {
      const plan::Expr& given = *written.at(side).expr;
      const bool is_column = given.kind == plan::ExprKind::Column;
      const std::string name = is_column ? planner_.plan.columns[given.index].name : "key";
      return planner_.as_column(name, operands.at(side), definitions).id;
    };
    join_.left_keys.push_back(key(1 - right, left_keys_));
    join_.right_keys.push_back(key(right, right_keys_));
    return true;
  }

  plan::ExprPtr conjunction(std::span<const Typed> parts) const {
    if (parts.size() <= 1) return parts.empty() ? nullptr : parts[0].expr;
    return special_form(context_, plan::ExprKind::And, kBool, stage_.value->span, parts).expr;
  }

  static std::map<ColumnId, int64_t> times_of(const Relation& side) {
    std::map<ColumnId, int64_t> times;
    for (const ColumnId id : side.time_columns) times[id] = 0;
    if (side.firings) times[side.firings->window.end] = 1;
    return times;
  }

  void plan_search(std::span<const Typed> conditions) {
    JoinedTimes times{
        times_of(left_), first_right_column_,
        right_.edge.port == plan::Port::Main && planner_.properties(right_).order.time_stage};
    const auto right_times = times_of(right_);
    for (const auto [from, to] : join_.right_columns) {
      if (right_times.contains(from)) times.columns[to] = right_times.at(from);
    }
    AsofAnalysis analysis(std::move(times));
    plan::AsofSearch& search = join_.asof;
    for (const Typed& condition : conditions) {
      if (!condition.known() || analysis.add(condition.expr)) continue;
      search.tries_earlier_rows = true;
      if (search.tolerance) continue;
      context_.error(Kind::Join, condition.span,
                     "to find the latest row that meets this, `asof` would have to keep every "
                     "right row for good",
                     "say how far back to look, as in `asof within 1h`; or, to test only the "
                     "latest row, move this to a `where` after the join");
    }
    std::vector<Typed> right_only;
    for (const plan::ExprPtr& each : analysis.right_conditions)
      right_only.push_back({each, each->span});
    search.right_condition = conjunction(right_only);
    search.least_distance = analysis.least_distance;
    search.least_units = analysis.least_units;
  }

  void read_condition() {
    std::vector<const syntax::Expr*> parts;
    split_conjunction(*stage_.value, parts);
    RowScope scope(context_, joined_);
    std::vector<Typed> rest;
    for (const syntax::Expr* part : parts) {
      if (!take_key(*part, scope))
        rest.push_back(coerce(context_, check(*part, scope), kBool, "a condition"));
    }
    if (join_.kind == JoinKind::Asof) plan_search(rest);
    join_.condition = conjunction(rest);
    if (join_.left_keys.size() > plan::kMaxKeys) {
      context_.give_up(stage_.span,
                       fmt::format("a join can have at most {} equalities", plan::kMaxKeys));
    }
    if (join_.left_keys.empty() &&
        (!may_have_key_ || (context_.wants_plan && !has_errors(context_.diagnostics)))) {
      context_.error(
          Kind::Join, stage_.value->span, "`on` needs an equality between the two sides",
          fmt::format("write `column == {}.column`, joined to any other conditions by `and`",
                      stage_.name.text));
    }
  }

  Planner& planner_;
  Context& context_;
  const syntax::Stage& stage_;
  Relation left_;
  Relation right_;
  Relation joined_;
  Relation before_renaming_;  // The joined names, with the right side's own ids.
  plan::Join join_;
  ColumnId first_right_column_ = 0;
  std::vector<plan::Definition> left_keys_;
  std::vector<plan::Definition> right_keys_;
  bool may_have_key_ = false;
};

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
    merge_timing(result_, sides_[1]);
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

void plan_join(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  relation = JoinPlanner(planner, stage, relation).build();
}

void plan_union(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  relation = UnionPlanner(planner, stage, relation).build();
}

}  // namespace flowjit::check
