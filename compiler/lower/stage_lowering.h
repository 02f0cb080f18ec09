#pragma once

#include <set>

#include "compiler/lower/physical_plan.h"

// The steps of `lower`.
namespace flowjit::lower {

using ColumnSet = std::set<plan::ColumnId>;

inline std::vector<plan::ColumnId> listed(const ColumnSet& columns) {
  return {columns.begin(), columns.end()};
}

// What lowering carries from each stage to the next.
struct Lowering {
  PhysicalPlan& plan;
  const Options& options;
  bool reads_flushed = false;
  int64_t unknown_until = kBeforeAll;  // As in Aggregation.

  // Of the stage in hand.
  PhysicalStage* stage = nullptr;
  const snapshot::Part* saved = nullptr;
  std::optional<snapshot::Heading> heading;
  bool is_stamped = false;

  const plan::Plan& logical() const { return *plan.logical; }
  // Lays out rows that a section saves, or the "rows" of its records, and notes what those lack.
  RowFormat hold(state::Layout& layout, std::span<const plan::ColumnId> columns, RowMarks marks,
                 std::string_view section);
  // It will not keep the rows that this describes.
  void omit(std::string rows) { heading->lists["omits"].push_back(std::move(rows)); }
};

// Each chooses the operator for the stage in hand; the stages before it are done.
Operator lower_stage(Lowering& at, const plan::Window& window);
Operator lower_stage(Lowering& at, const plan::Rolling& rolling);
Operator lower_stage(Lowering& at, const plan::Process& process);
Operator lower_stage(Lowering& at, const plan::Match& match);
Operator lower_stage(Lowering& at, const plan::Distinct& distinct);
Operator lower_stage(Lowering& at, const plan::Reorder& reorder);
Operator lower_stage(Lowering& at, const plan::Sort& sort);
Operator lower_stage(Lowering& at, const plan::Top& top);
Operator lower_stage(Lowering& at, const plan::Join& join);

// For windows and rolling. `aggregate` fills in the rest of `options`.
Aggregation aggregate(Lowering& at, std::span<const plan::Aggregate> aggregates,
                      AggregationOptions options);
// What `aggregate` would give, but with no effect on the plan.
Aggregation try_aggregating(const Lowering& at, std::span<const plan::Aggregate> aggregates,
                            AggregationOptions options);
// Gives each of the operands its fields in a frame's row.
void add_operands(Aggregation& aggregation, state::Layout& item);
std::vector<PreviousValues> add_previous(std::span<const plan::Previous> all, state::Layout& entry);
// Returns where its columns lie.
RowFormat add_queue(Lowering& at, operators::QueuedRows& queue, ColumnSet columns, size_t side,
                    RowMarks marks, std::string_view section);
// How long a key lasts after its last row.
std::optional<int64_t> lifetime_of(const plan::Rolling& rolling);
// A form that keeps only the rows' operands, if its aggregates and what it goes on from allow one.
std::optional<Operator> refolded_frame(Lowering& at, const plan::Rolling& rolling);
Operator look_ahead(Lowering& at, const plan::Rolling& rolling);
// `item` may already hold the columns that `each` gives.
void add_history(Aggregating& op, History history, state::Layout& entry, state::Layout item);
void add_totals(operators::EntrySpec& spec, const Aggregation& aggregation);
void add_serial(operators::EntrySpec& spec);
void add_lifetime(operators::KeyedSpec& spec, std::optional<int64_t> lifetime,
                  bool is_swept = false);
// For a stage whose rows need only be in order within their key.
void add_key_marks(const Lowering& at, operators::EntrySpec& spec);
state::Field latest_field(std::string name = "latest");

// After all the stages.
void link_frames(PhysicalPlan& plan);
void plan_loops(PhysicalPlan& plan);
void plan_ranges(PhysicalPlan& plan);
void plan_exchange(const Lowering& at);
// Of a sharded plan's fragment, given the exchanges by which rows come to it.
void plan_fragment_loop(const PhysicalPlan& plan, std::span<const size_t> entries,
                        operators::Fragment& fragment);

}  // namespace flowjit::lower
