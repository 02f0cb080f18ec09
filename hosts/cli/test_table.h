#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "embed/tools.h"
#include "io/job/library.h"
#include "io/source.h"

// The tables of a test block, as values. A table that does not fit throws std::runtime_error.
namespace flowjit::cli {

// Gives `options` the columns of all of an input's tables, with the types that their cells share.
std::vector<io::Column> infer_columns(const std::vector<const TestTable*>& tables,
                                      const Zone& zone);

// Row after row, with a value for each of the compiled input's columns. They refer to the table.
std::vector<flowjit_value> table_values(const TestTable& table, const flowjit_input& input,
                                        const Zone& zone);

// A diff of the columns that `expected` names, or nothing if they agree.
std::string compare_rows(const TestStep& expected, const flowjit_output& output,
                         const std::vector<Rows>& actual, const Zone& zone);

}  // namespace flowjit::cli
