#include "hosts/flink/native/cut.h"

#include "compiler/plan/properties.h"
#include "hosts/flink/native/source_query.h"

namespace flowjit::flink {
namespace {

void refuse_if_unfit(const Query& query, const plan::Plan& whole,
                     const std::vector<plan::StageProperties>& all, size_t position) {
  const plan::Stage& stage = whole.stages[position];
  const auto rows_of = [&](size_t side) -> auto& { return all[all[position].upstream[side]]; };
  if (std::holds_alternative<plan::Time>(stage.operation) && !rows_of(0).is_input_row) {
    refuse(query, stage.span,
           "inside Flink time cannot start afresh: rows come here in no fixed order, so a "
           "watermark made from them would make some late",
           "put one `time` stage on each input, before any stage but `where`, `let` and `select`");
  }
  const auto* window = std::get_if<plan::Window>(&stage.operation);
  if (window != nullptr && window->fill) {
    refuse(query, stage.span,
           "`fill` cannot run inside Flink: it stops at the greatest time of all rows, which no "
           "one task sees",
           "leave it out; to notice a key that falls silent, use a `session` window");
  }
  const auto* join = std::get_if<plan::Join>(&stage.operation);
  if (join != nullptr && join->asof.least_units != 0) {
    refuse(query, stage.span,
           "inside Flink a join does not know the unit of a time that is a number",
           "make it a time first, as in `let t = from_epoch(t, 1s)`, and compare with a duration");
  }
  if (stage.inputs.size() == 2 && rows_of(0).has_arrival_time != rows_of(1).has_arrival_time) {
    refuse(query, stage.span,
           "inside Flink a stream with event time cannot meet one without: an operator has one "
           "watermark",
           "give both sides a `time` stage");
  }
}

}  // namespace

std::vector<Part> cut(const Query& query, const plan::Plan& whole, bool keyed_inputs) {
  const std::vector<plan::StageProperties> all = plan::properties_of(whole);
  for (size_t position = 0; position < all.size(); ++position) {
    refuse_if_unfit(query, whole, all, position);
  }
  std::vector<Part> parts = partition::cut(whole, keyed_inputs);
  for (const Part& part : parts) {
    if (!part.reads_lost_flush) continue;
    refuse(query, *part.reads_lost_flush,
           "inside Flink `flushed()` does not travel from one task to another",
           "keep it in a column straight after the window or join: `let partial = flushed()`");
  }
  return parts;
}

}  // namespace flowjit::flink
