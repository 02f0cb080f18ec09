#include "compiler/codegen/operators/key_turn.h"

#include "compiler/codegen/state/records.h"
#include "compiler/plan/event_times.h"

namespace flowjit::codegen {

KeyTurn::KeyTurn(const Site& site, ir::Value entry)
    : site_(site),
      code_(site.code()),
      op_(site.get<lower::Processing>()),
      entry_(entry),
      earliest_{code_.variable(code_.word(kAfterAll)), code_.variable(code_.word(kAfterAll))} {}

KeyTurn::KeyTurn(const Site& site, const Row& row, ir::Value ordinal) : KeyTurn(site, {}) {
  row_ = &row;
  ordinal_ = ordinal;
  entry_ = probe_.emplace(site, op_.entry, op_.logic->keys, row)
               .find(site.table(), [&] { return workspace(); }, ir::Odds::Even);
}

ir::Value KeyTurn::workspace() const {
  return site_.cursor(&operators::ProcessCursor::workspace).load(ir::Kind::Pointer);
}

void KeyTurn::set_timer(const operators::ProcessSpec::Timer& timer, const Scalar& time) const {
  store(site_, entry_, timer.time, time);
  const ir::Variable& earliest = earliest_.at(static_cast<size_t>(timer.domain));
  earliest.set(time.null.select(earliest.get(), min(earliest.get(), time.value)));
}

void KeyTurn::stop_if(ir::Value condition, const Span& span, const char* cause) const {
  site_.rarely(condition, [&] {
    site_.call(primitives::stop_for_key, key(), site_.address(cause), site_.address(&span),
               row_ != nullptr ? row_->origin() : code_.word(Origin().bits));
  });
}

void KeyTurn::end(ir::Value is_blank) const {
  const auto free = [&] { site_.call(primitives::erase_key, site_.table(), entry_); };
  // After a timer, the runtime looks for the next.
  if (row_ == nullptr) return code_.when(is_blank, free);

  const ir::Value is_new =
      equal(entry_.bits_as(ir::Kind::Word), workspace().bits_as(ir::Kind::Word));
  const auto keep = [&] {
    if (op_.latest.exists()) store_raw(entry_, op_.latest, row_->time);
    ir::Value is_sooner = code_.bit(false);
    for (size_t domain = 0; domain < earliest_.size(); ++domain) {
      const state::Field& scheduled = op_.scheduled.at(domain);
      if (scheduled.exists())
        is_sooner = is_sooner | (earliest_.at(domain).get() < load_raw(entry_, scheduled));
    }
    code_.when(
        is_new, [&] { site_.call(primitives::keep_entry, key(), ordinal_); },
        [&] { code_.when(is_sooner, [&] { site_.call(primitives::schedule_entry, entry_); }); });
  };
  code_.when(is_blank, [&] { code_.when(!is_new, free); }, keep);
}

void take_in_time_order(const Site& site, Row row, const RowTurn& turn) {
  if (!commit(site, row)) return;
  const auto& op = site.get<lower::Processing>();
  ir::Function& code = site.code();
  const ir::Value arrivals = site.cursor(&Cursor::arrivals);
  op.is_stamped ? take_ordinal(site) : void(increment(arrivals));
  if (op.logic->waits()) {
    const ir::Value watermark = site.watermark();
    if (!op.logic->has_event_time) row.time = max(row.time, watermark + 1);
    code.when(differ(row.time - 1, watermark), [&] {
      if (op.logic->has_event_time)
        site.rarely(row.time <= watermark, [&] { drop_late(site, row, watermark); });
      store_row(site, site.call(primitives::hold_for_process, row.time), op.waiting_row, row);
      code.jump(row.dropped);
    });
  }
  turn(site, std::move(row), arrivals.load());
}

void define_release_hook(Unit& unit, const lower::Processing& op, const RowTurn& turn) {
  define_hook(unit, op, op.waiting.release, "release",
              [&](const Site& site, ir::Value held, ir::Value time) {
                turn(site, load_row(held, op.waiting_row, time, site.code().exit()),
                     load_raw(held, op.waiting.ordinal));
              });
}

Row row_of_keys(const Site& site, ir::Value key, ir::Value time, ir::Value flushed) {
  const auto& op = site.get<lower::Processing>();
  ir::Function& code = site.code();
  Row row = Row::made(min(time, code.word(plan::event_time_range(site.plan()).last)), flushed,
                      code.exit());
  for (size_t index = 0; index < op.logic->keys.size(); ++index) {
    row.columns[op.logic->keys[index]] = load(key, op.entry.keys()[index]);
  }
  return row;
}

}  // namespace flowjit::codegen
