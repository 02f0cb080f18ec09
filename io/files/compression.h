#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/files/byte_stream.h"
#include "io/formats/format.h"

namespace flowjit::io {

// One whole gzip member or zstd frame. Both formats allow any number in a row.
std::string compress(Compression compression, std::string_view bytes);
std::unique_ptr<Converter> make_decompressor(Compression compression);

}  // namespace flowjit::io
