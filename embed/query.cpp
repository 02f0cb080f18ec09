#include "embed/query.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/plan/column_roles.h"
#include "compiler/syntax/format.h"
#include "embed/tools.h"

namespace flowjit::embed {
namespace {

size_t find_input(const ParsedQuery& parsed, const std::string& name) {
  const std::vector<QueryInput>& inputs = parsed.query.inputs;
  if (name.empty() && inputs.size() == 1) return 0;
  const auto found = std::ranges::find(inputs, name, &QueryInput::name);
  if (found != inputs.end()) return found - inputs.begin();
  std::string names;
  for (const QueryInput& input : inputs) names += (names.empty() ? "" : ", ") + input.name;
  parsed.refuse(DiagnosticKind::UnknownStream,
                name.empty()    ? fmt::format("name the input: the query has {}", names)
                : names.empty() ? fmt::format("the query has no input {}", name)
                                : fmt::format("the query has no input {}; it has {}", name, names));
}

// A struct that is declared as nested stands for its fields.
Schema as_named(Schema schema, const Query& query, const QueryInput& input) {
  const auto is_named = [](const auto& names, const std::string& name, auto name_of) {
    return std::ranges::any_of(names, [&](const auto& each) {
      return fold_case(std::invoke(name_of, each)) == fold_case(name);
    });
  };
  std::string declared_whole;
  std::vector<SchemaColumn> kept;
  for (SchemaColumn& column : schema.columns) {
    const bool is_inside = !declared_whole.empty() && column.name.starts_with(declared_whole);
    if (column.is_optional || is_inside) {
      const bool is_declared = is_named(input.columns, column.name, &DeclaredColumn::name);
      if (!is_declared &&
          (is_inside || !is_named(query.mentioned_columns, column.name, std::identity())))
        continue;
      if (is_declared && column.is_optional && !is_inside) declared_whole = column.name + '.';
    }
    kept.push_back(std::move(column));
  }
  schema.columns = std::move(kept);
  return schema;
}

void fill_info(flowjit_query& handle) {
  const Query& query = handle.parsed->query;
  for (const QueryInput& input : query.inputs) {
    InfoList<flowjit_column>& columns = handle.columns.emplace_back();
    for (const DeclaredColumn& column : input.columns) {
      columns.add({column.name.c_str(), to_c(column.type, kMicros)});
    }
    handle.inputs.add({input.name.c_str(), input.is_table, false, columns.data(), columns.size()});
  }
  if (query.has_main_output) handle.streams.push_back("");
  for (const std::string& name : query.streams) handle.streams.push_back(name.c_str());
  for (const std::string& name : query.mentioned_columns) handle.mentions.push_back(name.c_str());
  handle.info = {query.zone.name().c_str(), handle.inputs.data(),         handle.inputs.size(),
                 handle.streams.data(),     handle.streams.size(),        handle.mentions.data(),
                 handle.mentions.size(),    query.passes_columns_through, query.reshapes_objects};
}

std::unique_ptr<flowjit_query> parse(flowjit_text text, const flowjit_options& options) {
  QueryText source = options.query;
  source.text = view_of(text);
  auto handle = std::make_unique<flowjit_query>();
  handle->parsed =
      std::make_shared<ParsedQuery>(ParsedQuery{parse_query(source), options.functions});
  fill_info(*handle);
  return handle;
}

}  // namespace

void ParsedQuery::refuse(DiagnosticKind kind, std::string message, Span span) const {
  throw query_failure({{kind, Severity::Error, span, std::move(message)}}, query.sources);
}

std::vector<std::string> ParsedQuery::wanted_outputs(const flowjit_options& options) const {
  if (!options.outputs.empty()) return options.outputs;
  return query.has_main_output ? std::vector{std::string()} : query.streams;
}

Query ParsedQuery::for_inputs(const CheckOptions& check,
                              const std::optional<std::string>& default_zone) const {
  if (!default_zone || query.zone_written) return with_precision_of_inputs(query, check);
  const std::optional<Zone> zone = Zone::find(*default_zone);
  if (!zone) {
    refuse(DiagnosticKind::UnknownZone,
           fmt::format("the times' zone \"{}\" is unknown: give the query one with `zone`",
                       *default_zone));
  }
  return with_precision_of_inputs(with_zone(query, zone->with(query.zone.precision())), check);
}

CheckOptions ParsedQuery::check_options(const flowjit_options& options) const {
  if (!query.program) throw query_failure(query.diagnostics, query.sources);
  CheckOptions check{.outputs = wanted_outputs(options), .functions = functions};
  check.main_output = std::erase(check.outputs, "") != 0;
  if (check.main_output && !query.has_main_output && !query.streams.empty()) {
    refuse(DiagnosticKind::Pipeline, "the query has no main output: each pipeline ends in `into`");
  }
  check.schemas.resize(query.inputs.size());
  for (const auto& [name, schema] : options.schemas) {
    const size_t input = find_input(*this, name);
    check.schemas[input] = as_named(schema, query, query.inputs[input]);
  }
  check.nested_outputs = options.result_shapes.nested_outputs;
  check.spreads_structs = options.result_shapes.spreads_structs;
  return check;
}

flowjit_status parse_leniently(flowjit_text text, const flowjit_options* options,
                               flowjit_query** query, flowjit_error** error) {
  return guarded(error, [&] { *query = parse(text, read_options(options)).release(); });
}

flowjit_status format_text(const std::string& file_name, std::string& text, flowjit_error** error) {
  return guarded(error, [&] {
    Formatted result = format_query(file_name, text);
    if (!result.diagnostics.empty()) {
      throw query_failure(std::move(result.diagnostics),
                          std::make_shared<SourceSet>(std::move(result.sources)));
    }
    text = std::move(result.text);
  });
}

std::vector<std::string> words_to_complete() { return completion_words(); }

std::vector<std::vector<ColumnRole>> input_roles(const flowjit_query* query,
                                                 const flowjit_options* options) {
  std::vector<std::vector<ColumnRole>> roles;
  guarded(nullptr, [&] {
    const ParsedQuery& parsed = *query->parsed;
    const CheckOptions check = parsed.check_options(read_options(options));
    const CheckedQuery checked = check_query(parsed.for_inputs(check), check);
    if (checked.plan) roles = plan::input_roles(*checked.plan);
  });
  return roles;
}

const std::vector<TestBlock>& tests_of(const flowjit_query* query) {
  return query->parsed->query.tests;
}

Place locate(const flowjit_query* query, Span span) {
  const SourceSet& sources = *query->parsed->query.sources;
  return {sources.place(span), sources.excerpt(span)};
}

}  // namespace flowjit::embed

