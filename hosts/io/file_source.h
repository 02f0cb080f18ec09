#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "hosts/io/source.h"

namespace flowjit::io {

// With `text`, that is the content of the only file.
std::unique_ptr<Source> open_files(SourceSpec spec, std::optional<std::string_view> text);

}  // namespace flowjit::io
