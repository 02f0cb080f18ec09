#pragma once

#include <string_view>

#include "io/formats/chunk.h"

namespace flowjit::io {

// The cell for a quoted `text` of a rewound chunk, with the escapes that logs have: \" \\ \n \t \r,
// \xHH and \uHHHH. Any other backslash stands for itself. Where the bytes would be no text, as in a
// TLS handshake, all of it stays as it is written.
Cell without_backslashes(Chunk& chunk, std::string_view text);

}  // namespace flowjit::io
