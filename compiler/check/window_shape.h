#pragma once

#include "compiler/check/relation.h"

namespace flowjit::check {

// A window's kind, sizes, triggers and mode, with the count kinds written out as triggers.
plan::Window window_shape(const syntax::Stage& stage, RowScope& rows);

}  // namespace flowjit::check
