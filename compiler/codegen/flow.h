#pragma once

#include <cstddef>

#include "compiler/codegen/row.h"

// How rows and watermarks go from one stage's code into the next one's. Writing the next stage in
// place is what fuses a pipeline into one loop.
namespace flowjit::codegen {

// Each gives the row to the readers of the site's port, and goes on when they are done with it.
// The second calls one shared copy of their code, for a place that is rare or one of several.
void give(const Site& site, Row row, plan::Port port = plan::Port::Main);
void give_outlined(const Site& site, const Row& row, plan::Port port = plan::Port::Main);

// Rejects the row if any of the rows that a union or a lookup makes of it would be rejected.
void rehearse(const Site& site, size_t side, const Row& row);
// The row can no longer be rejected without a trace, so it moves the watermarks that it brings.
void commit(const Site& site, Row& row);
// Reports a committed row, sends it to the late port, and drops it.
void drop_late(const Site& site, const Row& row, ir::Value watermark, size_t side = 0);

struct Watermark {
  ir::Value time;
  bool may_be_final = true;  // kAfterAll
};
// Passes a watermark that has moved to the readers of the site's stage.
void pass_watermark(const Site& site, Watermark watermark);

// What each kind of stage does with a row. They return if all is well, or jump to one of its
// labels.
void take_time(const Site& site, Row row);
void take_in_window(const Site& site, Row row);
void take_in_rolling(const Site& site, Row row);
void take_distinct(const Site& site, Row row);
void take_reordered(const Site& site, Row row);
void take_ranked(const Site& site, const Row& row);
void take_joined(const Site& site, Row row, size_t side);
void take_in_union(const Site& site, Row row, size_t side);
void take_limited(const Site& site, Row row);
void take_in_sink(const Site& site, const Row& row);

// Whether limits keep every further row of this stage from the outputs.
ir::Value is_satisfied(const Site& site);
void move_time(const Site& site, ir::Value time);
// Reports the row if its time is a Leap from the greatest one before it.
void report_leap(const Site& site, const Row& row, ir::Value greatest, ir::Value time);

// The hooks of the stages that have any.
void define_window_hooks(Unit& unit, size_t stage);
void define_join_hooks(Unit& unit, size_t stage);
void define_release_hook(Unit& unit, size_t stage);

}  // namespace flowjit::codegen
