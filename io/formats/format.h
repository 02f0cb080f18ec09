#pragma once

#include <optional>
#include <string_view>

namespace flowjit::io {

enum class Format { Csv, Tsv, JsonLines, Table };
enum class Compression { None, Gzip, Zstd };

// "csv", "tsv", "jsonl" or "table".
std::optional<Format> format_named(std::string_view name);
// By the extension, in any letter case, looking past ".gz" or ".zst".
std::optional<Format> format_of_path(std::string_view path);
Compression compression_of_path(std::string_view path);

inline bool is_kafka(std::string_view address) { return address.starts_with("kafka://"); }

}  // namespace flowjit::io
