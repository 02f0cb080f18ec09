#pragma once

#include <optional>

#include "io/kafka/address.h"
#include "io/kafka/settings.h"
#include "io/schemas/transcoder.h"

namespace flowjit::io {

// What an address and the settings say of the schemas of a topic whose values are in `format`.
// Nothing if they have none. Throws a usage error for an option that would have no effect.
std::optional<schemas::SchemaOptions> schema_options(const KafkaAddress& address,
                                                     const KafkaSettings& settings, Format format);

}  // namespace flowjit::io
