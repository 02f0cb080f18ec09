#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/unicode.h"
#include "compiler/check/asof.h"
#include "compiler/check/nested.h"
#include "compiler/check/planner.h"
#include "compiler/check/window_join.h"
#include "compiler/plan/print.h"
#include "compiler/plan/traverse.h"
#include "compiler/syntax/text.h"

// The stages that read two streams.
namespace flowjit::check {
namespace {

using plan::ColumnId;
using plan::JoinKind;

void split_conjunction(const syntax::Expr& expr, std::vector<const syntax::Expr*>& parts) {
  if (expr.kind != syntax::ExprKind::And) return parts.push_back(&expr);
  for (const syntax::Expr& part : expr.arguments) split_conjunction(part, parts);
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
    const bool timed = join_.has_late_rows();
    const bool keeps_time = kind == JoinKind::Table || join_.answers_left_rows();
    if (kind == JoinKind::Window) {
      joined_ = left_;
      add_window_aggregates(planner_, stage_, joined_, right_, join_);
    }
    joined_.edge = left_.edge;
    planner_.add_stage(joined_, stage_.span, std::move(join_), right_.edge);
    planner_.name_late_rows(stage_, left_, timed ? std::optional(plan::Port::Late) : std::nullopt);
    planner_.name_late_rows(stage_, right_,
                            timed ? std::optional(plan::Port::LateRight) : std::nullopt, "_right");
    if (kind != JoinKind::Table) joined_.merge_timing(right_);
    if (!keeps_time) joined_.time_columns.clear();
    if (joined_.firings) joined_.firings->many_rows = true;
    return std::move(joined_);
  }

 private:
  enum Sides : uint8_t { kNeither = 0, kLeft = 1, kRight = 2 };

  void choose_kind() {
    const syntax::Option* within = stage_.option("within");
    const syntax::Option* asof = stage_.option("asof");
    const syntax::Option* bound = asof ? asof : within;
    if (!stage_.items.empty() && (asof != nullptr || within == nullptr)) {
      context_.error(Kind::Join, stage_.items[0].span, "a join's aggregates need a range of times",
                     "write `within LO .. HI` before `with`, as in `within -7d .. 0s`");
    }
    if (bound == nullptr) {
      // Tables come before streams, but in no order among themselves.
      join_.kind = right_.is_table && !left_.is_table ? JoinKind::Table : JoinKind::Unbounded;
      if (!right_.is_table && stage_.items.empty()) {
        planner_.warn_of_growth(
            stage_, right_, "this join keeps both sides for good",
            fmt::format("add `within LO .. HI` or `asof`, or declare `table {}`",
                        stage_.name.text));
      }
      return;
    }
    join_.kind = asof ? JoinKind::Asof : stage_.items.empty() ? JoinKind::Within : JoinKind::Window;
    if (join_.kind == JoinKind::Window) join_.keep_unmatched = false;  // It gives them all anyway.
    if (right_.is_table && !right_.event_time) {
      context_.error(Kind::Join, bound->word.span,
                     fmt::format("the table `{}` has no time", stage_.name.text),
                     "a join with a table is a lookup: leave this out");
    } else {
      planner_.warn_of_arrival_time(stage_, left_.event_time ? right_ : left_);
    }
    if (asof != nullptr) return read_asof(asof->name.text, within);
    join_.low = constant_duration(context_, within->values[0], "a join's bound");
    join_.high = constant_duration(context_, within->values[1], "a join's bound");
    if (join_.low > join_.high) {
      context_.error(Kind::Join, within->values[0].span,
                     "this range is empty: the lower bound comes first",
                     "it holds the right row's time minus the left row's, as in `-5m .. 1h`");
    }
    read_closed(stage_, join_.closed_left, join_.closed_right);
    if (join_.low <= join_.high && join_.offsets().first > join_.offsets().last) {
      context_.error(Kind::Join, stage_.option("closed")->word.span,
                     "this range is empty without that end", "leave out `closed`");
    }
  }

