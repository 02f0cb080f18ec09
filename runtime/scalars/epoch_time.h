#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/calendar.h"
#include "runtime/value.h"

// How a `time` stage reads an int, a float or a decimal. A unit is in nanoseconds.
namespace flowjit {

// As EpochNumber::likely_unit.
int64_t likely_epoch_unit(Type type, const Datum& number);

// Nothing if it is out of range, would lose digits, or is a usual time only in another unit.
std::optional<int64_t> epoch_time(Type type, const Datum& number, int64_t unit,
                                  Precision precision);

// Why the stage does not take this number or time.
std::string why_no_event_time(Type type, const Datum& value, int64_t unit, const Zone& zone);

}  // namespace flowjit
