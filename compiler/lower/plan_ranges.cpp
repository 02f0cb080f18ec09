// Whether threads can take ranges of an input's rows, each with a machine of its own. They can if a
// result depends only on its row and the last few before it.

#include <algorithm>

#include "base/arithmetic.h"
#include "compiler/lower/stage_lowering.h"

namespace flowjit::lower {
namespace {

// Whether its result is the same however the rows of a frame are grouped.
bool is_exact(const Accumulator& total) {
  return total.group != Group::Mergeable || !total.depends_on_grouping();
}

class RangePlanner {
 public:
  explicit RangePlanner(PhysicalPlan& plan) : plan_(plan), is_whole_(plan.stages.size()) {}

  std::optional<operators::RangeSpec> run() && {
    spec_.is_one_to_one = plan_.logical->inputs.size() == 1;
    bool repeats_rows = false;
    for (PhysicalStage& stage : plan_.stages) {
      if (is_of_tables(stage)) continue;
      const size_t index = stage.get().index;
      const bool takes_all =
          stage.as<Source>() != nullptr || (is_whole_[stage.properties.upstream[0]] &&
                                            stage.logical->inputs[0].port == plan::Port::Main);
      is_whole_[index] =
          takes_all && stage.as<Filter>() == nullptr && stage.as<Unnest>() == nullptr;
      repeats_rows |= stage.as<Lookup>() != nullptr || stage.as<Unnest>() != nullptr;
      if (const auto* sink = stage.as<Sink>()) {
        spec_.is_one_to_one &=
            takes_all && std::ranges::none_of(sink->logical->columns, [&](plan::ColumnId id) {
              return plan_.logical->columns[id].type.is_blob();
            });
      } else if (stage.as<Union>() != nullptr) {
        spec_.is_one_to_one = is_whole_[index] = false;
      } else if (stage.rows(0) == Traits::Rows::Taken && !(takes_all && add_state(stage))) {
        return std::nullopt;
      }
    }
    // A later frame would need rows from before those that a span is known to have.
    if (spec_.has_state &&
        (repeats_rows || plan_.logical->inputs.size() > 1 || (spec_.span && owners_ > 1)))
      return std::nullopt;
    return spec_;
  }

 private:
  bool is_of_tables(const PhysicalStage& stage) const {
    for (size_t input = 0; input < plan_.logical->inputs.size(); ++input) {
      if (stage.properties.inputs[input] && !plan_.logical->inputs[input].is_table) return false;
    }
    return true;
  }

  bool add_state(PhysicalStage& stage) {
    spec_.has_state = true;
    if (stage.as<Reorder>() != nullptr) return stage.properties.order.is_prompt;
    const auto* op = stage.as<RollingStage>();
    if (op == nullptr || !op->logical->keys.empty() || op->logical->expire ||
        op->logical->looks_ahead)
      return false;
    const plan::Rolling& rolling = *op->logical;
    if (stage.as<LaterFrame>() == nullptr) ++owners_;
    int64_t reach = rolling.frame == plan::Frame::Rows ? rolling.size + 1 : 0;
    for (const plan::Previous& previous : rolling.previous)
      reach = std::max(reach, previous.rows_back);
    spec_.reach = saturated(Int128{spec_.reach} + reach);
    if (auto* own = std::get_if<FrameRows>(&stage.physical)) return add_frame(*op, *own);
    if (auto* later = std::get_if<LaterFrame>(&stage.physical)) return add_frame(*op, *later);
    return stage.as<Lanes>() != nullptr || rolling.aggregates.empty();
  }

  bool add_frame(const RollingStage& op, operators::SharedFrame& frame) {
    const plan::Rolling& rolling = *op.logical;
    frame.is_split_seen = frame.stacks.exists() && op.aggregation.any(std::not_fn(is_exact));
    if (rolling.frame == plan::Frame::Span) {
      spec_.span = frame.owner;
      // Rows of one time enter a frame that is open on the right together.
      return !frame.is_split_seen && rolling.closed_right;
    }
    if (!frame.is_split_seen) return true;
    if (spec_.stacked) return false;
    spec_.stacked = frame.owner;
    spec_.period = rolling.size + (rolling.closed_left ? 1 : 0) + (rolling.closed_right ? 1 : 0);
    return true;
  }

  PhysicalPlan& plan_;
  std::vector<bool> is_whole_;  // By stage: whether it gives each of the input's rows, once.
  size_t owners_ = 0;
  operators::RangeSpec spec_;
};

}  // namespace

void plan_ranges(PhysicalPlan& plan) {
  if (!plan.machine.has_limit) plan.machine.ranges = RangePlanner(plan).run();
}

}  // namespace flowjit::lower
