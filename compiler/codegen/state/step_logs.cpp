#include "compiler/codegen/state/step_logs.h"

namespace flowjit::codegen {

using lower::Group;

Contribution for_step(const Site& site, Contribution row, size_t step) {
  const std::vector<lower::Operands>& planned = site.get<lower::Match>().aggregation.operands;
  for (size_t index = 0; index < planned.size(); ++index) {
    if (planned[index].step.value_or(step) != step)
      row.operands[index].taken = site.code().bit(false);
  }
  return row;
}

void store_taken_row(const Site& site, ir::Value item, const Contribution& row) {
  const lower::Match::BacklogRow& fields = site.get<lower::Match>().backlog_row;
  store_raw(item, fields.number, row.arrival);
  store_raw(item, fields.time, row.time);
  store_contribution(site, item, row);
}

Contribution load_taken_row(const Site& site, ir::Value item, size_t step) {
  const lower::Match::BacklogRow& fields = site.get<lower::Match>().backlog_row;
  return for_step(
      site,
      {load_contribution(site, item), load_raw(item, fields.time), load_raw(item, fields.number)},
      step);
}

StepLogs::StepLogs(const Site& site, ir::Value entry)
    : site_(site), code_(site.code()), op_(site.get<lower::Match>()), entry_(entry) {}

ir::Value StepLogs::has_rows() const {
  ir::Value any = code_.bit(false);
  for (const auto& [step, log] : op_.logs) any = any | !rows_of(log).is_empty();
  return any;
}

ir::Value StepLogs::number_at(const RingView& rows, ir::Value position) const {
  return load_raw(rows.at(position), op_.backlog_row.number);
}

void StepLogs::add(size_t step, const Contribution& row) const {
  const RingView rows = rows_of(op_.logs.at(step));
  const ir::Variable is_new = code_.variable(code_.bit(true));
  code_.when(!rows.is_empty(),
             [&] { is_new.set(differ(number_at(rows, rows.tail() - 1), row.arrival)); });
  code_.when(is_new.get(),
             [&] { store_taken_row(site_, rows.push(), for_step(site_, row, step)); });
}

void StepLogs::take(size_t step, const Contribution& row, ir::Value attempt) const {
  add(step, row);
  note(op_.logs.at(step), attempt, row.arrival, row.arrival);
}

void StepLogs::note(const lower::Match::Log& log, ir::Value attempt, ir::Value first,
                    ir::Value last) const {
  const ir::Value earlier = load_raw(attempt, log.first);
  store_raw(attempt, log.first, earlier.is_zero().select(first, earlier));
  store_raw(attempt, log.last, last);
  store_raw(attempt, op_.attempt.last, last);
}

void StepLogs::catch_up(size_t step, ir::Value attempt) const {
  const lower::Match::Log& log = op_.logs.at(step);
  const RingView rows = rows_of(log);
  code_.when(!rows.is_empty(), [&] {
    const ir::Value newest = number_at(rows, rows.tail() - 1);
    const ir::Value own = load_raw(attempt, op_.attempt.last);
    code_.when(newest > own, [&] { note(log, attempt, own + 1, newest); });
  });
}

void StepLogs::settle(ir::Value attempt) const {
  if (op_.logs.empty()) return;
  code_.when(has_rows(), [&] {
    site_.call_timeless("settle", {entry_, attempt}, [](const Site& inside) {
      StepLogs(inside, inside.code().parameter(1)).write_settle(inside.code().parameter(2));
    });
  });
}

ir::Value StepLogs::search(const RingView& rows, ir::Value number) const {
  const ir::Variable low = code_.variable(rows.head());
  const ir::Variable high = code_.variable(rows.tail());
  code_.repeat([&](ir::Label done) {
    code_.jump_if(equal(low.get(), high.get()), done);
    const ir::Value middle = low.get() + ((high.get() - low.get()) >> 1);
    code_.when(
        number_at(rows, middle) < number, [&] { low.set(middle + 1); }, [&] { high.set(middle); });
  });
  return low.get();
}

void StepLogs::write_settle(ir::Value attempt) const {
  for (const auto& each : op_.logs) {
    const lower::Match::Log& log = each.second;
    const RingView rows = rows_of(log);
    const ir::Value first = load_raw(attempt, log.first);
    code_.when(!first.is_zero(), [&] {
      const ir::Value end = search(rows, load_raw(attempt, log.last) + 1);
      code_.count(search(rows, first), end, [&](ir::Value position) {
        accumulate(site_, Group::Mergeable, attempt.at(op_.attempt.totals),
                   load_taken_row(site_, rows.at(position), each.first));
      });
      store_raw(attempt, log.first, code_.word(0));
    });
  }
}

void StepLogs::drop_before(ir::Value number) const {
  for (const auto& [step, log] : op_.logs) {
    rows_of(log).pop_while(
        [&](ir::Value row) { return load_raw(row, op_.backlog_row.number) < number; });
  }
}

}  // namespace flowjit::codegen
