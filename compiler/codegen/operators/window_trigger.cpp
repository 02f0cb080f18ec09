#include <utility>

#include "compiler/codegen/operators/window_view.h"

namespace flowjit::codegen {

using plan::ExprKind;
using plan::StatementKind;
using plan::Trigger;

WindowView::WindowView(const Site& site, ir::Value entry, Bound start, Bound end, ir::Value now)
    : site_(site),
      code_(site.code()),
      op_(site.get<lower::Windowing>()),
      window_(*op_.logical),
      spec_(site.get<operators::EntrySpec>()),
      entry_(entry),
      start_(std::move(start)),
      end_(std::move(end)),
      now_(now) {}

WindowView::WindowView(const Site& site, ir::Value entry, ir::Value start, ir::Value end,
                       ir::Value now)
    : WindowView(site, entry, [start] { return start; }, [end] { return end; }, now) {}

bool WindowView::is_global() const { return site_.as<operators::KeyedSpec>() != nullptr; }

ir::Value WindowView::is(operators::Contents contents) const {
  return equal(load_raw(entry_, spec_.contents), static_cast<int>(contents));
}

void WindowView::set(operators::Contents contents) const {
  store_raw(entry_, spec_.contents, code_.word(static_cast<int>(contents)));
}

Scalar WindowView::leaf(const plan::Expr& expr) const {
  switch (expr.kind) {
    case ExprKind::Now:
    case ExprKind::FiredAt:
      return present(kTime, now_);
    case ExprKind::Clock:
      return present(kTime, site_.clock());
    case ExprKind::Watermark:
      return present(kTime, site_.shown_watermark());
    case ExprKind::Pane:
      return present(kInt, load_raw(entry_, op_.pane));
    default:
      if (is_global()) return literal(code_, Value(kTime));
      if (expr.kind == ExprKind::WindowStart) return present(kTime, start_());
      return present(kTime, expr.kind == ExprKind::WindowEnd ? end_() : end_() - 1);
  }
}

void WindowView::change_timer(size_t part, HandlerOf handler, const plan::Statement& statement,
                              ir::Value time) const {
  if (handler == &Trigger::on_clear) return;
  const bool is_event = statement.kind == StatementKind::SetEventTimer ||
                        statement.kind == StatementKind::CancelEventTimer;
  const lower::TriggerPart& trigger = op_.parts[part];
  const state::Field& armed = is_event ? trigger.armed_event : trigger.armed_clock;
  const ir::Value bit = code_.word(int64_t{1} << part);
  if (statement.kind == StatementKind::CancelEventTimer ||
      statement.kind == StatementKind::CancelProcessingTimer) {
    if (armed.exists()) store_raw(entry_, armed, code_.word(kBeforeAll));
    site_.call(primitives::cancel_timer, code_.bit(is_event), entry_, start_(), end_(), time, bit);
    return;
  }
  const bool remembers = armed.exists() && handler == &Trigger::on_element;
  code_.when(
      remembers ? differ(load_raw(entry_, armed), time) : code_.bit(true),
      [&] {
        if (remembers) store_raw(entry_, armed, time);
        site_.call(primitives::set_timer, code_.bit(is_event), entry_, start_(), end_(), time, bit,
                   site_.address(&statement.span));
      },
      ir::Odds::Rare);
}

ir::Value WindowView::run_part(size_t part, HandlerOf handler,
                               std::span<const Scalar> arguments) const {
  const lower::TriggerPart& trigger = op_.parts[part];
  return run_handler({site_,
                      entry_,
                      trigger.state,
                      arguments,
                      {},
                      [&](const plan::Expr& expr) { return leaf(expr); },
                      [&](const plan::Statement& statement, ir::Value time) {
                        change_timer(part, handler, statement, time);
                      }},
                     trigger.trigger.*handler);
}

ir::Value WindowView::run(HandlerOf handler, ir::Value parts) const {
  ir::Value action = code_.word(0);
  for (size_t part = 0; part < op_.parts.size(); ++part) {
    if ((op_.parts[part].trigger.*handler).body.empty()) continue;
    const ir::Variable result = code_.variable(code_.word(0));
    code_.when(differ(parts & (1 << part), 0), [&] { result.set(run_part(part, handler, {})); });
    action = action | result.get();
  }
  return action;
}

ir::Value WindowView::run(HandlerOf handler) const { return run(handler, code_.word(-1)); }

ir::Value WindowView::run_on_element(std::span<const std::vector<Scalar>> arguments) const {
  ir::Value action = code_.word(0);
  for (size_t part = 0; part < arguments.size(); ++part) {
    action = action | run_part(part, &Trigger::on_element, arguments[part]);
  }
  return action;
}

void WindowView::disarm() const {
  for (const lower::TriggerPart& part : op_.parts) {
    for (const state::Field* armed : {&part.armed_event, &part.armed_clock}) {
      if (armed->exists()) store_raw(entry_, *armed, code_.word(kBeforeAll));
    }
  }
}

void WindowView::restart_trigger() const {
  if (spec_.at_last.exists()) store_raw(entry_, spec_.at_last, code_.word(0));
  disarm();
  run(&Trigger::on_merge);
}

}  // namespace flowjit::codegen
