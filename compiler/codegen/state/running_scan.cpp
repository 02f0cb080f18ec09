#include "compiler/codegen/state/running_scan.h"

#include <utility>

#include "compiler/codegen/state/key_probe.h"

namespace flowjit::codegen {
namespace {

// A wide Bit is best taken apart, and put together, as the bits of a Word.
ir::Value lane_of(ir::Value value, int64_t lane) {
  if (!value.exists() || !value.is_wide()) return value;
  return value.kind() == ir::Kind::Bit ? differ(value.lanes_as_bits() >> lane & 1, 0)
                                       : value.lane(lane);
}

ir::Value gathered(const std::vector<ir::Value>& lanes) {
  if (lanes[0].kind() != ir::Kind::Bit) {
    ir::Value all = lanes[0];
    for (int64_t lane = 1; lane < ir::kLanes; ++lane) all = all.with_lane(lane, lanes[lane]);
    return all;
  }
  ir::Value bits = lanes[0].to(ir::Kind::Word);
  for (int64_t lane = 1; lane < ir::kLanes; ++lane)
    bits = bits | lanes[lane].to(ir::Kind::Word) << lane;
  return bits.bits_as_lanes();
}

Contribution contribution_in(Contribution rows, int64_t lane) {
  rows.time = lane_of(rows.time, lane);
  for (Operands& operands : rows.operands) {
    operands.taken = lane_of(operands.taken, lane);
    operands.passes = lane_of(operands.passes, lane);
    for (Scalar& each : operands.values) each.value = lane_of(each.value, lane);
    for (ir::Value& each : operands.errors) each = lane_of(each, lane);
  }
  return rows;
}

}  // namespace

RunningScan::RunningScan(const Site& site, ir::Label stop) : site_(site) {
  const auto& op = site.get<lower::Rolling>();
  ir::Function& code = site.code();
  const ir::Value entry = KeyProbe(site, op.entry, {}, Row()).find(site.table(), [&] {
    code.jump(stop);
    return code.address(nullptr);
  });
  stored_ = entry.at(op.totals);
  committed_ = code.memory(op.aggregation.layout().size());
  working_ = code.memory(op.aggregation.layout().size());
  copy_totals(site, committed_, stored_);
}

std::vector<Scalar> RunningScan::take(const Contribution& rows, ir::Label redo) const {
  LoopState& loop = site_.unit().loop;
  WideRows* const wide = std::exchange(loop.wide, nullptr);
  loop.redo = redo;
  copy_totals(site_, working_, committed_);
  std::vector<std::vector<Scalar>> lanes;
  lanes.reserve(ir::kLanes);
  for (int64_t lane = 0; lane < ir::kLanes; ++lane) {
    lanes.push_back(take_running(site_, working_, contribution_in(rows, lane)));
    // A running total is seldom null once it has had its first rows.
    for (const Scalar& each : lanes.back()) site_.code().jump_if(each.null, redo, ir::Odds::Rare);
  }
  loop.redo.reset();
  loop.wide = wide;

  std::vector<Scalar> aggregates;
  for (size_t index = 0; index < lanes[0].size(); ++index) {
    std::vector<ir::Value> values;
    values.reserve(lanes.size());
    for (const std::vector<Scalar>& lane : lanes) values.push_back(lane[index].value);
    aggregates.push_back(present(lanes[0][index].type, gathered(values)));
  }
  return aggregates;
}

std::vector<Scalar> take_running(const Site& site, ir::Value totals, const Contribution& row) {
  const bool counts_own_row = site.get<lower::Rolling>().logical->closed_right;
  if (counts_own_row) accumulate(site, lower::Group::Mergeable, totals, row);
  std::vector<Scalar> aggregates = read_aggregates(site, {totals});
  if (!counts_own_row) accumulate(site, lower::Group::Mergeable, totals, row);
  return aggregates;
}

}  // namespace flowjit::codegen
