#pragma once

#include <memory>

#include "io/source.h"

namespace flowjit::io {

// With a `stream`, that is the content of the only file.
std::unique_ptr<Source> open_files(SourceSpec spec, std::shared_ptr<ByteStream> stream);

}  // namespace flowjit::io
