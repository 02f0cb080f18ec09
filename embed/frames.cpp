#include "embed/frames.h"

#include <algorithm>

#include "compiler/plan/column_roles.h"
#include "embed/category_order.h"
#include "embed/program.h"

namespace flowjit::embed {
namespace {

bool is_carried(const SchemaColumn& column) { return column.name.starts_with(FLOWJIT_CARRIED); }

FollowedInput followed_input(const Schema& given, const QueryInput& declared,
                             const plan::Input& input, const plan::Plan& plan) {
  FollowedInput followed;
  size_t index = 0;
  for (const SchemaColumn& column : given.columns) {
    if (is_carried(column)) {
      require(column.type != Type{}, "a carried column has the null type");
      followed.carried.push_back({column.name, column.type});
      continue;
    }
    const plan::ColumnId id = input.columns[index++].column;
    const bool is_declared = std::ranges::any_of(declared.columns, [&](const DeclaredColumn& each) {
      return fold_case(each.name) == fold_case(column.name);
    });
    if (is_declared) followed.declared.insert(id);
    // A column that is converted as it is read is not the host's any more.
    if (!is_declared || !column.unsupported.empty() || column.type == plan.columns[id].type) {
      followed.columns[id] = column.unsupported;
    }
  }
  return followed;
}

Categories categories_in(const flowjit_options& options, const plan::Plan& plan) {
  Categories categories;
  for (const auto& [input, name, values] : options.categories) {
    require(input < plan.inputs.size(), "categories are given for an input that the query lacks");
    const std::vector<plan::InputColumn>& columns = plan.inputs[input].columns;
    const auto column = std::ranges::find(columns, name, &plan::InputColumn::name);
    require(column != columns.end(), "categories are given for a column that the input lacks");
    if (!values.empty() && values[0].type() == plan.columns[column->column].type) {
      categories[column->column] = values;
    }
  }
  return categories;
}

}  // namespace

Following::Following(CheckOptions& check) {
  for (std::optional<Schema>& schema : check.schemas) {
    given_.push_back(schema.value());
    if (std::erase_if(schema->columns, is_carried) == 0) continue;
    for (SchemaColumn& column : schema->columns) {
      if (!column.unsupported.empty()) column = {column.name};
    }
  }
}

void Following::follow(plan::Plan& plan, const ParsedQuery& query, const flowjit_options& options) {
  std::vector<FollowedInput> inputs;
  inputs.reserve(given_.size());
  for (size_t at = 0; at < given_.size(); ++at) {
    inputs.push_back(followed_input(given_[at], query.query.inputs[at], plan.inputs[at], plan));
  }
  const std::vector<std::vector<ColumnRole>> roles = plan::input_roles(plan);
  try {
    order_categories(plan, categories_in(options, plan));
    provenance_ = follow_columns(
        plan, inputs, {options.is_on(FLOWJIT_SORT_INPUTS), options.is_on(FLOWJIT_KEEP_REJECTS)});
  } catch (const Diagnostic& diagnostic) {
    throw query_failure({diagnostic}, query.query.sources);
  }
  describe(plan, roles);
}

void Following::describe(const plan::Plan& plan,
                         const std::vector<std::vector<ColumnRole>>& roles) {
  for (size_t input = 0; input < roles.size(); ++input) {
    InfoList<flowjit_use>& uses = use_lists_.emplace_back();
    for (const plan::InputColumn& column : plan.inputs[input].columns) {
      // Carried columns have no roles.
      const Roles has =
          uses.size() < roles[input].size() ? roles[input][uses.size()].roles : Roles();
      uses.add({provenance_.read.contains(column.column), has.has(Roles::Grouped),
                has.has(Roles::Ordered), has.has(Roles::EventTime),
                has.has(Roles::Counted | Roles::ParsedAsTime)});
    }
    uses_.push_back({uses.data(), uses.size()});
  }
  for (const Provenance::Output& output : provenance_.outputs) {
    InfoList<flowjit_route>& routes = route_lists_.emplace_back();
    for (const flowjit_route& route : output.routes) routes.add(route);
    InfoList<flowjit_passage>& passages = passage_lists_.emplace_back();
    for (flowjit_passage passage : output.passages) {
      passage.name = output.names[passage.position].c_str();
      passages.add(passage);
    }
    outputs_.push_back(
        {output.names.size(), routes.data(), routes.size(), passages.data(), passages.size()});
  }
}

}  // namespace flowjit::embed

using namespace flowjit::embed;

const flowjit_input_uses* flowjit_describe_uses(const flowjit_program* program, size_t input) {
  const Following* following = program != nullptr ? program->program->following() : nullptr;
  return following != nullptr && input < following->uses().size() ? &following->uses()[input]
                                                                  : nullptr;
}

const flowjit_provenance* flowjit_describe_provenance(const flowjit_program* program,
                                                      size_t output) {
  const Following* following = program != nullptr ? program->program->following() : nullptr;
  if (following == nullptr || output >= program->program->outputs().size()) return nullptr;
  return &following->outputs()[program->program->outputs()[output]];
}

void flowjit_local_times(const flowjit_program* program, const int64_t* times, size_t count,
                         int64_t* readings) {
  if (program == nullptr) return;
  const flowjit::Zone& zone = program->program->plan().zone;
  // What lies under a null may be any number.
  const flowjit::TimeRange range = zone.precision().times();
  std::transform(times, times + count, readings,
                 [&](int64_t time) { return range.holds(time) ? zone.to_local(time) : time; });
}
