#include <array>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/operators/window_view.h"
#include "compiler/codegen/state/rebuild.h"

namespace flowjit::codegen {
namespace {

using plan::MergeRule;
using plan::Trigger;

// Of two values that are not null.
Scalar merge_values(const Site& site, MergeRule rule, const Scalar& mine, const Scalar& theirs) {
  if (rule != MergeRule::Sum) {
    Call extreme{rule == MergeRule::Min ? Function::Min : Function::Max, {}, mine.type};
    return inline_call(extreme, std::array{mine, theirs})->result;
  }
  if (mine.type == kFloat) return present(kFloat, mine.value + theirs.value);
  auto [sum, overflowed] = apply_checked(ir::Op::Add, mine.value, theirs.value);
  if (mine.type.kind == TypeKind::Decimal) overflowed = overflowed | !fits_decimal(sum);
  reject_if({site}, overflowed, site.stage().logical->span,
            "overflow: the sum of a trigger's state does not fit as sessions merge");
  return present(mine.type, sum);
}

void merge_state(const Site& site, const lower::TriggerPart& part, ir::Value target,
                 ir::Value source) {
  for (size_t index = 0; index < part.state.size(); ++index) {
    const state::Field& field = part.state[index];
    const Scalar mine = load(target, field);
    const Scalar theirs = load(source, field);
    site.code().when(!theirs.null, [&] {
      const ScalarVariable merged(theirs);
      site.code().when(!mine.null, [&] {
        merged.set(merge_values(site, part.trigger.state[index].merge, mine, theirs));
      });
      store(site, target, field, merged.get());
    });
  }
}

void merge_sessions(const Site& site, ir::Value target, ir::Value source) {
  const auto& op = site.get<lower::Sessions>();
  merge_totals(site, target.at(op.totals), source.at(op.totals));
  for (const state::Field* field : {&op.contents, &op.pane}) {
    if (!field->exists()) continue;
    store_raw(target, *field, max(load_raw(target, *field), load_raw(source, *field)));
  }
  for (const lower::TriggerPart& part : op.parts) merge_state(site, part, target, source);
}

void define_entry_hooks(Unit& unit, const operators::EntrySpec& op, bool closes_many = false) {
  define_hook(unit, op, op.close, "close",
              [&](const Site& site, ir::Value first, ir::Value start, ir::Value end, ir::Value now,
                  ir::Value count) {
                if (!closes_many) return WindowView(site, first, start, end, now).close();
                site.code().count(site.code().word(0), count, [&](ir::Value index) {
                  WindowView(site, first.at(index * op.entry.size()), start, end, now).close();
                });
              });
  define_rebuild_hook(unit, op);
  if (!op.has_timers) return;
  const auto timer = [](WindowView::HandlerOf handler, FiredBy cause) {
    return [=](const Site& site, ir::Value entry, ir::Value start, ir::Value end, ir::Value now,
               ir::Value parts) {
      const WindowView window(site, entry, start, end, now);
      window.disarm();
      window.act(window.run(handler, parts), cause);
    };
  };
  define_hook(unit, op, op.on_event_time, "on_event_time",
              timer(&Trigger::on_event_time, FiredBy::EventTime));
  define_hook(unit, op, op.on_processing_time, "on_processing_time",
              timer(&Trigger::on_processing_time, FiredBy::ProcessingTime));
}

void define_merge_hook(Unit& unit, const operators::GridSpec& op) {
  define_hook(unit, op, op.merge_totals, "merge",
              [](const Site& site, ir::Value target, ir::Value source) {
                merge_totals(site, target, source, Only::Uncollected);
              });
}

}  // namespace

void define_hooks(Unit& unit, const lower::GlobalWindows& op) { define_entry_hooks(unit, op); }

void define_hooks(Unit& unit, const lower::WindowTables& op) {
  define_entry_hooks(unit, op, /*closes_many=*/true);
  if (op.grid.kind != operators::WindowGrid::Kind::Tumble) define_merge_hook(unit, op);
}

void define_hooks(Unit& unit, const lower::Slices& op) {
  define_entry_hooks(unit, op, /*closes_many=*/true);
  define_merge_hook(unit, op);
}

void define_hooks(Unit& unit, const lower::Sessions& op) {
  define_entry_hooks(unit, op);
  define_hook(unit, op, op.merge, "merge", merge_sessions);
  define_hook(unit, op, op.on_merge, "on_merge", [](const Site& site, auto... window) {
    WindowView(site, window...).restart_trigger();
  });
}

}  // namespace flowjit::codegen
