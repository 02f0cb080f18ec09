#include "compiler/partition/partition.h"

#include <algorithm>
#include <map>

#include "compiler/optimize/optimize.h"
#include "compiler/plan/live_columns.h"
#include "compiler/plan/properties.h"
#include "compiler/plan/traverse.h"

namespace flowjit::partition {
namespace {

using plan::ColumnId;
using plan::Edge;
using plan::Keys;
using plan::Stage;

plan::ExprPtr row_time_expr() {
  return std::make_shared<const plan::Expr>(plan::Expr{plan::ExprKind::RowTime, kTime});
}

ColumnId add_time_column(plan::Plan& plan) {
  plan.columns.push_back({"row_time", kTime});
  return static_cast<ColumnId>(plan.columns.size() - 1);
}

void finish_part(Part& part) {
  optimize::prune_columns(part.plan);
  for (size_t input = 0; input < part.inputs.size(); ++input) {
    std::vector<plan::InputColumn>& columns = part.plan.inputs[input].columns;
    for (size_t field = 0; field < columns.size(); ++field) {
      if (columns[field].used) part.inputs[input].fields.push_back(field);
    }
    std::erase_if(columns, [](const plan::InputColumn& column) { return !column.used; });
  }
}

class Cutter {
 public:
  Cutter(const plan::Plan& whole, bool keyed_inputs)
      : whole_(whole),
        positions_(plan::positions_by_id(whole)),
        properties_(plan::properties_of(whole)),
        regions_(
            partition::place(properties_, std::bind_front(&Cutter::demand_of, this), keyed_inputs)),
        live_(plan::live_columns(whole)),
        next_id_(static_cast<StageId>(positions_.size())) {}

  std::vector<Part> run() && {
    for (const Stage& stage : whole_.stages) place(stage);
    std::ranges::for_each(parts_, finish_part);
    return std::move(parts_);
  }

 private:
  struct Placed {
    size_t part = 0;
    bool follows_watermark = true;
    bool after_flush = false;  // A stage of an earlier part may have marked its rows as flushed.
  };

  Demand demand_of(size_t position, const Regions& regions) const {
    const plan::StageProperties& own = properties_[position];
    const auto is_time = [&](size_t at) {
      return std::holds_alternative<plan::Time>(whole_.stages[at].operation);
    };
    Demand demand{own.keys ? std::optional(own.keys->front()) : std::nullopt,
                  own.upstream.size() != 1};
    if (!is_time(position)) return demand;
    // A part has one watermark.
    const size_t region = regions.by_stage[own.upstream[0]];
    demand.starts_a_region = regions.all[region].placement != Placement::Local;
    for (size_t other = 0; other < position; ++other)
      demand.starts_a_region |= is_time(other) && regions.by_stage[other] == region;
    return demand;
  }

  void place(Stage stage) {
    const size_t position = positions_[stage.id];
    if (const auto* source = std::get_if<plan::Source>(&stage.operation)) {
      const plan::Input& input = whole_.inputs[source->input];
      Part& head = start_part(regions_.of(position));
      head.inputs.push_back({.index = source->input, .source = stage.id});
      head.plan.inputs.push_back({input.name, false, input.columns});
      head.plan.stages.push_back({stage.id, stage.span, {}, plan::Source{0}});
      placed_[stage.id] = {parts_.size() - 1};
      return;
    }
    const plan::StageProperties& own = properties_[position];
    const bool stays = regions_.of(position).first != position;
    Placed here{regions_.by_stage[position], own.holdback.has_value()};
    if (!stays) start_part(regions_.of(position));
    for (size_t side = 0; side < stage.inputs.size(); ++side) {
      Edge& edge = stage.inputs[side];
      here.follows_watermark &= follows_watermark(edge);
      here.after_flush |=
          stays ? placed_.at(edge.stage).after_flush : properties_[own.upstream[side]].may_flush;
      if (!stays) edge = connect(edge, own.keys ? own.keys->at(side) : Keys(), stage.span);
    }
    placed_[stage.id] = here;

    Part& part = parts_[here.part];
    plan::for_each_expr(stage.operation, [&](const plan::ExprPtr& expr) {
      if (here.after_flush && !part.reads_lost_flush && contains(*expr, plan::ExprKind::Flushed)) {
        part.reads_lost_flush = expr->span;
      }
    });
    if (const auto* sink = std::get_if<plan::Sink>(&stage.operation)) {
      add_output(stage.inputs[0], sink->columns, whole_.outputs[sink->output], sink->output);
      return;
    }
    if (const auto* time = std::get_if<plan::Time>(&stage.operation)) {
      part.time = *time;
      part.inputs[0].time_stage = part.plan.inputs[0].time_stage = stage.id;
    }
    if (own.keys && part.title.end == 0) part.title = stage.span;
    part.plan.stages.push_back(std::move(stage));
  }

