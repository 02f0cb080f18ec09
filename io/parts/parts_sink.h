#pragma once

#include "io/sink.h"

namespace flowjit::io {

// Files whose paths hold values of their rows, or which are parts of a job with checkpoints.
std::unique_ptr<Sink> open_parts_sink(const SinkSpec& spec, Format format,
                                      const ArrowSchema& schema);

}  // namespace flowjit::io
