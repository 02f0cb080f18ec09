#pragma once

#include "io/sink.h"

namespace flowjit::io {

// Like open_sink, and it also writes columnar formats and partitions.
std::unique_ptr<Sink> open_output(SinkSpec spec, const ArrowSchema& schema);

}  // namespace flowjit::io
