#include <fmt/format.h>
#include <algorithm>

#include "compiler/codegen/operators/key_turn.h"
#include "compiler/codegen/state/container_view.h"
#include "compiler/codegen/values/handler.h"
#include "compiler/plan/failures.h"

namespace flowjit::codegen {
namespace {

using operators::TimeDomain;
using Timer = operators::ProcessSpec::Timer;

ir::Value has_first_value(const Site& site, ir::Value entry, const state::Field& field) {
  if (state::is_container(field)) return ContainerView(site, entry, field).size().is_zero();
  const Scalar value = load(entry, field);
  if (field.initial.is_null()) return value.null;
  const Scalar first = literal(site.code(), field.initial);
  // It must read the same after the key has been freed, so -0.0 is not 0.0.
  if (value.type == kFloat)
    return (!value.null) &
           equal(value.value.bits_as(ir::Kind::Word), first.value.bits_as(ir::Kind::Word));
  const auto as_bytes = [](Scalar each) {
    if (each.is_text()) each.type = kBytes;
    return each;
  };
  return (!value.null) & is_equal(as_bytes(value), as_bytes(first));
}

ir::Value is_blank(const Site& site, ir::Value entry) {
  ir::Value all = site.code().bit(true);
  for (const state::Field& field : site.get<lower::Process>().state)
    all = all & has_first_value(site, entry, field);
  return all;
}

// One run of a handler.
class ProcessTurn {
 public:
  // What has brought it about.
  struct Event {
    ir::Value now;
    const Timer* timer = nullptr;
    ir::Value horizon;        // Of a timer.
    bool is_in_loop = false;  // Then one `emit` has the later stages' code in place.
  };

  ProcessTurn(const KeyTurn& turn, const Row& row, Event event)
      : turn_(turn),
        site_(turn.site()),
        code_(site_.code()),
        op_(site_.get<lower::Process>()),
        row_(row),
        event_(event) {}

  void run(const plan::Handler& handler) {
    run_handler(
        {.site = site_,
         .record = turn_.entry(),
         .state = op_.state,
         .leaf = [&](const plan::Expr& expr) { return leaf(expr); },
         .row = &row_,
         .emit_or_clear =
             [&](const plan::Statement& statement, const Scope& scope) {
               statement.kind == plan::StatementKind::Emit
                   ? emit(op_.logical->emits[statement.index], scope)
                   : reset(site_, turn_.entry().at(op_.variables_at), op_.variables);
             },
         .state_changed = [&](const plan::Statement& statement) { check_change(statement); }},
        handler);
    turn_.end(is_blank(site_, turn_.entry()));
  }

 private:
  Scalar leaf(const plan::Expr& expr) const {
    if (expr.kind == plan::ExprKind::Now) return present(kTime, event_.now);
    return present(kTime,
                   expr.kind == plan::ExprKind::Clock ? site_.clock() : site_.shown_watermark());
  }

  void emit(std::span<const plan::Definition> definitions, const Scope& scope) {
    const plan::Process& process = *op_.logical;
    const ir::Label done = code_.label();
    Row given = row_;
    if (!process.passes_rows) given.origin = [&code = code_] { return code.word(Origin().bits); };
    given.dropped = given.rejected = done;
    for (const plan::ColumnId id : process.columns)
      given.columns[id] = literal(code_, Value(site_.plan().columns[id].type));
    for (const auto& [column, value] : definitions) given.columns[column] = evaluate(scope, *value);
    std::exchange(event_.is_in_loop, false) ? give(site_, std::move(given))
                                            : give_outlined(site_, given);
    code_.place(done);
  }

  void check_change(const plan::Statement& statement) const {
    const state::Field& field = op_.state[statement.index];
    if (state::is_container(field)) {
      return turn_.stop_if(ContainerView(site_, turn_.entry(), field).size() > plan::kMaxElements,
                           statement.span, plan::kTooManyElements);
    }
    const auto timer = std::ranges::find(op_.timers, field.offset,
                                         [](const Timer& each) { return each.time.offset; });
    if (timer != op_.timers.end()) settle_timer(*timer, statement.span);
  }

  void settle_timer(const Timer& timer, const Span& span) const {
    Scalar time = load(turn_.entry(), timer.time);
    const bool repeats = event_.timer != nullptr && event_.timer->domain == timer.domain;
    if (repeats) {
      turn_.stop_if((!time.null) & (time.value <= event_.now), span, plan::kTimerNotLater);
    } else {
      time.value = max(time.value, timer.domain == TimeDomain::Event ? row_.time : site_.clock());
    }
    if (timer.is_dropped.exists()) {
      store_raw(turn_.entry(), timer.is_dropped,
                repeats ? time.value > event_.horizon : code_.bit(false));
    }
    turn_.set_timer(timer, time);
  }

  const KeyTurn& turn_;
  const Site& site_;
  ir::Function& code_;
  const lower::Process& op_;
  const Row& row_;
  Event event_;
};

RowTurn row_turn(bool is_in_loop) {
  return [is_in_loop](const Site& site, const Row& row, ir::Value ordinal) {
    const KeyTurn turn(site, row, ordinal);
    ProcessTurn(turn, row, {.now = row.time, .is_in_loop = is_in_loop})
        .run(site.get<lower::Process>().logical->on_element);
  };
}

}  // namespace

void take(const Site& site, const lower::Process& /*op*/, Row row, size_t /*side*/) {
  take_in_time_order(site, std::move(row), row_turn(true));
}

void define_hooks(Unit& unit, const lower::Process& op) {
  define_release_hook(unit, op, row_turn(false));
  // An upgrade may have dropped all that an entry held.
  define_hook(unit, op, op.rebuild, "rebuild", [](const Site& site, ir::Value entry) {
    KeyTurn(site, entry).end(is_blank(site, entry));
  });
  auto timer = op.timers.begin();
  for (size_t index = 0; index < op.state.size(); ++index) {
    if (!op.logical->state[index].is_timer()) continue;
    define_hook(unit, op, timer->run, fmt::format("timer{}", index),
                [&](const Site& site, ir::Value entry, ir::Value now, ir::Value horizon) {
                  // The wall clock is no event time, so its rows come at the watermark's next tick.
                  const ir::Value time =
                      timer->domain == TimeDomain::Event ? now : site.shown_watermark() + 1;
                  const Row row = row_of_keys(site, entry, time, differ(horizon, kAfterAll));
                  const KeyTurn turn(site, entry);
                  if (timer->domain == TimeDomain::Event) turn.pass(now);
                  ProcessTurn(turn, row, {now, &*timer, horizon}).run(op.logical->on_timer[index]);
                });
    ++timer;
  }
}

}  // namespace flowjit::codegen
