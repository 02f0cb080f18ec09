#pragma once

#include <memory>

#include "io/sink.h"
#include "io/source.h"

namespace flowjit::io {

std::unique_ptr<Source> open_topic_source(SourceSpec spec);
std::unique_ptr<Sink> open_topic_sink(const SinkSpec& spec, const ArrowSchema& schema);

// Avro for any that has a schema.
Format topic_output_format(std::string_view address);

}  // namespace flowjit::io
