#include "compiler/codegen/flow.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/codegen/expression.h"
#include "compiler/plan/traverse.h"

namespace flowjit::codegen {
namespace {

using lower::Reader;

bool is_stateless(const Site& site) {
  return site.as<plan::Filter>() != nullptr || site.as<plan::Compute>() != nullptr ||
         site.as<plan::Time>() != nullptr;
}

// Before it changes state, in this stage or after it.
bool may_reject(const Site& site) {
  bool fails = site.as<plan::Time>() != nullptr;
  if (const auto* window = site.as<plan::Window>()) fails = window->gap != nullptr;
  plan::for_each_expr(site.operation(),
                      [&](const plan::ExprPtr& expr) { fails = fails || plan::can_fail(*expr); });
  return fails || (is_stateless(site) &&
                   std::ranges::any_of(site.stage().port().readers, [&](const Reader& reader) {
                     return may_reject(site.at_stage(reader.stage));
                   }));
}

bool leads_to(const Site& site, StageId time_stage) {
  if (site.stage().logical->id == time_stage) return true;
  return is_stateless(site) && site.as<plan::Time>() == nullptr &&
         std::ranges::any_of(site.stage().port().readers, [&](const Reader& reader) {
           return leads_to(site.at_stage(reader.stage), time_stage);
         });
}

void take_filtered(const Site& site, const plan::Filter& filter, Row row) {
  site.code().when(!evaluate({site, &row}, *filter.condition).holds(), [&] {
    Row filtered = row;
    if (row.pass == Pass::Run) commit(site, filtered);
    site.code().jump(row.dropped);
  });
  give(site, std::move(row));
}

void take(const Site& site, size_t side, Row row) {
  if (const auto* filter = site.as<plan::Filter>())
    return take_filtered(site, *filter, std::move(row));
  if (const auto* compute = site.as<plan::Compute>()) {
    define({site, &row}, compute->definitions, row);
    return give(site, std::move(row));
  }
  if (site.as<plan::Time>() != nullptr) return take_time(site, std::move(row));
  if (site.as<plan::Window>() != nullptr) return take_in_window(site, std::move(row));
  if (site.as<plan::Rolling>() != nullptr) return take_in_rolling(site, std::move(row));

  // The others have no expression to fail before they act.
  if (row.pass != Pass::Run) return;
  commit(site, row);
  if (site.as<plan::Reorder>() != nullptr) return take_reordered(site, std::move(row));
  if (site.as<plan::Distinct>() != nullptr) return take_distinct(site, std::move(row));
  if (site.as<plan::Join>() != nullptr) return take_joined(site, std::move(row), side);
  if (site.as<plan::Union>() != nullptr) return take_in_union(site, std::move(row), side);
  if (site.as<plan::Limit>() != nullptr) return take_limited(site, std::move(row));
  if (site.as<plan::Sink>() != nullptr) return take_in_sink(site, std::move(row));
  take_ranked(site, std::move(row));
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
      return !row.is_untouched || !may_reject(site.at_stage(reader.stage));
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

void commit(const Site& site, Row& row) {
  row.is_untouched = false;
  for (const auto& [stage, time] : std::exchange(row.pending, {})) {
    move_time(site.at_stage(stage), time);
  }
}

void drop_late(const Site& site, const Row& row, ir::Value watermark, size_t side) {
  site.call(primitives::late_row, row.origin(), row.time, watermark);
  give_outlined(site, row, side == 0 ? plan::Port::Late : plan::Port::LateRight);
  site.code().jump(row.dropped);
}

}  // namespace flowjit::codegen
