#pragma once

#include <memory>
#include <string_view>

#include "io/position.h"
#include "io/source.h"

namespace flowjit::io::columnar {

// A position has the columns, then how far the input is read as a text, and then its files.
inline constexpr std::string_view kTablePosition = "Parquet or Arrow files";

// Parquet and Arrow files, folders of them, or such bytes on a pipe.
std::unique_ptr<Source> open_tables(SourceSpec spec);

}  // namespace flowjit::io::columnar
