#include "io/schemas/languages.h"

#include <fmt/format.h>

#include <filesystem>

#include "io/error.h"
#include "io/files/whole_file.h"
#include "io/formats/escape.h"
#include "io/module.h"
#include "io/schemas/avro_reader.h"
#include "io/schemas/json_schema.h"
#include "io/schemas/json_writer.h"
#include "io/text.h"

namespace flowjit::io::schemas {
namespace {

std::unique_ptr<Schema> parse_protobuf(const SchemaSource& source) {
  static auto* const parse = reinterpret_cast<ParseProtobuf*>(
      load_module("protobuf", "flowjit_parse_protobuf", "Protobuf"));
  return std::unique_ptr<Schema>(parse(source, rendered));
}

std::string read_schema_text(const std::string& path) {
  std::string text;
  try {
    text = read_file(path, kMaxSchemaBytes + 1);
  } catch (const std::system_error& failure) {
    throw Error(failure.what());
  }
  if (text.size() > kMaxSchemaBytes) throw too_large();
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace

std::unique_ptr<Schema> parse_schema(const SchemaSource& source) {
  size_t size = source.text.size();
  for (const Reference& reference : source.references) size += reference.text.size();
  if (size > kMaxSchemaBytes) throw too_large();
  if (source.language == Language::Avro) return parse_avro(source);
  return source.language == Language::Json ? parse_json_schema(source) : parse_protobuf(source);
}

std::string unreadable_schema(std::string_view id, const BadSchema& why) {
  return fmt::format(
      "its schema, {}, cannot be read: {}; have its producer use another, or set such messages "
      "aside with --rejects",
      id, printable(why.what()));
}

std::string unreadable_file(const std::string& path, const BadSchema& why) {
  return fmt::format("{} cannot be read as a schema: {}; mend it, or name another", path,
                     printable(why.what()));
}

std::optional<Language> language_of_path(const std::string& path) {
  const std::string extension = fold_case(std::filesystem::path(path).extension().string());
  if (extension == ".avsc") return Language::Avro;
  if (extension == ".json") return Language::Json;
  for (const char* each : {".proto", ".desc", ".pb", ".binpb", ".protoset"}) {
    if (extension == each) return Language::Protobuf;
  }
  return std::nullopt;
}

SchemaSource read_schema_file(const std::string& path, Language language) {
  namespace fs = std::filesystem;
  const fs::path file = fs::absolute(path).lexically_normal();
  const auto read_import = [file](const std::string& name) -> std::optional<std::string> {
    for (fs::path folder = file; folder.has_relative_path();) {
      folder = folder.parent_path();
      std::error_code absent;
      if (fs::is_regular_file(folder / name, absent)) return read_schema_text(folder / name);
    }
    return std::nullopt;
  };
  return {.language = language, .text = read_schema_text(file), .read_import = read_import};
}

}  // namespace flowjit::io::schemas
