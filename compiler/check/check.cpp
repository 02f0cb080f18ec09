#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "compiler/check/handlers.h"
#include "compiler/check/planner.h"
#include "compiler/syntax/text.h"

namespace flowjit {
namespace check {
namespace {

constexpr size_t kMaxInputColumns = 20'000;
// Each pass can give types to blank columns that are one step further from a known type.
constexpr int kMaxGuessingPasses = 6;

void add_column(InputColumns& input, SchemaColumn column, syntax::Name declared_name = {}) {
  input.columns.push_back(std::move(column));
  input.declared_names.push_back(std::move(declared_name));
}

void report_missing(Context& context, const DeclaredColumn& column, const QueryInput& input,
                    const Schema& schema) {
  std::vector<std::string> names;
  for (const SchemaColumn& each : schema.columns) names.push_back(each.name);
  std::string hint = syntax::suggest(column.name, names);
  constexpr size_t kListed = 12;
  for (size_t i = 0, count = hint.empty() ? std::min(names.size(), kListed + 1) : 0; i < count;
       ++i) {
    hint += (i == 0 ? "it has " : ", ") + (i == kListed ? "..." : syntax::spell_name(names[i]));
  }
  context.error(Kind::MissingColumn, column.span,
                fmt::format("the data of `{}` has no column `{}`", input.name, column.name),
                std::move(hint));
}

// The host's columns with the declared types.
InputColumns known_columns(Context& context, const QueryInput& input,
                           const std::optional<Schema>& schema) {
  InputColumns known{.discovers = schema && schema->open && schema->columns.empty()};
  known.open = !schema || known.discovers;
  if (schema && schema->columns.size() > kMaxInputColumns) {
    context.give_up(input.span,
                    fmt::format("an input can have at most {} columns", kMaxInputColumns));
  }
  std::multimap<std::string, size_t> by_folded_name;
  for (size_t i = 0; schema && i < schema->columns.size(); ++i) {
    add_column(known, schema->columns[i]);
    if (!input.columns.empty()) by_folded_name.emplace(fold_case(schema->columns[i].name), i);
  }
  for (const DeclaredColumn& declared : input.columns) {
    const auto [begin, end] = by_folded_name.equal_range(fold_case(declared.name));
    auto match = std::find_if(begin, end, [&](const auto& entry) {
      return known.columns[entry.second].name == declared.name;
    });
    if (match == end && std::distance(begin, end) > 1) {
      context.error(Kind::AmbiguousColumn, declared.span,
                    fmt::format("`{}` could be several columns", declared.name),
                    "write it in the same letter case as the one you mean");
    }
    if (match == end) match = begin;
    if (match == end) {
      if (schema && !schema->open) report_missing(context, declared, input, *schema);
      add_column(known, {declared.name, declared.type}, {declared.name, declared.span});
    } else {
      known.columns[match->second] = {known.columns[match->second].name, declared.type};
      known.declared_names[match->second] = {declared.name, declared.span};
    }
  }
  return known;
}

// These two give whether there must be another pass.
bool add_discovered(std::vector<InputColumns>& inputs) {
  bool any = false;
  for (InputColumns& input : inputs) {
    if (!input.discovers) continue;
    std::set<std::string> seen;
    for (const std::string& name : input.discovered) {
      if (seen.insert(fold_case(name)).second) add_column(input, {name});
    }
    input.open = input.discovers = false;
    any = true;
  }
  return any;
}

bool make_blanks_strings(std::vector<InputColumns>& inputs) {
  bool any = false;
  for (InputColumns& input : inputs) {
    for (SchemaColumn& column : input.columns) {
      if (column.type.kind != TypeKind::Null) continue;
      column.type = kString;
      any = true;
    }
  }
  return any;
}

plan::Plan check_all(Context& context, const CheckOptions& options) {
  std::vector<InputColumns> inputs;
  for (size_t i = 0; i < context.query.inputs.size(); ++i) {
    inputs.push_back(known_columns(context, context.query.inputs[i],
                                   i < options.schemas.size() ? options.schemas[i] : std::nullopt));
  }
  for (const auto* declarations : {&context.program.functions, &context.program.triggers}) {
    for (const auto& [name, declaration] : *declarations) check_alone(context, *declaration);
  }

  const size_t settled_diagnostics = context.diagnostics.size();
  const bool wanted_nanos = context.wants_nanos;
  for (int pass = 1;; ++pass) {
    context.diagnostics.resize(settled_diagnostics);
    context.guessed = false;
    context.patient = pass < kMaxGuessingPasses - 1;
    context.work = 0;
    context.wants_nanos = wanted_nanos;
    plan::Plan plan = Planner(context, inputs).run(options);
    if (add_discovered(inputs) || (context.guessed && pass < kMaxGuessingPasses)) continue;
    if (!make_blanks_strings(inputs) && !context.guessed) return plan;
  }
}

}  // namespace
}  // namespace check

CheckedQuery check_query(const Query& query, const CheckOptions& options) {
  if (!query.program) return {std::nullopt, query.diagnostics};
  check::Stdlib stdlib(*query.sources);
  const bool wants_plan =
      options.probe == nullptr && options.schemas.size() >= query.inputs.size() &&
      std::ranges::all_of(options.schemas, [](const auto& schema) { return schema.has_value(); });
  check::Context context{query,      *query.program,   stdlib, options.functions,
                         wants_plan, query.diagnostics};

  context.wants_nanos = query.wants_nanos;
  context.probe = options.probe;
  CheckedQuery result;
  try {
    plan::Plan plan = check::check_all(context, options);
    if (has_errors(context.diagnostics) &&
        std::ranges::count(query.mentioned_columns, "tick") > 0) {
      context.discovers_tick = true;
      context.diagnostics = query.diagnostics;
      plan = check::check_all(context, options);
    }
    if (wants_plan && !has_errors(context.diagnostics)) {
      check::prune(plan);
      result.plan = std::move(plan);
    }
  } catch (const check::GiveUp&) {
    result.plan.reset();
  }
  result.diagnostics = std::move(context.diagnostics);
  result.wants_nanos = context.wants_nanos;
  std::ranges::sort(result.diagnostics, {}, [](const Diagnostic& d) {
    return std::tie(d.span.file, d.span.begin, d.span.end, d.message);
  });
  return result;
}

}  // namespace flowjit
