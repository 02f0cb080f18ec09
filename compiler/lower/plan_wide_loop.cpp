// How far an input's rows can go several at a time. That is through stages whose expressions are
// plain arithmetic, and that either keep no state or see every row.

#include <algorithm>

#include "compiler/lower/plan_wide_loop.h"
#include "compiler/lower/set_test.h"
#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using plan::ExprKind;

// Longer ones take long to compile, and gain little.
constexpr size_t kMostWideNodes = 2000;

bool fits_a_lane(Type type) { return !type.is_blob() && type.kind != TypeKind::Decimal; }

class WidePlanner {
 public:
  WidePlanner(const PhysicalPlan& plan, operators::InputSpec& input) : plan_(plan), input_(input) {}

  void run() {
    std::vector<size_t>& stages = input_.wide_stages;
    for (size_t index = input_.source; plan_.stages[index].port().readers.size() == 1;) {
      index = plan_.stages[index].port().readers[0].stage;
      if (!takes_lanes(plan_.stages[index])) break;
      stages.push_back(index);
    }
    if (stages.empty()) return;
    // The watermark moves only after the loop, and running totals are stored then.
    if (!ends_plainly(stages.back()))
      stages.erase(std::min(find<Time>(), find<Rolling>()), stages.end());
    if (find<Lanes>() != stages.end()) input_.lanes = *find<Lanes>();
    if (!input_.lanes && !has<Filter>() && !has<Sink>() && !has<Rolling>()) stages.clear();
    input_.wide_rows_may_fail = input_.lanes && !ends_plainly(stages.back());
  }

 private:
  template <typename Kind>
  std::vector<size_t>::iterator find() const {
    return std::ranges::find_if(input_.wide_stages, [&](size_t index) {
      return plan_.stages[index].as<Kind>() != nullptr;
    });
  }
  template <typename Kind>
  bool has() const {
    return find<Kind>() != input_.wide_stages.end();
  }

  bool takes_lanes(const PhysicalStage& stage) {
    bool is_plain = true;
    plan::for_each_expr(stage.logical->operation, [&](const plan::ExprPtr& expr) {
      is_plain = is_plain && is_lanewise(*expr);
    });
    if (!is_plain) return false;
    if (stage.as<Filter>() != nullptr || stage.as<Compute>() != nullptr) return true;
    if (has<Filter>()) return false;
    if (const auto* time = stage.as<Time>()) {
      return !has<Time>() && time->logical->value->type == kTime && !time->logical->ahead;
    }
    if (stage.as<Reorder>() != nullptr) {
      return has<Time>() && plan_.stages[*find<Time>()].get<Time>().logical->lag == 0;
    }
    if (const auto* sink = stage.as<Sink>()) {
      return std::ranges::all_of(sink->logical->columns, [&](plan::ColumnId id) {
        return fits_a_lane(plan_.logical->columns[id].type);
      });
    }
    if (const auto* rolling = stage.as<Rolling>()) {
      return rolling->is_in_registers && rolling->previous.empty() &&
             std::ranges::all_of(rolling->logical->aggregates,
                                 [&](const auto& each) { return runs_without_calls(each); });
    }
    return stage.as<Lanes>() != nullptr;
  }

  bool runs_without_calls(const plan::Aggregate& aggregate) {
    using enum plan::AggregateKind;
    const size_t before = nodes_++;
    bool is_plain = fits_a_lane(aggregate.type);
    if (aggregate.user) {
      const auto check = [&](const plan::ExprPtr& expr) {
        is_plain = is_plain && is_lanewise(*expr) && !plan::any_node(*expr, [](const auto& node) {
                     return node.kind == ExprKind::Call && needs_kernel_in_lanes(node);
                   });
      };
      plan::for_each_expr(aggregate.user->on_element.body, check);
      check(aggregate.user->result);
    } else {
      is_plain =
          is_plain && (aggregate.kind == Count || aggregate.kind == Sum || aggregate.kind == Avg ||
                       aggregate.kind == Min || aggregate.kind == Max);
    }
    // Its code is written out for each lane.
    nodes_ += (nodes_ - before) * (operators::LaneState::kLanes - 1);
    return is_plain && nodes_ <= kMostWideNodes;
  }

  // Whether only a sink follows, after stages that keep no state and cannot fail.
  bool ends_plainly(size_t index) const {
    while (plan_.stages[index].as<Sink>() == nullptr) {
      const std::vector<Reader>& readers = plan_.stages[index].port().readers;
      if (readers.size() != 1) return false;
      const PhysicalStage& next = plan_.stages[index = readers[0].stage];
      if (next.may_reject[0] ||
          (next.traits().rows != Traits::Rows::Mapped && next.as<Sink>() == nullptr)) {
        return false;
      }
    }
    return true;
  }

  bool is_input_text(const plan::ExprPtr& expr) const {
    const auto& source = std::get<plan::Source>(plan_.stages[input_.source].logical->operation);
    return expr->kind == ExprKind::Literal ||
           (expr->kind == ExprKind::Column &&
            std::ranges::count(plan_.logical->inputs[source.input].columns, expr->index,
                               &plan::InputColumn::column) != 0);
  }

  bool is_lanewise(const plan::Expr& expr) {
    if (!fits_a_lane(expr.type) || ++nodes_ > kMostWideNodes || is_set_test(expr)) return false;
    if (!expr.arguments.empty() && expr.arguments[0]->type == kString) {
      return (expr.kind == ExprKind::IsNull ||
              (expr.kind == ExprKind::Call && tests_text(*expr.call))) &&
             std::ranges::all_of(expr.arguments,
                                 [&](const auto& each) { return is_input_text(each); });
    }
    return (expr.kind != ExprKind::Call || is_arithmetic(*expr.call) ||
            needs_kernel_in_lanes(expr)) &&
           std::ranges::all_of(expr.arguments,
                               [&](const auto& each) { return is_lanewise(*each); });
  }

  static bool tests_text(const Call& call) {
    using enum Function;
    return call.function == Equal || call.function == NotEqual || call.function == StartsWith ||
           call.function == EndsWith;
  }

  static bool is_arithmetic(const Call& call) {
    using enum Function;
    const Type first = call.arguments.empty() ? Type{} : call.arguments[0];
    switch (call.function) {
      case Multiply:
        return first == kFloat || call.arguments[1] != kFloat;
      case Divide:
        return call.result == kFloat;
      case FloorDivide:
      case Modulo:
        return first != kFloat;
      case Convert:
        return (first == kInt || first == kFloat) && (call.result == kInt || call.result == kFloat);
      case Floor:
      case Ceil:
        return first == kFloat && call.arguments.size() == 1;
      case Pow:
      case Sqrt:
      case Sign:
      case RoundingError:
        return true;
      case FromEpoch:
        return first == kInt;
      default:
        return call.function <= Max;
    }
  }

  const PhysicalPlan& plan_;
  operators::InputSpec& input_;
  size_t nodes_ = 0;
};

}  // namespace

bool needs_kernel_in_lanes(const plan::Expr& expr) {
  using enum Function;
  const Function function = expr.call->function;
  const plan::Expr& last = *expr.arguments.back();
  const bool squares =
      last.kind == ExprKind::Literal && !last.literal.is_null() && last.literal.datum().real == 2;
  return (function >= Exp && function <= Atan2) || (function == Pow && !squares);
}

void plan_wide_loop(const PhysicalPlan& plan, operators::InputSpec& input) {
  if (!plan.machine.has_limit) WidePlanner(plan, input).run();
}

}  // namespace flowjit::lower
