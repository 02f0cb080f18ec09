// What only our own command's tools need. It is not installed, and may change at any time.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/column_roles.h"
#include "base/silence.h"
#include "compiler/check/test_block.h"
#include "flowjit.h"
#include "runtime/threads.h"

namespace flowjit::tools {

struct Place {
  std::string place;    // "orders.flow:3:7"
  std::string excerpt;  // The line, and one that marks the span. Each ends in a line break.
};

struct TraceEvent {
  std::string_view stage;  // As the query has it, on one line.
  uint32_t line = 0;
  std::string_view key;  // Its values, joined by commas.
  std::string_view event;
};

// It may throw, to stop the run with FLOWJIT_STOPPED and the exception's message.
using Tracer = std::function<void(const TraceEvent&)>;

// Names the row of an input that has this label: "orders.csv:42".
using RowNamer = std::function<std::string(size_t input, int64_t label)>;

}  // namespace flowjit::tools

extern "C" {
#pragma GCC visibility push(default)

flowjit_status flowjit_tools_format(const std::string& file_name, const std::string& text,
                                    std::string& formatted, flowjit_error** error);
void flowjit_tools_completion_words(std::vector<std::string>& words);
// Two names that differ only in letter case give the same result.
void flowjit_tools_fold_case(std::string_view name, std::string& folded);
// "did you mean `x`?", or nothing.
void flowjit_tools_suggest(std::string_view word, const std::vector<std::string>& candidates,
                           std::string& hint);
// Equal for queries that differ only in comments and layout.
void flowjit_tools_canonical_form(const flowjit_query* query, std::vector<std::string>& items);

// Unlike flowjit_parse it gives a query even if that has errors, which flowjit_check and
// flowjit_compile then report along with their own.
flowjit_status flowjit_tools_parse_leniently(flowjit_text text, const flowjit_options* options,
                                             flowjit_query** query, flowjit_error** error);
// What the query does with each input's columns. Empty if it is wrong, or lacks a schema.
void flowjit_tools_input_roles(const flowjit_query* query, const flowjit_options* options,
                               std::vector<std::vector<flowjit::ColumnRole>>& roles);

void flowjit_tools_tests(const flowjit_query* query, std::vector<flowjit::TestBlock>& tests);
// Makes flowjit_parse give the query as that test runs it.
void flowjit_tools_select_test(flowjit_options* options, size_t test);
void flowjit_tools_locate(const flowjit_query* query, flowjit::Span span,
                          flowjit::tools::Place& place);

// Lets instances split keys among the threads, where that pays. They then cannot take snapshots.
void flowjit_tools_lend_threads(flowjit_options* options, const flowjit::Threads& threads);

// Only a program compiled with FLOWJIT_INTERPRET traces.
void flowjit_tools_set_tracer(flowjit_instance* instance, const flowjit::tools::Tracer& tracer);

// For messages that name another row than the one that they are about.
void flowjit_tools_set_row_namer(flowjit_instance* instance, const flowjit::tools::RowNamer& namer);

// For a host that can tell silence from rows that it has not come to, or cannot reach. It has one
// for each partition, and from then on only these count toward the input's `idle`.
void flowjit_tools_report_silences(flowjit_instance* instance, size_t input,
                                   std::span<const std::optional<flowjit::Silence>> silences);
// Whether rows wait for one from this partition, with no `idle` to end the wait.
bool flowjit_tools_holds_others_back(flowjit_instance* instance, size_t input, size_t partition);

#pragma GCC visibility pop
}
