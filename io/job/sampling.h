#pragma once

#include "compiler/check/query.h"
#include "flowjit/flowjit.h"
#include "io/job/settings.h"

namespace flowjit::job {

// With the columns of the inputs that `settings` give data, as `check` finds them.
CheckOptions options_from_sample(const flowjit_query* query, const QuerySettings& settings);

}  // namespace flowjit::job
