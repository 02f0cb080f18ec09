#pragma once

#include <map>
#include <vector>

#include "compiler/plan/plan.h"
#include "compiler/syntax/diagnostic.h"

namespace flowjit::embed {

// The values of input columns that have an order of their own, from the least to the greatest.
using Categories = std::map<plan::ColumnId, std::vector<Value>>;

// Makes a checked plan order those columns' values by their places in `categories`. Throws a
// Diagnostic for what cannot be ordered.
void order_categories(plan::Plan& plan, const Categories& categories);

}  // namespace flowjit::embed
