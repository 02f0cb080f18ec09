#include <fmt/format.h>

#include <algorithm>

#include "base/downcast.h"
#include "compiler/interpret/keyed_stage.h"
#include "compiler/plan/failures.h"

namespace flowjit::interpret {
namespace {

using plan::StateKind;

class Process final : public KeyedStage {
 public:
  Process(World& world, const plan::Stage& stage, const plan::Process& op)
      : KeyedStage(world, stage, op), op_(op) {}

 private:
  struct Variables final : Entry {
    explicit Variables(std::span<const plan::StateVariable> declared)
        : declared(declared), values(initial_state(declared)), is_dropped(declared.size()) {}

    bool is_blank() const override {
      return std::ranges::equal(values, declared,
                                [](const Value& value, const plan::StateVariable& variable) {
                                  if (value.is_null() || variable.initial.is_null())
                                    return value.is_null() == variable.initial.is_null();
                                  return part_bytes(variable.type, value.datum()) ==
                                         part_bytes(variable.type, variable.initial.datum());
                                });
    }

    int64_t time_of(size_t index, bool is_clock) const {
      const bool is_set =
          declared[index].kind == (is_clock ? StateKind::ClockTimer : StateKind::EventTimer) &&
          !values[index].is_null() && !is_dropped[index];
      return is_set ? integer(values[index]) : kAfterAll;
    }

    int64_t next_timer(bool is_clock) const override {
      int64_t next = kAfterAll;
      for (size_t index = 0; index < values.size(); ++index)
        next = std::min(next, time_of(index, is_clock));
      return next;
    }

    std::span<const plan::StateVariable> declared;
    std::vector<Value> values;
    std::vector<bool> is_dropped;  // A timer that will not run, since the input has ended.
  };

  std::unique_ptr<Entry> blank_entry() const override {
    return std::make_unique<Variables>(op_.state);
  }

  bool on_row(Entry& entry, const Row& row) override {
    trace(entry.key, [&] { return fmt::format("`on element` at {}", time_text(row.time)); });
    run(op_.on_element, downcast<Variables>(entry), row, row.time, StateKind::Value);
    return true;
  }

  void on_timer(Entry& entry, bool is_clock, int64_t now) override {
    auto& state = downcast<Variables>(entry);
    size_t index = 0;
    while (state.time_of(index, is_clock) != now) ++index;
    state.values[index] = Value(kTime);
    trace(entry.key,
          [&] { return fmt::format("`on {}` at {}", op_.state[index].name, time_text(now)); });
    run(op_.on_timer[index], state, row_of_keys(entry, is_clock ? shown_watermark() + 1 : now), now,
        op_.state[index].kind);
  }

  // `cause` is the kind of the timer that runs it, if one does.
  void run(const plan::Handler& handler, Variables& state, const Row& row, int64_t now,
           StateKind cause) {
    const Scope scope{.row = &row,
                      .now = now,
                      .watermark = shown_watermark(),
                      .clock = world_.clock,
                      .state = state.values};
    const auto act = [&](const plan::Statement& statement, const Scope& inside) {
      if (statement.kind == plan::StatementKind::Emit)
        return give(op_.emits[statement.index], state, inside);
      if (statement.kind == plan::StatementKind::SetState)
        return check_change(statement, state, inside, cause);
      std::ranges::move(initial_state(op_.state), state.values.begin());
    };
    fatally([&] { run_handler(handler, scope, {}, act); }, row.origin);
    trace(state.key, [&] { return describe(state); });
  }

  void give(std::span<const plan::Definition> definitions, const Variables& state,
            const Scope& scope) {
    Row given = *scope.row;
    if (!op_.passes_rows) given.origin = {};
    std::string items;
    for (const auto& [column, value] : definitions) {
      given.values[column] = evaluate(*value, scope);
      if (world_.effects.tracing())
        items += fmt::format("{} {} = {}", items.empty() ? "" : ",",
                             world_.plan.columns[column].name, text(given.values[column]));
    }
    trace(state.key, [&] {
      return (op_.passes_rows ? "emits the row" + std::string(items.empty() ? "" : " with")
                              : "emits") +
             items;
    });
    emit(given);
  }

  void check_change(const plan::Statement& statement, Variables& state, const Scope& scope,
                    StateKind cause) const {
    const plan::StateVariable& variable = op_.state[statement.index];
    Value& value = state.values[statement.index];
    if (variable.kind == StateKind::Container &&
        std::cmp_greater(Parts(value.datum().text).size(), plan::kMaxElements)) {
      stop(state, plan::kTooManyElements, statement.span, scope.row->origin);
    }
    if (!variable.is_timer() || value.is_null()) return;
    const bool is_event = variable.kind == StateKind::EventTimer;
    if (variable.kind != cause) {
      value =
          make_integer(kTime, std::max(integer(value), is_event ? scope.row->time : world_.clock));
    } else if (integer(value) <= scope.now) {
      stop(state, plan::kTimerNotLater, statement.span);
    }
    state.is_dropped[statement.index] =
        has_ended() && is_event && variable.kind == cause && integer(value) > greatest_time();
  }

  std::string describe(const Variables& state) const {
    if (state.is_blank()) return "state: none is kept";
    std::string line = "state:";
    for (size_t index = 0; index < op_.state.size(); ++index) {
      line += fmt::format("{} {} = {}", index == 0 ? "" : ",", op_.state[index].name,
                          text(state.values[index]));
    }
    return line;
  }

  void widen_entry(const Entry& narrow, const Widening& widen, Entry& wide) override {
    const std::vector<Value>& old = downcast<const Variables>(narrow).values;
    for (size_t index = 0; index < old.size(); ++index) {
      downcast<Variables>(wide).values[index] = widen.value(old[index], op_.state[index].type);
    }
  }

  const plan::Process& op_;
};

}  // namespace

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Process& op) {
  return std::make_unique<Process>(world, stage, op);
}

}  // namespace flowjit::interpret
