#include "compiler/codegen/operators/key_turn.h"

#include "compiler/codegen/quiet_stretch.h"
#include "compiler/codegen/state/records.h"
#include "compiler/plan/event_times.h"
#include "runtime/state/ring.h"

namespace flowjit::codegen {

using operators::ProcessCursor;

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
  return site_.cursor(&ProcessCursor::workspace).load(ir::Kind::Pointer);
}

void KeyTurn::set_timer(const operators::ProcessSpec::Timer& timer, const Scalar& time) const {
  store(site_, entry_, timer.time, time);
  const ir::Variable& earliest = earliest_.at(static_cast<size_t>(timer.domain));
  earliest.set(time.null.select(earliest.get(), min(earliest.get(), time.value)));
}

void KeyTurn::pass(ir::Value now) const {
  if (op_.by_key) store_raw(entry_, op_.horizon, now + 1);
}

void KeyTurn::stop_if(ir::Value condition, const Span& span, const char* cause) const {
  site_.rarely(condition, [&] {
    site_.call(primitives::stop_for_key, key(), site_.address(cause), site_.address(&span),
               row_ != nullptr ? row_->origin() : code_.word(Origin().bits));
  });
}

void KeyTurn::free() const { site_.call(primitives::free_entry, entry_); }

void KeyTurn::note_blank(const operators::KeyMarks& marks) const {
  using operators::ProcessCursor;
  const ir::Value log = site_.cursor(&ProcessCursor::full_log).load(ir::Kind::Pointer);
  const auto replace_oldest = [&] {
    constexpr int64_t kMarksAhead = 16;
    const RingView ring(site_, log, marks.mark);
    const ir::Value head = ring.head();
    const ir::Value mark = ring.at(head);
    ring.at(head + kMarksAhead).prefetch();
    const ir::Value floor = site_.cursor(&ProcessCursor::floor).load(ir::Kind::Pointer);
    floor.store(max(floor.load(), load_raw(mark, marks.horizon)));
    code_.copy(mark, key(), marks.mark.key_size());
    store_raw(mark, marks.horizon, row_->time);
    ring.set_head(head + 1);
    ring.set_tail(ring.tail() + 1);
  };
  code_.when(
      log.is_zero() | (site_.cursor(&ProcessCursor::idle).load() < ProcessCursor::kMostIdle),
      [&] { site_.call(primitives::keep_blank, key(), row_->time); }, replace_oldest);
}

void KeyTurn::end(ir::Value is_blank) const {
  // After a timer, the runtime looks for the next.
  if (row_ == nullptr) return code_.when(is_blank, [&] { free(); });
  if (op_.latest.exists()) store_raw(entry_, op_.latest, row_->time);
  if (op_.by_key) store_raw(entry_, op_.horizon, row_->time);
  code_.when(
      equal(entry_.bits_as(ir::Kind::Word), workspace().bits_as(ir::Kind::Word)),
      [&] {
        code_.when(
            !is_blank, [&] { site_.call(primitives::keep_entry, key(), ordinal_); },
            [&] {
              if (op_.by_key) note_blank(*op_.by_key);
            });
      },
      [&] { settle(is_blank); });
}

// An idle entry that gets state is as a new one would be.
void KeyTurn::settle(ir::Value is_blank) const {
  const ir::Value idle = site_.cursor(&ProcessCursor::idle);
  const ir::Value was_idle = differ(load_raw(entry_, op_.is_idle), 0);
  const auto rest = [&] {
    const ir::Value others = idle.load() - was_idle.to(ir::Kind::Word);
    code_.when((others >= ProcessCursor::kMostIdle) | holds_much_room(),
               [&] {
                 idle.store(others);
                 free();
               },
               [&] {
                 idle.store(others + 1);
                 store_raw(entry_, op_.is_idle, code_.bit(true));
               });
  };
  const auto go_on = [&] {
    const ir::Variable is_sooner = code_.variable(is_due_sooner());
    code_.when(was_idle, [&] {
      increment(idle, -1);
      store_raw(entry_, op_.is_idle, code_.bit(false));
      // A row that has waited may give it a lesser serial, and so an earlier turn.
      is_sooner.set(is_sooner.get() | (ordinal_ < load_raw(entry_, op_.serial)));
      store_raw(entry_, op_.serial, ordinal_);
    });
    if (op_.tickets.exists())
      site_.rarely(is_sooner.get(), [&] { site_.call(primitives::schedule_entry, entry_); });
  };
  code_.when(is_blank, [&] { code_.when(holds_much_room() | !was_idle, rest); }, go_on);
}

ir::Value KeyTurn::is_due_sooner() const {
  ir::Value is_so = code_.bit(false);
  for (size_t domain = 0; domain < earliest_.size(); ++domain) {
    const state::Field& scheduled = op_.scheduled.at(domain);
    if (!scheduled.exists()) continue;
    ir::Value due = earliest_.at(domain).get();
    if (op_.lifetime && domain == static_cast<size_t>(operators::TimeDomain::Event))
      due = min(due, row_->time + (*op_.lifetime - 1));
    is_so = is_so | (due < load_raw(entry_, scheduled));
  }
  return is_so;
}

ir::Value KeyTurn::holds_much_room() const {
  constexpr int64_t kFewItems = 16;
  ir::Value holds = code_.bit(false);
  for (const state::Field& field : op_.entry.fields()) {
    if (field.items)
      holds = holds |
              (address_of(entry_, field).at(offsetof(state::Ring, capacity)).load() > kFewItems);
    if (field.collection) holds = holds | !load_raw(entry_, field).is_zero();
  }
  return holds;
}

void take_in_time_order(const Site& site, Row row, const RowTurn& turn) {
  if (!commit(site, row)) return;
  const auto& op = site.get<lower::Processing>();
  ir::Function& code = site.code();
  const ir::Value arrivals = site.cursor(&Cursor::arrivals);
  op.is_stamped ? take_ordinal(site) : void(increment(arrivals));
  const ir::Label is_due = code.label();
  // The watermark need not be brought up to date, unless something else has moved it further.
  if (const QuietStretch* quiet = quiet_stretch_of(site)) {
    ir::Value is_next =
        quiet->has_just_reached(row.time) & (row.time > site.cursor(&Cursor::watermark).load());
    if (op.by_key) is_next = is_next & (row.time <= site.cursor(&Cursor::deadline).load());
    code.jump_if(is_next, is_due, ir::Odds::Usual);
  }
  if (op.logic->waits()) {
    const ir::Value watermark = site.watermark();
    if (!op.logic->has_event_time) row.time = max(row.time, watermark + 1);
    code.when(op.by_key ? row.time - 1 > watermark : differ(row.time - 1, watermark), [&] {
      if (op.logic->has_event_time && !op.by_key)
        site.rarely(row.time <= watermark, [&] { drop_late(site, row, watermark); });
      store_row(site, site.call(primitives::hold_for_process, row.time), op.waiting_row, row);
      code.jump(row.dropped);
    });
    // The row may be behind the watermark, or some timers may be.
    if (op.by_key) {
      site.rarely((row.time <= watermark) | (site.cursor(&Cursor::deadline).load() < row.time),
                  [&] {
                    const KeyProbe key(site, op.entry, op.logic->keys, row);
                    code.when(!site.call(primitives::catch_up_key, key.spill(), row.time),
                              [&] { drop_late(site, row, watermark); });
                  });
    }
  }
  code.place(is_due);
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
