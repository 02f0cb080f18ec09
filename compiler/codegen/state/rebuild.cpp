#include "compiler/codegen/state/rebuild.h"

#include "compiler/codegen/state/history.h"
#include "runtime/state/collection.h"

namespace flowjit::codegen {
namespace {

void rebuild_from_each(const Site& site, const lower::Aggregating& op, ir::Value totals) {
  const lower::Aggregation& aggregation = op.aggregation;
  for_each_collected(site, load_raw(totals, aggregation.rows), [&](ir::Value record) {
    const Row row = load_row(record, op.held, site.code().word(0), site.code().exit());
    Contribution contribution{.arrival = load_raw(record, aggregation.rows.collection->number)};
    for (const lower::Operands& operands : aggregation.operands) {
      contribution.operands.push_back(operands.is_rebuilt
                                          ? evaluate_operands({site, &row}, operands)
                                          : Operands{site.code().bit(false)});
    }
    accumulate(site, lower::Group::Mergeable, totals, contribution, Only::Rebuilt);
  });
}

}  // namespace

void define_rebuild_hook(Unit& unit, const operators::EntrySpec& spec) {
  const auto& op = unit.plan.stages[spec.index].get<lower::Aggregating>();
  if (!op.aggregation.has(lower::Accumulator::Restored::Rebuilt)) return;
  define_hook(unit, spec, spec.rebuild, "rebuild", [&](const Site& site, ir::Value entry) {
    if (op.history) return HistoryView(site, entry).rebuild();
    rebuild_from_each(site, op, entry.at(spec.totals));
  });
}

}  // namespace flowjit::codegen
