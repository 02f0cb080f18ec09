#pragma once

#include <span>

#include "compiler/check/context.h"

// The steps of `parse_query` after parsing. Each fills in its part of the Query and the Program.
namespace flowjit::check {

// In streams.cpp: pipelines, streams, inputs and mentioned columns.
void outline_streams(Context& context, Query& query, Program& program);

// In params.cpp.
void evaluate_params(Context& context, Query& query, Program& program);
// As a query would write it.
std::string param_text(const Typed& value, const Zone& zone);

// In test_block.cpp.
TestBlock read_test(Context& context, const syntax::Test& test);

}  // namespace flowjit::check
