#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/unicode.h"
#include "compiler/check/probe.h"
#include "compiler/check/test_block.h"
#include "compiler/plan/plan.h"
#include "compiler/syntax/diagnostic.h"

// The front end, in two steps: `parse_query` needs only text, and `check_query` adds the schemas.
// Neither throws on a wrong query.
namespace flowjit {

struct ImportedFile {
  std::string name;  // The same for the same file, however it was reached.
  std::string text;
  std::string error;  // Why it cannot be read, if it cannot.
};

// Finds `path`, as it is written in the file named `importer`.
using ImportResolver =
    std::function<ImportedFile(const std::string& path, const std::string& importer)>;

// How hints name the host's options.
struct Wording {
  std::string sort_inputs = "FLOWJIT_SORT_INPUTS";
  std::string param = R"(flowjit_options_set_param(options, "NAME", VALUE))";
  std::string upgrade = "FLOWJIT_UPGRADE";
  std::string discard = "flowjit_options_discard(options, STAGE)";
};

struct QueryText {
  std::string file_name;
  std::string text;
  std::vector<std::pair<std::string, std::string>> params;  // Names and values.
  ImportResolver resolve_import;                            // Without one, `import` is an error.
  // An index into Query::tests: the query as that test runs it, with its pipelines and params.
  std::optional<size_t> test;
  Wording wording;
};

struct DeclaredColumn {
  std::string name;  // Nested fields are "a.b.c".
  Type type;
  Span span;
};

struct QueryInput {
  std::string name;  // Empty for an only input that the query never names.
  bool is_table = false;
  std::vector<DeclaredColumn> columns;
  Span span;
};

struct QueryParam {
  std::string name;
  Value value;
};

namespace check {
struct Program;
}

// What a host must know before it reads data. It is immutable and cheap to share.
struct Query {
  std::shared_ptr<const SourceSet> sources;
  // If there are errors, the rest may be incomplete. `check_query` repeats these among its own.
  std::vector<Diagnostic> diagnostics;

  Zone zone;  // With the precision.
  bool zone_written = false;
  bool precision_written = false;
  bool wants_nanos = false;          // As in CheckedQuery.
  std::vector<QueryInput> inputs;    // In order of first mention, which is that of Plan::inputs.
  std::vector<std::string> streams;  // Named by `into` and `late into`.
  bool has_main_output = false;
  std::vector<QueryParam> params;
  // Every name or dotted path that may be a column, as spelled: compare by `fold_case`.
  std::vector<std::string> mentioned_columns;
  // Whether some column may reach a stream or the main output without being mentioned.
  bool passes_columns_through = false;
  bool reshapes_objects = false;  // As in flowjit_query_info.
  std::vector<TestBlock> tests;
  Wording wording;

  std::shared_ptr<const check::Program> program;  // Null after a syntax error.
};

Query parse_query(const QueryText& text);

// The same query in another zone or precision, without parsing it again.
Query with_zone(const Query& query, const Zone& zone);

struct SchemaColumn {
  std::string name;                // Nested fields are "a.b.c".
  Type type;                       // Null if no value has been seen.
  std::string unsupported;         // Why it cannot be read, if it cannot.
  bool finer_than_micros = false;  // As times, some of its values would be.
  bool is_optional = false;        // It is a column only if the query names it.
};

struct Schema {
  std::vector<SchemaColumn> columns;
  // Rows may have fields not seen so far, as in JSON. Declared columns that `columns` lacks are
  // then added after it; if it has no columns at all, so is every column that the query reads.
  bool open = false;
};

struct CheckOptions {
  // By Query::inputs. If one is absent, its undeclared columns are unknown and there is no plan.
  std::vector<std::optional<Schema>> schemas;
  // Plan::outputs has the main output, if there is one and it is wanted, then these streams.
  std::vector<std::string> outputs;
  bool main_output = true;
  // As in objects.h: the outputs that get an input's objects whole, and whether the others get a
  // column for each member of an input's struct.
  std::set<std::string> nested_outputs;
  bool spreads_structs = false;
  std::vector<std::shared_ptr<const HostFunction>> functions;
  Probe* probe = nullptr;  // With one there is no plan, and a param needs no value.
};

struct CheckedQuery {
  std::optional<plan::Plan> plan;
  std::vector<Diagnostic> diagnostics;  // In the order of the text.
  bool wants_nanos = false;             // An error is that the query counts in microseconds.
};

// Unless the query has declared its precision: in nanoseconds if it reads a time that is finer than
// microseconds, and else in microseconds. This is the query to check.
Query with_precision_of_inputs(const Query& query, const CheckOptions& options);

CheckedQuery check_query(const Query& query, const CheckOptions& options);

// The query's declarations, param values and stages, one an item, without comments, layout,
// tests or `precision`. Two queries with equal items and equal ticks mean the same.
std::vector<std::string> canonical_form(const Query& query);

// Keywords, types, functions, aggregates and triggers, sorted.
std::vector<std::string> completion_words();

}  // namespace flowjit
