#include "hosts/flink/native/stage_needs.h"

#include "compiler/plan/traverse.h"
#include "hosts/flink/native/source_query.h"

namespace flowjit::flink {
namespace {

template <typename Operation>
const Operation* operation_as(const plan::Stage& stage) {
  return std::get_if<Operation>(&stage.operation);
}

// A Reorder that stands before a Rolling need only order each key's rows.
Keys keys_to_reorder(const plan::Stage& reorder, const plan::Plan& plan) {
  for (const size_t reader : plan::readers_of(plan, reorder.id)) {
    const plan::Stage& next = plan.stages[reader];
    const auto* rolling = operation_as<plan::Rolling>(next);
    if (rolling != nullptr && next.span.begin == reorder.span.begin) return rolling->keys;
  }
  return {};
}

}  // namespace

std::optional<Keys> keys_of(const plan::Stage& stage, const plan::Plan& plan) {
  if (const auto* window = operation_as<plan::Window>(stage)) return window->keys;
  if (const auto* rolling = operation_as<plan::Rolling>(stage)) return rolling->keys;
  if (const auto* distinct = operation_as<plan::Distinct>(stage)) return distinct->keys;
  if (const auto* top = operation_as<plan::Top>(stage)) return top->keys;
  if (const auto* join = operation_as<plan::Join>(stage)) return join->left_keys;
  if (operation_as<plan::Reorder>(stage) != nullptr) return keys_to_reorder(stage, plan);
  if (operation_as<plan::Sort>(stage) != nullptr || operation_as<plan::Limit>(stage) != nullptr) {
    return Keys();
  }
  return std::nullopt;
}

Keys right_keys_of(const plan::Stage& stage) {
  const auto* join = operation_as<plan::Join>(stage);
  return join != nullptr ? join->right_keys : Keys();
}

bool waits_for_end(const plan::Stage& stage) {
  if (const auto* top = operation_as<plan::Top>(stage)) return !top->window;
  if (const auto* join = operation_as<plan::Join>(stage)) {
    return join->keep_unmatched && join->kind == plan::JoinKind::Unbounded;
  }
  return operation_as<plan::Sort>(stage) != nullptr;
}

bool may_flush(const plan::Stage& stage) {
  const auto* join = operation_as<plan::Join>(stage);
  return operation_as<plan::Window>(stage) != nullptr || (join != nullptr && join->keep_unmatched);
}

void refuse_if_unfit(const Query& query, const plan::Stage& stage, const embed::Timing& timing) {
  const auto rows_of = [&](size_t side) { return timing.lineage.at(stage.inputs[side].stage); };
  if (operation_as<plan::Time>(stage) != nullptr && !rows_of(0).unchanged) {
    refuse(query, stage.span,
           "inside Flink time cannot start afresh: rows come here in no fixed order, so a "
           "watermark made from them would make some late",
           "put one `time` stage on each input, before any stage but `where`, `let` and `select`");
  }
  const auto* window = operation_as<plan::Window>(stage);
  if (window != nullptr && window->fill) {
    refuse(query, stage.span,
           "`fill` cannot run inside Flink: it stops at the greatest time of all rows, which no "
           "one task sees",
           "leave it out; to notice a key that falls silent, use a `session` window");
  }
  const auto* join = operation_as<plan::Join>(stage);
  if (join != nullptr && join->asof.least_units != 0) {
    refuse(query, stage.span,
           "inside Flink a join does not know the unit of a time that is a number",
           "make it a time first, as in `let t = from_epoch(t, 1s)`, and compare with a duration");
  }
  if (stage.inputs.size() == 2 && rows_of(0).arrival_time != rows_of(1).arrival_time) {
    refuse(query, stage.span,
           "inside Flink a stream with event time cannot meet one without: an operator has one "
           "watermark",
           "give both sides a `time` stage");
  }
}

void refuse_if_reads_flushed(const Query& query, const plan::Stage& stage) {
  plan::for_each_expr(stage.operation, [&](const plan::ExprPtr& expr) {
    if (!plan::contains(*expr, plan::ExprKind::Flushed)) return;
    refuse(query, expr->span, "inside Flink `flushed()` does not travel from one task to another",
           "keep it in a column straight after the window or join: `let partial = flushed()`");
  });
}

}  // namespace flowjit::flink
