#include <array>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/operators/window_view.h"

namespace flowjit::codegen {
namespace {

using operators::Hook;
using plan::MergeRule;
using plan::Trigger;

void write_timer(const Site& site, WindowView::HandlerOf handler, FiredBy cause) {
  const WindowView window(site);
  window.disarm();
  window.act(window.run(handler, site.code().parameter(5)), cause);
}

void write_close(const Site& site) {
  if (site.spec<operators::AlignedSpec>() == nullptr) {
    WindowView(site).close();
    return;
  }
  ir::Function& code = site.code();
  code.count(code.word(0), code.parameter(5), [&](ir::Value index) {
    WindowView(site, code.parameter(1).at(index * entry_spec(site).layout.size())).close();
  });
}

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

void write_merge(const Site& site) {
  const ir::Value target = site.code().parameter(1);
  const ir::Value source = site.code().parameter(2).bits_as(ir::Kind::Pointer);
  if (site.spec<operators::SlicedSpec>() != nullptr) {
    merge_totals(site, target, source);
    return;
  }
  const lower::PhysicalStage& stage = site.stage();
  merge_totals(site, target.at(stage.totals), source.at(stage.totals));
  for (const state::Field* field : {&entry_spec(site).contents, &stage.pane}) {
    if (!field->exists()) continue;
    store_raw(target, *field, max(load_raw(target, *field), load_raw(source, *field)));
  }
  for (const lower::TriggerPart& part : stage.parts) merge_state(site, part, target, source);
}

}  // namespace

void define_window_hooks(Unit& unit, size_t stage) {
  const auto& state = unit.plan.machine.stages[stage].state;
  const bool is_session = std::holds_alternative<operators::SessionSpec>(state);
  bool has_timers = false;
  define_hook(unit, stage, Hook::Close, [&](const Site& site) {
    has_timers = entry_spec(site).has_timers;
    write_close(site);
  });
  if (has_timers) {
    define_hook(unit, stage, Hook::EventTimer, [](const Site& site) {
      write_timer(site, &Trigger::on_event_time, FiredBy::EventTime);
    });
    define_hook(unit, stage, Hook::ClockTimer, [](const Site& site) {
      write_timer(site, &Trigger::on_processing_time, FiredBy::ProcessingTime);
    });
  }
  if (is_session || std::holds_alternative<operators::SlicedSpec>(state)) {
    define_hook(unit, stage, Hook::Merge, write_merge);
  }
  if (is_session) {
    define_hook(unit, stage, Hook::Merged,
                [](const Site& site) { WindowView(site).restart_trigger(); });
  }
}

}  // namespace flowjit::codegen
