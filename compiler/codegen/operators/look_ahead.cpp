#include <utility>
#include <vector>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/history.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/rebuild.h"
#include "compiler/codegen/values/expression.h"

namespace flowjit::codegen {
namespace {

using operators::LookAheadCursor;

RingView queue_of(const Site& site) {
  return {site, site.cursor(&LookAheadCursor::waiting).load(ir::Kind::Pointer),
          site.get<lower::LookAhead>().queue};
}

// The first row that waits, with its key's entry.
class FirstRow {
 public:
  FirstRow(const Site& site, const Row& row, ir::Value entry)
      : site_(site),
        code_(site.code()),
        op_(site.get<lower::LookAhead>()),
        rolling_(*op_.logical),
        row_(row),
        entry_(entry),
        values_(site, entry, op_.values),
        number_(values_.head()),
        run_(load_raw(values_.at(number_), op_.item_run)) {}

  // Whether the key has expired since, and so has no more rows for it.
  ir::Value is_cut_off() const { return run_ < load_raw(entry_, op_.run); }

  // All that it counts in rows.
  ir::Value has_its_rows() const {
    const ir::Value later = values_.tail() - number_ - 1;
    ir::Value has =
        rolling_.frame == plan::Frame::Rows ? later >= rolling_.offsets().last : code_.bit(true);
    for (size_t index = 0; index < op_.neighbours.size(); ++index) {
      const lower::LookAhead::Neighbour& fields = op_.neighbours[index];
      has = has &
            (fields.before.exists() ? (load_raw(entry_, fields.valued) > number_) | !is_gap(fields)
                                    : later >= rolling_.previous[index].rows_back);
    }
    return has;
  }

  ir::Value has_its_span() const {
    return op_.due.exists() ? load_raw(entry_, op_.latest) > row_.time + rolling_.offsets().last
                            : code_.bit(true);
  }

  std::vector<Scalar> aggregates() const {
    if (!op_.history) return {};
    const HistoryView frame(site_, entry_);
    const plan::Offsets offsets = rolling_.offsets();
    const auto offset_of = [&](ir::Value number) {
      return op_.due.exists() ? frame.time_at(number) - row_.time : number - number_;
    };
    frame.admit_while([&](ir::Value number) {
      return (offset_of(number) <= offsets.last) & is_in_reach(number);
    });
    const ir::Value first = rolling_.alignment == plan::Alignment::Ahead ? number_ : run_;
    frame.evict_while(
        [&](ir::Value number) { return (offset_of(number) < offsets.first) | (number < first); });
    if (op_.due.exists() && op_.by_key) {
      store_raw(entry_, op_.horizon,
                max(load_raw(entry_, op_.horizon), row_.time + (offsets.last + 1)));
    }
    return frame.summarize().aggregates;
  }

  std::vector<Scalar> neighbours() const {
    std::vector<Scalar> values;
    for (const lower::LookAhead::Neighbour& fields : op_.neighbours) {
      values.push_back(
          fields.before.exists()
              ? interpolated(fields)
              : value_at(fields, number_ + rolling_.previous[values.size()].rows_back));
    }
    return values;
  }

 private:
  // Of a row that has come: whether it is no later than the first row's run.
  ir::Value is_in_reach(ir::Value number) const {
    return load_raw(values_.at(max(number, number_)), op_.item_run) <= run_;
  }

  Scalar value_at(const lower::LookAhead::Neighbour& fields, ir::Value number) const {
    const ir::Value held = min(number, values_.tail() - 1);
    Scalar value = load(values_.at(held), fields.value);
    value.null = value.null | (held < number) | !is_in_reach(held);
    return value;
  }

  // Whether the row has a null with a value before it.
  ir::Value is_gap(const lower::LookAhead::Neighbour& fields) const {
    return load(values_.at(number_), fields.value).null & !load(entry_, fields.before).null &
           (load_raw(entry_, fields.before_number) >= run_);
  }

  Scalar interpolated(const lower::LookAhead::Neighbour& fields) const {
    const Scalar own = load(values_.at(number_), fields.value);
    const ScalarVariable result(own);
    code_.when(is_gap(fields) & (load_raw(entry_, fields.valued) > number_), [&] {
      const ir::Variable after = code_.variable(max(load_raw(entry_, fields.scanned), number_));
      code_.repeat([&](ir::Label done) {
        code_.jump_if(
            (after.get() + 1 >= values_.tail()) | !load(values_.at(after.get()), fields.value).null,
            done);
        after.set(after.get() + 1);
      });
      store_raw(entry_, fields.scanned, after.get());
      const auto past = [&](ir::Value number) {
        const ir::Value distance =
            op_.item_time.exists()
                ? load_raw(values_.at(number), op_.item_time) - load_raw(entry_, fields.before_time)
                : number - load_raw(entry_, fields.before_number);
        // It may need all 64 bits.
        return distance.to(ir::Kind::Float) +
               (distance < 0).select(code_.real(0x1p64), code_.real(0));
      };
      const ir::Value start = load(entry_, fields.before).value;
      const Scalar end = value_at(fields, after.get());
      const ir::Value between = (end.value - start) / past(after.get()) * past(number_) + start;
      result.set({kFloat, end.null, equal(past(number_), 0).select(start, between)});
    });
    code_.when(!own.null, [&] {
      store(site_, entry_, fields.before, own);
      store_raw(entry_, fields.before_number, number_);
      if (op_.item_time.exists()) store_raw(entry_, fields.before_time, row_.time);
    });
    return result.get();
  }

