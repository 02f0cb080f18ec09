#pragma once

#include "runtime/nested/parts.h"

namespace flowjit {

// As `compare` has them: part by part, with the shorter first if it is the start of the other.
// Maps go by their entries in the order of their keys. JSON numbers go by their value, and before
// other JSON, which goes by its compact text.
int compare_nested(Type type, Text a, Text b);

// Whether equal values may differ in their bytes, by which keys are found.
bool has_several_forms(Type type);
// Adds the one form that all values equal to this one have.
void add_canonical(PartsWriter& out, Type type, const Datum& value);

}  // namespace flowjit
