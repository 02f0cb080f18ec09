#include <utility>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/records.h"

// The stages that pass or hold whole rows.
namespace flowjit::codegen {

using ir::Odds;
using operators::Cursor;

void take_distinct(const Site& site, Row row) {
  ir::Function& code = site.code();
  const plan::Distinct& distinct = *site.as<plan::Distinct>();
  if (distinct.within) {
    code.when(
        row.time + (*distinct.within - 1) <= site.watermark(),
        [&] { drop_late(site, row, site.watermark()); }, Odds::Rare);
  }
  const KeyProbe probe(site, site.spec<operators::KeyedSpec>()->entry.layout, distinct.keys, row);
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

void take_reordered(const Site& site, Row row) {
  ir::Function& code = site.code();
  const ir::Value watermark = site.watermark();
  code.when(differ(row.time - 1, watermark), [&] {
    code.when(row.time <= watermark, [&] { drop_late(site, row, watermark); }, Odds::Rare);
    store_row(site, site.call(primitives::hold_reordered, row.time), site.stage().held[0], row);
    code.jump(row.dropped);
  });
  give(site, std::move(row));
}

void take_ranked(const Site& site, const Row& row) {
  const ir::Value record = site.call(primitives::create_ranked);
  store_row(site, record, site.stage().held[0], row);
  site.call(primitives::add_ranked, record);
}

void define_release_hook(Unit& unit, size_t stage) {
  define_hook(unit, stage, operators::Hook::Row, [](const Site& site) {
    ir::Function& code = site.code();
    Row row = load_row(code.parameter(1), site.stage().held[0], code.parameter(2), code.exit());
    if (const auto* top = site.as<plan::Top>())
      row.columns[top->rank] = present(kInt, code.parameter(3));
    give(site, std::move(row));
  });
}

void take_in_union(const Site& site, Row row, size_t side) {
  const plan::Union& both = *site.as<plan::Union>();
  const auto columns = std::exchange(row.columns, {});
  for (const auto [from, to] : side == 0 ? both.left : both.right) {
    if (columns.contains(from)) row.columns[to] = columns.at(from);
  }
  if (row.pass == Pass::Check) return give(site, std::move(row));
  give_outlined(site, row);
}

void take_limited(const Site& site, Row row) {
  ir::Function& code = site.code();
  const int64_t limit = site.as<plan::Limit>()->count;
  const ir::Value taken = site.cursor(offsetof(Cursor, arrivals));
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
          inside.cursor(offsetof(Cursor, watermark)).store(end);
          pass_watermark(inside, {end});
        });
      },
      Odds::Rare);
}

ir::Value is_satisfied(const Site& site) {
  const std::vector<operators::StageSpec>& specs = site.unit().plan.machine.stages;
  std::vector<ir::Value> satisfied(specs.size());
  for (size_t index = specs.size(); index-- > site.index();) {
    ir::Value& own = satisfied[index] = site.code().bit(!specs[index].readers.empty());
    for (const size_t reader : specs[index].readers) own = own & satisfied[reader];
    if (const auto* limit = std::get_if<operators::LimitSpec>(&specs[index].state)) {
      own = own | (site.at_stage(index).cursor(offsetof(Cursor, arrivals)).load() >= limit->count);
    }
  }
  return satisfied[site.index()];
}

}  // namespace flowjit::codegen
