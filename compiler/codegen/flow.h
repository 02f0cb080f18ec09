#pragma once

#include <cstddef>
#include <span>

#include "compiler/codegen/row.h"

// How rows and watermarks go from one stage's code into the next one's. Writing the next stage in
// place is what fuses a pipeline into one loop.
namespace flowjit::codegen {

// Each gives the row to the readers of the site's port, and goes on when they are done with it.
// The second calls one shared copy of their code, for a place that is rare or one of several.
void give(const Site& site, Row row, plan::Port port = plan::Port::Main);
void give_outlined(const Site& site, const Row& row, plan::Port port = plan::Port::Main);

// Rejects the row if any of the rows that a union, a lookup or an unnest makes of it would be
// rejected.
void validate(const Site& site, size_t side, const Row& row);
// The row can no longer be rejected without a trace, so it moves the watermarks that it brings.
// False if it is only being checked: it has passed, and must change nothing.
bool commit(const Site& site, Row& row);
// Reports a committed row, sends it to the late port, and drops it.
void drop_late(const Site& site, const Row& row, ir::Value watermark, size_t side = 0);

struct Watermark {
  ir::Value time;
  bool may_be_final = true;  // kAfterAll
};
// Passes a watermark that has moved to the readers of the site's stage.
void pass_watermark(const Site& site, Watermark watermark);
// The same for a stage that waits for rows, if that or its first row has moved on.
void pass_held_watermark(const Site& site);

// What each operator does with a row from one of its sides. It returns if all is well, or jumps to
// one of the row's labels. It must work out all that can fail, and then commit, before it changes
// any state.
void take(const Site& site, const lower::Filter& op, Row row, size_t side);
void take(const Site& site, const lower::Compute& op, Row row, size_t side);
void take(const Site& site, const lower::Unnest& op, Row row, size_t side);
void take(const Site& site, const lower::Exchange& op, Row row, size_t side);
void take(const Site& site, const lower::Time& op, Row row, size_t side);
void take(const Site& site, const lower::WindowTables& op, Row row, size_t side);
void take(const Site& site, const lower::Slices& op, Row row, size_t side);
void take(const Site& site, const lower::Sessions& op, Row row, size_t side);
void take(const Site& site, const lower::GlobalWindows& op, Row row, size_t side);
void take(const Site& site, const lower::Rolling& op, Row row, size_t side);
void take(const Site& site, const lower::FrameRows& op, Row row, size_t side);
void take(const Site& site, const lower::LaterFrame& op, Row row, size_t side);
void take(const Site& site, const lower::Lanes& op, Row row, size_t side);
void take(const Site& site, const lower::LookAhead& op, Row row, size_t side);
void take(const Site& site, const lower::Process& op, Row row, size_t side);
void take(const Site& site, const lower::Match& op, Row row, size_t side);
void take(const Site& site, const lower::Distinct& op, Row row, size_t side);
void take(const Site& site, const lower::Reorder& op, Row row, size_t side);
void take(const Site& site, const lower::Ranking& op, Row row, size_t side);
void take(const Site& site, const lower::Lookup& op, Row row, size_t side);
void take(const Site& site, const lower::StreamJoin& op, Row row, size_t side);
void take(const Site& site, const lower::AsofJoin& op, Row row, size_t side);
void take(const Site& site, const lower::ForwardJoin& op, Row row, size_t side);
void take(const Site& site, const lower::WindowJoin& op, Row row, size_t side);
void take(const Site& site, const lower::Union& op, Row row, size_t side);
void take(const Site& site, const lower::Limit& op, Row row, size_t side);
void take(const Site& site, const lower::Sink& op, Row row, size_t side);
inline void take(const Site&, const lower::Source&, const Row&, size_t) {
  assert(!"it has no input");
}

// Whether limits keep every further row of this stage from the outputs.
ir::Value is_satisfied(const Site& site);
// The entry of a row's key in a `rolling`. If the row is late for its key, it is dropped.
ir::Value find_rolling_entry(const Site& site, const Row& row);
void define_rolling_results(const Site& site, Row& row, std::span<const Scalar> aggregates,
                            std::span<const Scalar> previous = {});
// Whether the sink's batch has room for so many more rows, and writes one row or a wide one there.
ir::Value has_room(const Site& sink, int64_t rows);
void write_to_sink(const Site& sink, const Row& row, bool is_wide);
// In a sharded plan, gives the row's columns as a record of the channel.
void send(const Site& site, size_t channel, std::span<const plan::ColumnId> columns, const Row& row,
          std::span<const plan::ColumnId> keys = {});
// Puts the row's ordinal in the cursor's arrivals, if the stage is stamped.
void take_ordinal(const Site& site);

void move_time(const Site& site, ir::Value time);
// The same, by a call.
void call_move_time(const Site& site, ir::Value time);
// Reports the row if its time is a Leap from the greatest one before it.
void report_leap(const Site& site, const Row& row, ir::Value greatest, ir::Value time);

// The functions that each operator's runtime half calls.
void define_hooks(Unit& unit, const operators::TimeSpec& op);
void define_hooks(Unit& unit, const lower::WindowTables& op);
void define_hooks(Unit& unit, const lower::Slices& op);
void define_hooks(Unit& unit, const lower::Sessions& op);
void define_hooks(Unit& unit, const lower::GlobalWindows& op);
void define_hooks(Unit& unit, const lower::Rolling& op);
void define_hooks(Unit& unit, const lower::FrameRows& op);
void define_hooks(Unit& unit, const lower::LaterFrame& op);
void define_hooks(Unit& unit, const lower::Lanes& op);
void define_hooks(Unit& unit, const lower::LookAhead& op);
void define_hooks(Unit& unit, const lower::Process& op);
void define_hooks(Unit& unit, const lower::Match& op);
void define_hooks(Unit& unit, const lower::Reorder& op);
void define_hooks(Unit& unit, const lower::Ranking& op);
void define_hooks(Unit& unit, const lower::StreamJoin& op);
void define_hooks(Unit& unit, const lower::AsofJoin& op);
void define_hooks(Unit& unit, const lower::ForwardJoin& op);
void define_hooks(Unit& unit, const lower::WindowJoin& op);

template <typename Op, typename... Kinds>
concept OneOf = (std::is_same_v<Op, Kinds> || ...);
void define_hooks(
    Unit&,
    const OneOf<lower::Filter, lower::Compute, lower::Unnest, lower::Exchange, lower::Union,
                lower::Limit, lower::Sink, lower::Distinct, lower::Lookup> auto& /*has_none*/) {}

}  // namespace flowjit::codegen
