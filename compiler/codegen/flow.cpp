#include "compiler/codegen/flow.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/codegen/quiet_stretch.h"
#include "compiler/codegen/values/expression.h"
#include "compiler/plan/traverse.h"

namespace flowjit::codegen {
namespace {

using lower::Reader;

bool is_in_doubt(const Site& site, size_t side, const Row& row) {
  return row.is_untouched && site.stage().may_reject[side];
}

bool leads_to(const Site& site, StageId time_stage) {
  if (site.stage().logical->id == time_stage) return true;
  return site.stage().traits().rows == lower::Traits::Rows::Mapped &&
         std::ranges::any_of(site.stage().port().readers, [&](const Reader& reader) {
           return leads_to(site.at_stage(reader.stage), time_stage);
         });
}

void take(const Site& site, size_t side, Row row) {
  std::visit([&](const auto& op) { codegen::take(site, op, std::move(row), side); },
             site.stage().physical);
}

void give_to_each(const Site& site, std::span<const Reader> readers, const Row& row) {
  for (const Reader& reader : readers) {
    Row copy = row;
    copy.dropped = site.code().label();
    if (row.pass == Pass::Run) copy.rejected = copy.dropped;
    const ir::Label done = copy.dropped;
    take(site.at_stage(reader.stage), reader.side, std::move(copy));
    site.code().place(done);
  }
}

std::vector<ir::Value> flatten(const Row& row, std::span<const plan::ColumnId> columns) {
  std::vector<ir::Value> values{row.time, row.flushed, row.origin()};
  for (const plan::ColumnId id : columns) {
    const Scalar& column = row.columns.at(id);
    values.insert(values.end(), {column.null, column.value});
    if (column.is_text()) values.push_back(column.size);
  }
  return values;
}

Row row_from_parameters(const Site& site, std::span<const plan::ColumnId> columns) {
  ir::Function& code = site.code();
  Row row = Row::made(code.parameter(1), code.parameter(2), code.exit());
  row.origin = [&code] { return code.parameter(3); };
  size_t next = 4;
  for (const plan::ColumnId id : columns) {
    Scalar column{site.plan().columns[id].type, code.parameter(next), code.parameter(next + 1)};
    next += 2;
    if (column.is_text()) column.size = code.parameter(next++);
    row.columns[id] = column;
  }
  return row;
}

}  // namespace

void give(const Site& site, Row row, plan::Port port) {
  std::vector<Reader> readers = site.stage().port(port).readers;
  if (row.pass == Pass::Peek) {
    std::erase_if(readers, [&](const Reader& reader) {
      return !leads_to(site.at_stage(reader.stage), row.peeked_stage);
    });
  }
  if (readers.size() == 1) {
    take(site.at_stage(readers[0].stage), readers[0].side, std::move(row));
    return;
  }
  if (row.pass == Pass::Run) {
    std::vector<Reader> doubtful = readers;
    std::erase_if(doubtful, [&](const Reader& reader) {
      return !is_in_doubt(site.at_stage(reader.stage), reader.side, row);
    });
    Row trial = row;
    trial.pass = Pass::Check;
    give_to_each(site, doubtful, trial);
    commit(site, row);
  }
  give_to_each(site, readers, row);
}

void give_outlined(const Site& site, const Row& row, plan::Port port) {
  const lower::Port& outlet = site.stage().port(port);
  if (outlet.readers.empty()) return;
  site.call_outlined(fmt::format("give{}", static_cast<int>(port)), flatten(row, outlet.live),
                     [port, &outlet](const Site& inside) {
                       give(inside, row_from_parameters(inside, outlet.live), port);
                     });
}

void validate(const Site& site, size_t side, const Row& row) {
  const size_t upstream = site.stage().properties.upstream[side];
  const std::span<const plan::ColumnId> columns = site.at_stage(upstream).stage().port().live;
  const ir::Value passed = site.code().memory(sizeof(int64_t));
  passed.store(site.code().word(0));
  std::vector<ir::Value> arguments = flatten(row, columns);
  arguments.push_back(passed);
  site.call_outlined(fmt::format("check{}", side), arguments,
                     [side, columns, last = arguments.size()](const Site& inside) {
                       Row trial = row_from_parameters(inside, columns);
                       trial.pass = Pass::Check;
                       trial.is_untouched = true;
                       const ir::Label done = trial.dropped = inside.code().label();
                       trial.is_outlined = true;
                       take(inside, side, std::move(trial));
                       inside.code().place(done);
                       inside.code().parameter(last).store(inside.code().word(1));
                     });
  site.code().jump_if(passed.load().is_zero(), row.rejected, ir::Odds::Rare);
}

bool commit(const Site& site, Row& row) {
  if (row.pass != Pass::Run) return false;
  row.is_untouched = false;
  for (const auto& [stage, time] : std::exchange(row.pending, {})) {
    const Site timed = site.at_stage(stage);
    if (const QuietStretch* quiet = quiet_stretch_of(timed)) {
      quiet->move_time(row, time);
      continue;
    }
    const ir::Value greatest = timed.cursor(&TimeCursor::greatest);
    report_leap(timed, row, greatest.load(), time);
    // The head only notes times, for the shards to follow.
    timed.is_in_head() ? greatest.store(max(greatest.load(), time)) : move_time(timed, time);
  }
  return true;
}

void take_ordinal(const Site& site) {
  if (!site.stage().get().is_stamped) return;
  site.cursor(&Cursor::arrivals).store(site.replica(&ReplicaContext::ordinal).load());
}

void drop_late(const Site& site, const Row& row, ir::Value watermark, size_t side) {
  site.call(primitives::late_row, row.origin(), row.time, watermark);
  give_outlined(site, row, side == 0 ? plan::Port::Late : plan::Port::LateRight);
  site.code().jump(row.dropped);
}

}  // namespace flowjit::codegen
