#include "io/formats/format.h"

#include <string>

#include "io/text.h"

namespace flowjit::io {
namespace {

std::string extension(std::string_view path) {
  const size_t dot = path.rfind('.');
  return dot == std::string_view::npos ? "" : lower_case(path.substr(dot + 1));
}

}  // namespace

std::optional<Format> format_named(std::string_view name) {
  if (name == "csv") return Format::Csv;
  if (name == "tsv") return Format::Tsv;
  if (name == "jsonl") return Format::JsonLines;
  if (name == "table") return Format::Table;
  return std::nullopt;
}

std::optional<Format> format_of_path(std::string_view path) {
  if (compression_of_path(path) != Compression::None) path = path.substr(0, path.rfind('.'));
  const std::string name = extension(path);
  if (name == "json" || name == "ndjson") return Format::JsonLines;
  return name == "table" ? std::nullopt : format_named(name);
}

Compression compression_of_path(std::string_view path) {
  const std::string name = extension(path);
  if (name == "gz") return Compression::Gzip;
  return name == "zst" ? Compression::Zstd : Compression::None;
}

}  // namespace flowjit::io
