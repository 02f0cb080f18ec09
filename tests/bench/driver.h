#pragma once

#include <string>

#include "flowjit/flowjit.hpp"
#include "tests/bench/digest.h"
#include "tests/bench/jobs.h"

// Runs queries on tables, as a host would.
namespace bench {

flowjit::Program compile(const std::string& query, const Tables& tables);

// Pushes every row in batches, turning to whichever input is wanted. An input that others follow is
// finished at its end; the last one is left open.
void feed(flowjit::Instance& instance, const Tables& tables);
void feed_row_by_row(flowjit::Instance& instance, const Tables& tables);

void weigh(const flowjit::Rows& rows, Digest& digest);

}  // namespace bench
