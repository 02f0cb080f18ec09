#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/column_roles.h"
#include "base/silence.h"
#include "base/workers.h"
#include "compiler/check/test_block.h"
#include "include/flowjit/flowjit.h"

// What the command needs beyond the installed headers. libflowjit.so does not export it, so a
// caller links flowjit_embed.
namespace flowjit::embed {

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

// These two fail as the C functions do. Unlike flowjit_parse, the second gives a query even if that
// has errors, which flowjit_check and flowjit_compile then report along with their own.
flowjit_status format_text(const std::string& file_name, std::string& text, flowjit_error** error);
flowjit_status parse_leniently(flowjit_text text, const flowjit_options* options,
                               flowjit_query** query, flowjit_error** error);

std::vector<std::string> words_to_complete();
// What the query does with each input's columns. Empty if it is wrong, or lacks a schema.
std::vector<std::vector<ColumnRole>> input_roles(const flowjit_query* query,
                                                 const flowjit_options* options);

const std::vector<TestBlock>& tests_of(const flowjit_query* query);
// Makes flowjit_parse give the query as that test runs it.
void select_test(flowjit_options* options, size_t test);
Place locate(const flowjit_query* query, Span span);

// In place of FLOWJIT_THREADS, for a host that has jobs of its own for them. They outlive
// instances.
void lend_workers(flowjit_options* options, Workers& workers);
// As Threading::forced_morsel_rows, so that a few rows reach all that threads do.
void force_threads(flowjit_options* options, size_t morsel_rows);

// For a host that writes results itself.
struct ResultShapes {
  std::set<std::string> nested_outputs;  // As in CheckOptions, as is the next.
  bool spreads_structs = false;
  bool are_packed = false;  // As in runtime/columns/arrow_nested.h.
};
void shape_results(flowjit_options* options, ResultShapes shapes);

// Like flowjit_snapshot, but the bytes go to `sink` as they are made. The first of them are blank,
// and the caller then puts `header` in their place.
flowjit_status write_snapshot(flowjit_instance* instance, const ByteWriter::Sink& sink,
                              std::string& header, flowjit_error** error);

// Only a program compiled with FLOWJIT_INTERPRET traces.
void set_tracer(flowjit_instance* instance, const Tracer& tracer);
// For messages that name another row than the one that they are about.
void set_row_namer(flowjit_instance* instance, const RowNamer& namer);

// For a host that can tell silence from rows that it has not come to, or cannot reach. It has one
// for each partition, and from then on only these count toward the input's `idle`.
void report_silences(flowjit_instance* instance, size_t input,
                     std::span<const std::optional<Silence>> silences);
// Whether rows wait for one from this partition, with no `idle` to end the wait.
bool holds_others_back(flowjit_instance* instance, size_t input, size_t partition);

}  // namespace flowjit::embed
