#pragma once

#include <span>
#include <string>

#include "io/inference/typing.h"
#include "io/job/inputs.h"
#include "io/job/library.h"

// How the columns that readers infer meet the types that a query needs.
namespace flowjit::job {

// Every error and warning.
Error check_query(const flowjit_query* query, const Options& options);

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

}  // namespace flowjit::job