  void read_asof(const std::string& direction, const syntax::Option* within) {
    plan::AsofSearch& search = join_.asof;
    search.looks_back = direction != "forward";
    search.looks_forward = direction == "forward" || direction == "nearest";
    search.is_strict = stage_.option("strict") != nullptr;
    search.keeps_late_right_rows = right_.lag_written && !search.looks_forward;
    if (within != nullptr) {
      search.tolerance = constant_duration(context_, within->values[0], "`within`", 0);
    } else if (search.looks_forward && stage_.value && !search.looks_back) {
      planner_.warn_of_growth(
          stage_, right_,
          "a left row whose key gets no further right row keeps all later rows waiting for good",
          "on a stream that never ends, add `within D`");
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
    plan::AsofSearch& search = join_.asof;
    times.has_one_unit &= !search.looks_forward;
    AsofAnalysis back(times, 1);
    AsofAnalysis ahead(times, -1);
    for (const Typed& condition : conditions) {
      if (!condition.known()) continue;
      const bool tries_earlier = !back.add(condition.expr) && search.looks_back;
      const bool tries_later = !ahead.add(condition.expr) && search.looks_forward;
      search.tries_earlier_rows |= tries_earlier;
      search.tries_later_rows |= tries_later;
      if (search.tolerance || !(tries_earlier || (tries_later && ahead.reads_more_than_times)))
        continue;
      const char* const which = !search.looks_forward ? "latest"
                                : search.looks_back   ? "nearest"
                                                      : "first";
      context_.error(Kind::Join, condition.span,
                     fmt::format("to find the {} row that meets this, `asof` would have to keep "
                                 "every right row for good",
                                 which),
                     fmt::format("say how far {}to look, as in `{} within 1h`; or, to test only "
                                 "the {} row, move this to a `where` after the join",
                                 search.looks_forward ? "" : "back ",
                                 "asof" + plan::print_search(search), which));
    }
    std::vector<Typed> right_only;
    for (const plan::ExprPtr& each : back.right_conditions)
      right_only.push_back({each, each->span});
    search.right_condition = conjunction(right_only);
    search.least_distance =
        std::max<int64_t>(search.looks_back ? back.least_distance : 0, search.is_strict);
    search.least_distance_ahead =
        std::max<int64_t>(search.looks_forward ? ahead.least_distance : 0, search.is_strict);
    search.least_units = back.least_units;
  }

  void require_right_only(std::span<const Typed> conditions) const {
    for (const Typed& condition : conditions) {
      if (!condition.known() || (sides_of(*condition.expr) & kLeft) == 0) continue;
      context_.error(
          Kind::Join, condition.span,
          "beside equalities, a join with aggregates takes only conditions on its right side",
          "put a condition on the left side in a `where`; for one on both, join without `with` and "
          "aggregate the pairs");
    }
  }

  // `k == k` is more likely a slip than a condition.
  static bool compares_columns(const syntax::Expr* part) {
    return part->kind == syntax::ExprKind::Binary && part->text == "==" &&
           std::ranges::all_of(part->arguments, &syntax::Expr::names_itself);
  }

  void read_condition() {
    std::vector<const syntax::Expr*> parts;
    if (stage_.value) split_conjunction(*stage_.value, parts);
    RowScope scope(context_, joined_);
    std::vector<Typed> rest;
    for (const syntax::Expr* part : parts) {
      if (!take_key(*part, scope))
        rest.push_back(coerce(context_, check(*part, scope), kBool, "a condition"));
    }
    if (join_.kind == JoinKind::Asof) plan_search(rest);
    if (join_.kind == JoinKind::Window) require_right_only(rest);
    join_.condition = conjunction(rest);
    if (join_.left_keys.size() > plan::kMaxKeys) {
      context_.give_up(stage_.span,
                       fmt::format("a join can have at most {} equalities", plan::kMaxKeys));
    }
    if (join_.answers_left_rows() && std::ranges::none_of(parts, compares_columns)) return;
    if (join_.left_keys.empty() &&
        (!may_have_key_ || (context_.wants_plan && !has_errors(context_.diagnostics)))) {
      context_.error(
          Kind::Join, stage_.value ? stage_.value->span : stage_.span,
          stage_.value ? "`on` needs an equality between the two sides"
                       : "this join needs `on`, with an equality between the two sides",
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

}  // namespace

void plan_join(Planner& planner, const syntax::Stage& stage, Relation& relation) {
  relation = JoinPlanner(planner, stage, relation).build();
}

}  // namespace flowjit::check
