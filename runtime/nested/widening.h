#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/value.h"

namespace flowjit {

// Whether values of the first type convert to the second, as they do when an input's type widens.
bool nests_wider(Type from, Type to);
// Whether a converted key also equals the same key when it is read as the wider type. It would not
// as JSON or as a map, which keep the order and spelling that a struct has lost.
bool keeps_keys(Type from, Type to);

// Nothing unless it is nested and all of it fits. Each of its ticks is `ticks` of the zone's.
std::optional<std::string> widen_nested(Type from, std::string_view value, const Zone& zone,
                                        int64_t ticks, Type to);

}  // namespace flowjit