using namespace flowjit;
using namespace flowjit::embed;

flowjit_status flowjit_parse(flowjit_text text, const flowjit_options* options,
                             flowjit_query** query, flowjit_error** error) {
  return guarded(error, [&] {
    require(query != nullptr, "there is no place for the query");
    *query = nullptr;
    std::unique_ptr<flowjit_query> handle = parse(text, read_options(options));
    const Query& parsed = handle->parsed->query;
    if (has_errors(parsed.diagnostics)) throw query_failure(parsed.diagnostics, parsed.sources);
    *query = handle.release();
  });
}

void flowjit_query_free(flowjit_query* query) { delete query; }

const flowjit_query_info* flowjit_query_describe(const flowjit_query* query) {
  return query != nullptr ? &query->info : nullptr;
}

flowjit_status flowjit_check(const flowjit_query* query, const flowjit_options* options,
                             flowjit_error** report) {
  return guarded(report, [&] {
    require(query != nullptr, "the query is null");
    const ParsedQuery& parsed = *query->parsed;
    const CheckOptions check = parsed.check_options(read_options(options));
    CheckedQuery checked = check_query(parsed.for_inputs(check), check);
    throw query_failure(std::move(checked.diagnostics), parsed.query.sources);
  });
}

flowjit_status flowjit_parse_type(const char* name, flowjit_type* type, flowjit_error** error) {
  return guarded(error, [&] {
    require(name != nullptr && type != nullptr, "the name or the type is null");
    const Query query = parse_query({"<type>", fmt::format("input rows(value: {})", name)});
    if (has_errors(query.diagnostics)) throw query_failure(query.diagnostics, query.sources);
    require(query.inputs.size() == 1 && query.inputs[0].columns.size() == 1,
            "the name is not that of one type");
    *type = to_c(query.inputs[0].columns[0].type, kMicros);
  });
}

flowjit_status flowjit_type_name(flowjit_type type, flowjit_text* name, flowjit_error** error) {
  return guarded(error, [&] {
    require(name != nullptr, "there is no place for the name");
    *name = give_text(type_name(from_c(type)));
  });
}
