#include "io/formats/format.h"

#include <algorithm>
#include <string>
#include <vector>

#include "io/text.h"

namespace flowjit::io {
namespace {

std::string extension(std::string_view path) {
  const size_t dot = path.rfind('.');
  return dot == std::string_view::npos ? "" : fold_case(path.substr(dot + 1));
}

constexpr uint8_t kFiles = kFileIn | kFileOut;
constexpr uint8_t kTopics = kTopicIn | kTopicOut;

// In the order of the enum.
constexpr std::array kFormats = std::to_array<FormatEntry>({
    {Format::Csv, "csv", kFiles | kTopics, {"csv"}},
    {Format::Tsv, "tsv", kFiles | kTopics, {"tsv"}},
    {Format::JsonLines, "jsonl", kFiles | kTopics, {"jsonl", "json", "ndjson"}},
    {Format::Table, "table", kFileOut},
    {Format::Parquet, "parquet", kFiles, {"parquet", "pq"}, "PAR1\x15", true},
    {Format::Arrow, "arrow", kFiles, {"arrow", "feather", "ipc"}, {"ARROW1\0\0", 8}, true},
    {Format::ArrowStream, "arrows", kFiles, {"arrows"}, "\xFF\xFF\xFF\xFF", true},
    {Format::Lines, "lines", kFileIn | kTopicIn},
    {Format::Logfmt, "logfmt", kFileIn | kTopicIn, {"logfmt"}},
    {Format::Access, "access", kFileIn | kTopicIn},
    {Format::Avro, "avro", kTopics},
    {Format::Protobuf, "protobuf", kTopicIn},
});

template <typename Test>
std::optional<Format> find_format(Test test) {
  const auto* found = std::ranges::find_if(kFormats, test);
  return found == kFormats.end() ? std::nullopt : std::optional(found->format);
}

}  // namespace

std::span<const FormatEntry> all_formats() { return kFormats; }

const FormatEntry& entry_of(Format format) { return kFormats.at(static_cast<size_t>(format)); }

std::string format_names(FormatUse use) {
  std::vector<std::string> names;
  for (const FormatEntry& entry : kFormats) {
    if ((entry.uses & use) != 0) names.emplace_back(entry.name);
  }
  const std::string last = names.back();
  names.pop_back();
  return joined(names) + " or " + last;
}

std::optional<Format> format_named(std::string_view name) {
  return find_format([&](const FormatEntry& entry) { return entry.name == name; });
}

std::optional<Format> format_of_path(std::string_view path) {
  if (compression_of_path(path) != Compression::None) path = path.substr(0, path.rfind('.'));
  const std::string name = extension(path);
  return find_format([&](const FormatEntry& entry) {
    return !name.empty() && std::ranges::count(entry.extensions, name) > 0;
  });
}

std::optional<Format> format_of_bytes(std::string_view start) {
  return find_format([&](const FormatEntry& entry) {
    return !entry.signature.empty() && start.starts_with(entry.signature);
  });
}

Compression compression_of_path(std::string_view path) {
  const std::string name = extension(path);
  if (name == "gz") return Compression::Gzip;
  return name == "zst" ? Compression::Zstd : Compression::None;
}

}  // namespace flowjit::io
