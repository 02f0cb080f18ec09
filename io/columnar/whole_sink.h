#pragma once

#include "io/sink.h"

namespace flowjit::io::columnar {

// One Parquet or Arrow file, or such bytes on a pipe. It is whole once it is finished.
std::unique_ptr<Sink> open_whole_sink(const SinkSpec& spec, Format format,
                                      const ArrowSchema& schema);

}  // namespace flowjit::io::columnar
