#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/check/query.h"

namespace flowjit::flink {

struct ReadQuery {
  Query query;
  // What was given, and then the files that it imports. With it no task reads a file.
  std::string packed;
};

// `packed` has the file's name, its text and the params, as FlowQuery.java writes them. Throws the
// diagnostics of a query that cannot be parsed.
ReadQuery read_query(std::string_view packed);

[[noreturn]] void refuse(const Query& query, Span span, std::string message, std::string hint);

}  // namespace flowjit::flink
