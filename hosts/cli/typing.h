#pragma once

#include <span>
#include <string>

#include "flowjit/flowjit.hpp"
#include "hosts/cli/inputs.h"
#include "io/inference/typing.h"

// How the columns that readers infer meet the types that a query needs.
namespace flowjit::cli {

// Two names that differ only in letter case give the same result.
std::string folded(std::string_view name);

// An `open` input also has the declared columns that these lack. With no `columns`, an input has
// every one that the query reads, of the type that it needs.
void describe_columns(Options& options, const std::string& input,
                      std::span<const io::Column> columns, bool open = false);

// Gives `options` the inputs' columns, with types that suit the query.
void fit_columns(const flowjit_query* query, std::span<const io::TypedInput> inputs,
                 Options& options, bool open = false);
// The same for the inputs that have data. Then it checks the query.
Error check_with_inputs(const flowjit_query* query, Inputs& inputs, Options& options);

size_t count_errors(const Error& report);
// Shows a check's diagnostics, but for those of the `skipped` kinds, and why a column is a string
// where that is the trouble.
void show_report(const Error& report, Inputs& inputs,
                 const std::vector<std::string_view>& skipped = {});

// Shows the warnings, as show_report does. If the query is wrong, shows why and gives nothing.
std::optional<Program> compile_with_inputs(const Query& query, Inputs& inputs, Options& options,
                                           const std::vector<std::string_view>& skipped = {});

}  // namespace flowjit::cli
