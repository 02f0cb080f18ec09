#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace flowjit::io {

enum class Format {
  Csv,
  Tsv,
  JsonLines,
  Table,
  Parquet,
  Arrow,
  ArrowStream,
  Lines,
  Logfmt,
  Access,
  Avro,
  Protobuf,
};
enum class Compression { None, Gzip, Zstd };

// Where a format can be.
enum FormatUse : uint8_t { kFileIn = 1, kFileOut = 2, kTopicIn = 4, kTopicOut = 8 };

struct FormatEntry {
  Format format;
  std::string_view name;
  uint8_t uses = 0;
  std::array<std::string_view, 3> extensions;
  std::string_view signature;  // Its first bytes, if those tell.
  bool is_columnar = false;    // It is no text, and a file of it cannot be cut back.
};

std::span<const FormatEntry> all_formats();
const FormatEntry& entry_of(Format format);
// "csv, tsv or jsonl"
std::string format_names(FormatUse use);

std::optional<Format> format_named(std::string_view name);
// By the extension, in any letter case, looking past ".gz" or ".zst".
std::optional<Format> format_of_path(std::string_view path);
std::optional<Format> format_of_bytes(std::string_view start);
Compression compression_of_path(std::string_view path);

inline bool is_kafka(std::string_view address) { return address.starts_with("kafka://"); }

}  // namespace flowjit::io
