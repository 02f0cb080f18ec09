#pragma once

#include "io/arrow/library.h"

namespace flowjit::io::columnar {

// Loads it at the first call. Throws if it is not installed beside the program.
const Library& library();

}  // namespace flowjit::io::columnar