  Part& start_part(const Region& region) {
    return parts_.emplace_back(Part{.placement = region.placement,
                                    .keys = region.keys,
                                    .plan = {.zone = whole_.zone, .columns = whole_.columns}});
  }

  bool follows_watermark(Edge edge) const {
    return edge.port == plan::Port::Main && placed_.at(edge.stage).follows_watermark;
  }

  bool is_timed(Edge edge) const { return !properties_[positions_[edge.stage]].has_arrival_time; }

  Edge add_stage(plan::Plan& plan, Span span, std::vector<Edge> inputs, plan::Operation operation) {
    plan.stages.push_back({next_id_, span, std::move(inputs), std::move(operation)});
    return {next_id_++};
  }

  size_t add_output(Edge edge, std::vector<ColumnId> columns, plan::Output output,
                    std::optional<size_t> result) {
    Part& part = parts_[placed_.at(edge.stage).part];
    part.outputs.push_back({result, is_timed(edge), follows_watermark(edge)});
    if (is_timed(edge)) {
      columns.push_back(add_time_column(part.plan));
      output.columns.push_back(part.plan.columns.back());
      edge = add_stage(part.plan, {}, {edge}, plan::Compute{{{columns.back(), row_time_expr()}}});
    }
    add_stage(part.plan, {}, {edge}, plan::Sink{part.plan.outputs.size(), std::move(columns)});
    part.plan.outputs.push_back(std::move(output));
    return part.outputs.size() - 1;
  }

  // Brings the rows of `edge` to the newest part, and gives the edge on which they arrive.
  Edge connect(Edge edge, const Keys& keys, Span span) {
    const auto& needed = live_[positions_[edge.stage]].at(static_cast<size_t>(edge.port));
    const std::vector<ColumnId> live(needed.begin(), needed.end());
    plan::Output exchange;
    plan::Input input;
    for (const ColumnId id : live) {
      exchange.columns.push_back(whole_.columns[id]);
      input.columns.push_back({whole_.columns[id].name, id});
    }
    const auto [known, is_new] = exchanges_.try_emplace({edge.stage, edge.port});
    if (is_new) known->second = add_output(edge, live, std::move(exchange), std::nullopt);

    Part& part = parts_.back();
    if (!part.inputs.empty()) input.name = "right";  // Snapshots tell inputs apart by name.
    Edge arrival = add_stage(part.plan, span, {}, plan::Source{part.inputs.size()});
    PartInput link{.part = placed_.at(edge.stage).part,
                   .index = known->second,
                   .source = arrival.stage,
                   .follows_watermark = follows_watermark(edge)};
    for (const ColumnId key : keys)
      link.keys.push_back(std::ranges::find(live, key) - live.begin());
    if (is_timed(edge)) {
      const ColumnId time = add_time_column(part.plan);
      input.columns.push_back({part.plan.columns[time].name, time});
      arrival = add_stage(part.plan, span, {arrival}, plan::Time{plan::column_expr(time, kTime)});
      link.time_stage = input.time_stage = arrival.stage;
    }
    part.inputs.push_back(std::move(link));
    part.plan.inputs.push_back(std::move(input));
    return arrival;
  }

  const plan::Plan& whole_;
  std::vector<size_t> positions_;
  std::vector<plan::StageProperties> properties_;
  Regions regions_;
  std::vector<plan::LiveColumns> live_;
  StageId next_id_;

  std::vector<Part> parts_;
  std::map<StageId, Placed> placed_;
  std::map<std::pair<StageId, plan::Port>, size_t> exchanges_;  // The output that each has become.
};

}  // namespace

std::vector<Part> cut(const plan::Plan& whole, bool keyed_inputs) {
  return Cutter(whole, keyed_inputs).run();
}

}  // namespace flowjit::partition
