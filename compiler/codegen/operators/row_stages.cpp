#include <utility>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/records.h"
#include "compiler/codegen/values/expression.h"
#include "compiler/codegen/values/parts_view.h"

// The stages that pass or hold whole rows.
namespace flowjit::codegen {

using ir::Odds;

void take(const Site& site, const lower::Filter& op, Row row, size_t /*side*/) {
  site.code().when(!evaluate({site, &row}, *op.logical->condition).holds(), [&] {
    Row filtered = row;
    commit(site, filtered);
    site.code().jump(row.dropped);
  });
  give(site, std::move(row));
}

void take(const Site& site, const lower::Compute& op, Row row, size_t /*side*/) {
  define({site, &row}, op.logical->definitions, row);
  give(site, std::move(row));
}

void take(const Site& site, const lower::Unnest& op, Row row, size_t side) {
  const bool is_in_doubt =
      std::exchange(row.is_outlined, false) || (row.is_untouched && site.stage().may_reject[side]);
  if (!is_in_doubt && !commit(site, row)) return;
  ir::Function& code = site.code();
  const Scalar list = row.columns.at(op.logical->list);
  const PartsView elements(list);
  const ir::Value count = max(elements.size(), code.word(op.logical->keep_empty ? 1 : 0));
  if (row.is_untouched && row.pass == Pass::Run) {
    // The first copy must not change state if the second is bad.
    code.when(count > 1, [&] { validate(site, side, row); });
    code.when(count.is_zero(), [&] {
      Row dropped = row;
      commit(site, dropped);
    });
  }
  code.count(code.word(0), count, [&](ir::Value index) {
    Row copy = row;
    const ir::Label next = copy.dropped = code.label();
    if (row.pass == Pass::Run) copy.rejected = next;
    copy.columns[op.logical->element] = elements.at(index, list.type.element());
    give(site, std::move(copy));
    code.place(next);
  });
}

void take(const Site& site, const lower::Distinct& op, Row row, size_t /*side*/) {
  if (!commit(site, row)) return;
  ir::Function& code = site.code();
  if (op.lifetime) {
    code.when(
        row.time + (*op.lifetime - 1) <= site.watermark(),
        [&] { drop_late(site, row, site.watermark()); }, Odds::Rare);
  }
  const KeyProbe probe(site, op.entry, site.stage().keys(), row);
  const ir::Label is_first = code.label();
  probe.find(
      site.table(),
      [&] {
        const ir::Value entry = site.call(primitives::insert_entry, probe.spill(), row.time);
        code.jump(is_first);
        return entry;
      },
      Odds::Even);
  code.jump(row.dropped);
  code.place(is_first);
  give(site, std::move(row));
}

void take(const Site& site, const lower::Reorder& op, Row row, size_t /*side*/) {
  if (!commit(site, row)) return;
  ir::Function& code = site.code();
  const ir::Value watermark = site.watermark();
  const bool passes_late =
      std::get<plan::Reorder>(site.stage().logical->operation).passes_late_rows;
  code.when(passes_late ? row.time - 1 > watermark : differ(row.time - 1, watermark), [&] {
    if (!passes_late)
      code.when(row.time <= watermark, [&] { drop_late(site, row, watermark); }, Odds::Rare);
    take_ordinal(site);
    store_row(site, site.call(primitives::hold_reordered, row.time), op.held, row);
    code.jump(row.dropped);
  });
  give(site, std::move(row));
}

namespace {

void drop_if_under_the_bar(const Site& site, const lower::Ranking& op, const Row& row) {
  ir::Function& code = site.code();
  const ir::Label may_pass = code.label();
  const ir::Value entry = KeyProbe(site, op.bars, op.bar_columns, row).find(site.table(), [&] {
    code.jump(may_pass);
    return code.address(nullptr);
  });
  const ir::Value bar =
      record_at(site.cursor(&operators::RankingCursor::rows).load(ir::Kind::Pointer),
                address_of(entry, op.bar).load(ir::Kind::I32));
  for (const auto [id, descending] : op.sort_keys) {
    const Scalar& own = row.columns.at(id);
    const Scalar theirs = load(bar, op.held.field(id));
    code.jump_if(own.null | theirs.null, may_pass, Odds::Rare);
    const auto is_before = [descending](const Scalar& a, const Scalar& b) {
      return descending ? is_less(b, a) : is_less(a, b);
    };
    code.jump_if(is_before(own, theirs), may_pass, Odds::Rare);
    code.jump_if(is_before(theirs, own), row.dropped);
  }
  if (!op.with_ties) code.jump(row.dropped);
  code.place(may_pass);
}

}  // namespace

void take(const Site& site, const lower::Ranking& op, Row row, size_t /*side*/) {
  if (!commit(site, row)) return;
  if (op.bar.exists()) drop_if_under_the_bar(site, op, row);
  take_ordinal(site);
  const ir::Value record = site.call(primitives::create_ranked);
  store_row(site, record, op.held, row);
  site.call(primitives::add_ranked, record);
}

void define_hooks(Unit& unit, const lower::Reorder& op) {
  define_hook(unit, op, op.waiting.release, "release",
              [&](const Site& site, ir::Value held, ir::Value time) {
                give(site, load_row(held, op.held, time, site.code().exit()));
              });
}

void define_hooks(Unit& unit, const lower::Ranking& op) {
  define_hook(unit, op, op.release, "release",
              [&](const Site& site, ir::Value held, ir::Value time, ir::Value rank) {
                Row row = load_row(held, op.held, time, site.code().exit());
                if (op.rank) row.columns[*op.rank] = present(kInt, rank);
                give(site, std::move(row));
              });
}

void take(const Site& site, const lower::Union& op, Row row, size_t side) {
  if (!std::exchange(row.is_outlined, false)) {
    if (row.is_untouched && site.stage().may_reject[side]) validate(site, side, row);
    if (!commit(site, row)) return;
  }
  const plan::Union& both = *op.logical;
  const auto columns = std::exchange(row.columns, {});
  for (const auto [from, to] : side == 0 ? both.left : both.right) {
    if (columns.contains(from)) row.columns[to] = columns.at(from);
  }
  if (row.pass == Pass::Check) return give(site, std::move(row));
  give_outlined(site, row);
}

void take(const Site& site, const lower::Limit& op, Row row, size_t /*side*/) {
  if (!commit(site, row)) return;
  ir::Function& code = site.code();
  const int64_t limit = op.count;
  const ir::Value taken = site.cursor(&Cursor::arrivals);
  code.jump_if(taken.load() >= limit, row.dropped);
  const ir::Value is_last = equal(increment(taken), limit);
  const ir::Label given = code.label();
  row.dropped = row.rejected = given;
  give(site, std::move(row));
  code.place(given);
  code.when(
      is_last,
      [&] {
        site.call_outlined("end", {}, [](const Site& inside) {
          const ir::Value end = inside.code().word(kAfterAll);
          inside.cursor(&Cursor::watermark).store(end);
          pass_watermark(inside, {end});
        });
      },
      Odds::Rare);
}

ir::Value is_satisfied(const Site& site) {
  const auto& specs = site.unit().plan.machine.stages;
  std::vector<ir::Value> satisfied(specs.size());
  for (size_t index = specs.size(); index-- > site.index();) {
    ir::Value& own = satisfied[index] = site.code().bit(!specs[index]->readers.empty());
    for (const size_t reader : specs[index]->readers) own = own & satisfied[reader];
    if (const auto* limit = site.at_stage(index).as<lower::Limit>()) {
      own = own | (site.at_stage(index).cursor(&Cursor::arrivals).load() >= limit->count);
    }
  }
  return satisfied[site.index()];
}

}  // namespace flowjit::codegen
