#include "io/kafka/schema_options.h"

#include <fmt/format.h>

#include "io/schemas/languages.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

using schemas::Language;

// Takes out the user and password, which the first server's URL gives for all.
std::string registry_url(std::string_view url, const KafkaAddress& address,
                         std::string& user_info) {
  const std::string scheme = take(url, "https://")  ? "https://"
                             : take(url, "http://") ? "http://"
                                                    : "";
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    if (user_info.empty()) user_info = percent_decoded(url.substr(0, at));
    url.remove_prefix(at + 1);
  }
  while (url.ends_with('/')) url.remove_suffix(1);
  if (scheme.empty() || url.empty() || url.find_first_of("?# ") != std::string_view::npos) {
    address.refuse("a registry's URL is http://HOST:PORT or https://HOST:PORT, and perhaps a path");
  }
  return scheme + std::string(url);
}

schemas::RegistryAddress registry_address(std::string_view urls, const KafkaAddress& address,
                                          const KafkaSettings& settings) {
  const auto setting = [&](const char* name) { return settings.of_registry(name); };
  schemas::RegistryAddress registry{.access = {.token = setting("bearer.auth.token"),
                                               .authorities = setting("ssl.ca.location"),
                                               .certificate = setting("ssl.certificate.location"),
                                               .key = setting("ssl.key.location"),
                                               .key_password = setting("ssl.key.password")}};
  std::string& user_info = registry.access.user_info;
  user_info = setting("basic.auth.credentials.source") == "SASL_INHERIT"
                  ? settings.text("sasl.username").value_or("") + ":" +
                        settings.text("sasl.password").value_or("")
                  : setting("basic.auth.user.info");
  // A password may hold a comma.
  for (size_t end = 0; end != std::string_view::npos; urls.remove_prefix(end + 1)) {
    end = std::min(urls.find(",http://"), urls.find(",https://"));
    registry.urls.push_back(registry_url(urls.substr(0, end), address, user_info));
  }
  return registry;
}

Language language_of_file(const KafkaAddress& address, Format format) {
  if (format == Format::Avro) return Language::Avro;
  if (format == Format::Protobuf) return Language::Protobuf;
  if (!address.option("format").empty()) return Language::Json;
  const std::optional<Language> language = schemas::language_of_path(address.option("schema"));
  if (!language) {
    address.refuse(
        "the schema's name does not end in .avsc, .proto, .desc or .json; add format=avro, "
        "protobuf or json");
  }
  return *language;
}

}  // namespace

std::optional<schemas::SchemaOptions> schema_options(const KafkaAddress& address,
                                                     const KafkaSettings& settings, Format format) {
  const auto has = [&](const char* option) { return address.options.contains(option); };
  const bool is_binary = format == Format::Avro || format == Format::Protobuf;
  std::string urls = address.option("registry");
  if (urls.empty() && is_binary && !has("schema")) urls = settings.of_registry("url");
  if (has("subject") && urls.empty()) address.refuse("subject needs registry=URL");
  for (const char* option : {"message", "framing", "id"}) {
    if (has(option) && !has("schema")) address.refuse(fmt::format("{} needs schema=FILE", option));
    if (has(option) && has("registry") && option != std::string_view("message")) {
      address.refuse(fmt::format("a registry settles the {}; remove that option", option));
    }
  }
  if (urls.empty() && !has("schema")) {
    if (!is_binary) return std::nullopt;
    address.refuse(fmt::format("{} values need a schema; add registry=URL or schema=FILE",
                               entry_of(format).name));
  }
  if (!is_binary && format != Format::JsonLines) {
    address.refuse(
        fmt::format("{} values have no schema; remove the format, or registry and schema",
                    entry_of(format).name));
  }

  const std::string framing = address.option("framing");
  if (has("framing") && framing != "confluent" && framing != "none") {
    address.refuse("framing must be confluent or none");
  }
  schemas::SchemaOptions options{
      .subject = has("subject") ? address.option("subject") : address.topic + "-value",
      .file = address.option("schema"),
      .message = address.option("message"),
      .is_framed = !urls.empty() || framing == "confluent" || has("id")};
  if (!urls.empty()) options.registry = registry_address(urls, address, settings);
  if (has("schema")) options.language = language_of_file(address, format);
  if (has("message") && options.language != Language::Protobuf) {
    address.refuse("message is for a Protobuf schema; remove it");
  }
  return options;
}

}  // namespace flowjit::io
