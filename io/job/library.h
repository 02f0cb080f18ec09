#pragma once

// The C++ interface, for code that may also include headers of embed/. The checker and the wrapper
// each have a flowjit::Query, so the headers that name the checker's must come first.
#include "embed/program.h"
#include "embed/query.h"
#include "embed/resume.h"
#include "embed/snapshot.h"
#include "flowjit/flowjit.hpp"

namespace flowjit::job {
using v1::Query;
}
