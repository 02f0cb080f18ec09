#include <algorithm>

#include "compiler/check/query.h"
#include "compiler/plan/column_roles.h"

namespace flowjit {
namespace {

bool shows_finer_digits(const std::optional<Schema>& schema) {
  return schema && std::ranges::any_of(schema->columns, &SchemaColumn::finer_than_micros);
}

// An id of 19 digits would be a time in nanoseconds, so what the query does with a column counts.
bool reads_finer_digits(const plan::Plan& plan, const CheckOptions& options) {
  const auto all_roles = plan::input_roles(plan);
  for (size_t input = 0; input < plan.inputs.size(); ++input) {
    const std::vector<SchemaColumn>& given = options.schemas[input]->columns;
    for (size_t index = 0; index < given.size(); ++index) {
      const auto [type, roles] = all_roles[input][index];
      const bool is_time =
          type.holds(TypeKind::Time) || type.holds(TypeKind::Duration) ||
          (type != kFloat && roles.has(Roles::EventTime | Roles::Counted | Roles::ParsedAsTime));
      if (given[index].finer_than_micros && plan.inputs[input].columns[index].used && is_time)
        return true;
    }
  }
  return false;
}

}  // namespace

Query with_precision_of_inputs(const Query& query, const CheckOptions& options) {
  if (query.precision_written || !query.program) return query;
  Query in_micros = with_zone(query, query.zone.with(kMicros));
  const bool any_finer = std::ranges::any_of(options.schemas, shows_finer_digits);
  const bool any_unknown =
      std::ranges::count(options.schemas, false, &std::optional<Schema>::has_value) > 0 ||
      options.schemas.size() < query.inputs.size();
  if (!any_finer && !any_unknown) return in_micros;
  Query in_nanos = with_zone(query, query.zone.with(kNanos));
  if (any_finer) {
    const CheckedQuery checked = check_query(in_nanos, options);
    if (checked.plan) return reads_finer_digits(*checked.plan, options) ? in_nanos : in_micros;
  }
  // The data may yet allow what the query writes in nanoseconds.
  return check_query(in_micros, options).wants_nanos ? in_nanos : in_micros;
}

}  // namespace flowjit