  Site site_;
  ir::Function& code_;
  const lower::LookAhead& op_;
  const plan::Rolling& rolling_;
  const Row& row_;
  ir::Value entry_;
  RingView values_;
  ir::Value number_;
  ir::Value run_;
};

// If it cannot, it returns from the function.
void give_first_row(const Site& site, const lower::LookAhead& op) {
  ir::Function& code = site.code();
  const RingView queue = queue_of(site);
  const auto wait = [&](ir::Value time, ir::Value due) {
    site.cursor(&Cursor::first_held).store(time);
    site.cursor(&LookAheadCursor::first_due).store(due);
    code.jump(code.exit());
  };
  const ir::Value never = code.word(kAfterAll);
  code.when(queue.is_empty(), [&] { wait(never, never); });
  const ir::Value held = queue.at(queue.head());
  const ir::Label given = code.label();
  Row row = load_row(held, op.waiting_row, load_raw(held, op.waiting.time), given);
  const ir::Value entry = KeyProbe(site, op.entry, op.logical->keys, row).find(site.table(), [&] {
    wait(row.time, never);
    return code.address(nullptr);
  });
  const FirstRow first(site, row, entry);
  const ir::Value has_rows = first.has_its_rows();
  const ir::Value is_whole = first.is_cut_off() | (has_rows & first.has_its_span());
  const ir::Value due = op.due.exists() ? has_rows.select(load_raw(held, op.due), never) : never;
  const ir::Value has_ended = differ(load_raw(entry, op.is_ended), 0);
  const ir::Value is_ready = is_whole | has_ended | (site.watermark() >= due);
  store_raw(entry, op.is_awaited, !is_ready);
  code.when(!is_ready, [&] { wait(row.time, due); });

  row.flushed = row.flushed | (equal(site.watermark(), kAfterAll) & !is_whole);
  const std::vector<Scalar> aggregates = first.aggregates();
  define_rolling_results(site, row, aggregates, first.neighbours());
  give(site, std::move(row));
  code.place(given);
  const RingView values(site, entry, op.values);
  values.pop();
  if (!op.logical->keys.empty()) values.prefetch_after(values.head() + 1);
  queue.pop();
  site.rarely(has_ended & values.is_empty(), [&] { site.call(primitives::release_entry, entry); });
}

}  // namespace

void take(const Site& site, const lower::LookAhead& op, Row row, size_t /*side*/) {
  const plan::Rolling& rolling = *op.logical;
  ir::Function& code = site.code();
  Contribution contribution = evaluate_contribution(site, row);
  std::vector<Scalar> neighbours;
  neighbours.reserve(rolling.previous.size());
  for (const plan::Previous& each : rolling.previous)
    neighbours.push_back(evaluate({site, &row}, *each.value));
  if (!commit(site, row)) return;

  const ir::Value entry = find_rolling_entry(site, row);
  const RingView values(site, entry, op.values);
  const ir::Value has_ended = differ(load_raw(entry, op.is_ended), 0);
  const ir::Value has_expired =
      rolling.expire ? has_ended | (row.time - *rolling.expire >= load_raw(entry, op.latest))
                     : has_ended;
  store_raw(entry, op.latest, max(load_raw(entry, op.latest), row.time));
  if (op.by_key) store_raw(entry, op.horizon, row.time);
  site.rarely(has_expired, [&] {
    store_raw(entry, op.run, values.tail());
    code.when(has_ended, [&] { site.call(primitives::revive_entry, entry); });
  });

  const ir::Value item = values.push();
  if (!rolling.keys.empty()) values.prefetch_after(values.tail());
  store_raw(item, op.item_run, load_raw(entry, op.run));
  if (op.item_time.exists()) store_raw(item, op.item_time, row.time);
  for (size_t index = 0; index < neighbours.size(); ++index) {
    const lower::LookAhead::Neighbour& fields = op.neighbours[index];
    store(site, item, fields.value, neighbours[index]);
    if (fields.valued.exists())
      store_raw(entry, fields.valued,
                neighbours[index].null.select(load_raw(entry, fields.valued), values.tail()));
  }
  if (op.history) HistoryView(site, entry).append(std::move(contribution));

  const RingView queue = queue_of(site);
  const ir::Value may_be_ready = queue.is_empty() | differ(load_raw(entry, op.is_awaited), 0) |
                                 equal(site.cursor(&LookAheadCursor::first_due).load(), kBeforeAll);
  const ir::Value held = queue.push();
  store_row(site, held, op.waiting_row, row);
  store_raw(held, op.waiting.time, row.time);
  // A span that is behind the watermark ends only once that moves again.
  if (op.due.exists())
    store_raw(held, op.due, max(row.time + rolling.offsets().last, site.watermark() + 1));
  code.when(may_be_ready, [&] {
    site.call(primitives::give_ready);
    pass_held_watermark(site);
  });
}

void define_hooks(Unit& unit, const lower::LookAhead& op) {
  define_rebuild_hook(unit, op);
  define_hook(unit, op, op.give_ready, "give_ready", [&](const Site& site) {
    if (!unit.plan.machine.makes_text)
      return site.code().repeat([&](ir::Label /*done*/) { give_first_row(site, op); });
    give_first_row(site, op);
    site.cursor(&LookAheadCursor::first_due).store(site.code().word(kBeforeAll));
  });
}

}  // namespace flowjit::codegen
