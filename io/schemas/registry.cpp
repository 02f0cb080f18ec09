#include "io/schemas/registry.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "io/formats/escape.h"
#include "io/schemas/framing.h"
#include "io/schemas/json_document.h"
#include "io/text.h"
#include "runtime/nested/json_text.h"

namespace flowjit::io::schemas {
namespace {

constexpr size_t kMostReferences = 256;
constexpr size_t kMostMessageBytes = 400;
constexpr long kOk = 200;
constexpr long kUnauthorized = 401;
constexpr long kForbidden = 403;
constexpr long kNotFound = 404;
constexpr long kConflict = 409;

std::string subject_path(const std::string& subject) {
  std::string path = "/subjects/";
  for (const uint8_t c : subject) {
    const bool is_plain = std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
    path += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return path;
}

std::string request_for(std::string_view schema) {
  return "{\"schema\":" + json_string(schema) + "}";
}

// The registry's own codes are the status and two digits more. A proxy's 404 has none, and must not
// make a message a bad row.
bool says_not_found(int64_t error_code) { return error_code / 100 == kNotFound; }

}  // namespace

std::string Registry::name() const {
  return "the schema registry at " + printable(joined(address_.urls, ","));
}

std::string Registry::without_secrets(std::string text) const {
  const HttpAccess& access = address_.access;
  const std::string password = access.user_info.substr(access.user_info.find(':') + 1);
  for (const std::string& secret :
       {to_base64(access.user_info), access.user_info, password, access.token}) {
    for (size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos;
         at += 3) {
      text.replace(at, secret.size(), "***");
    }
  }
  return printable(text.substr(0, kMostMessageBytes));
}

Registry::Answer Registry::ask_server(const std::string& url, const std::string& body) const {
  HttpAnswer http = http_request(url, body, address_.access, is_cancelled_);
  if (http.is_tls_failure) {
    throw Error(fmt::format(
        "no TLS connection to {}: {}; in a --kafka-config file, schema.registry.ssl.ca.location "
        "names its authority's certificate, and schema.registry.ssl.certificate.location and "
        ".key.location the client's own, all as PEM",
        name(), without_secrets(http.body)));
  }
  if (http.status == 0) {
    throw RegistryOutage(
        fmt::format("{} is not answering: {}", name(), without_secrets(http.body)));
  }
  Answer answer{http.status, std::move(http.body)};
  bool is_json = true;
  try {
    const JsonDocument document(answer.body);
    answer.error_code = member_of<int64_t>(document.root(), "error_code").value_or(0);
    answer.message = without_secrets(text_of(document.root(), "message"));
  } catch (const BadSchema&) {
    is_json = false;
  }
  const long status = answer.status;
  if (status >= 500 || status == 408 || status == 429 || (status == kOk && !is_json) ||
      (status == kNotFound && !says_not_found(answer.error_code))) {
    throw RegistryOutage(fmt::format("{} is not answering as a registry does: HTTP status {}{}{}",
                                     name(), status, answer.message.empty() ? "" : ", ",
                                     answer.message));
  }
  return answer;
}

Registry::Answer Registry::ask(const std::string& path, const std::string& body) const {
  for (const std::string& url : std::span(address_.urls).first(address_.urls.size() - 1)) {
    try {
      return ask_server(url + path, body);
    } catch (const RegistryOutage&) {
      continue;
    }
  }
  return ask_server(address_.urls.back() + path, body);
}

void Registry::refused(const Answer& answer, std::string_view what) const {
  const long status = answer.status;
  const char* remedy =
      status == kUnauthorized
          ? "give the right basic.auth.user.info=USER:PASSWORD in a --kafka-config file"
      : status == kForbidden ? "give its user that right"
      : status == kConflict
          ? "give the results the subject's fields and types, write them with its schema by "
            "schema=FILE, or name another with subject=NAME"
      : status / 100 == 3 ? "redirects are not followed, so give the URL that it has moved to"
                          : "check its URL, and the schema";
  throw Error(fmt::format("{} refuses to {}: HTTP status {}{}{}; {}", name(), what, status,
                          answer.message.empty() ? "" : ", ", answer.message, remedy));
}

void Registry::add_references(std::string_view body, std::vector<std::string>& asked,
                              std::vector<Reference>& references) const {
  const JsonDocument document(body);
  for (const Json reference : items_of(member_of(document.root(), "references"))) {
    const std::string name = text_of(reference, "name");
    if (std::ranges::count(asked, name) > 0) continue;
    if (asked.size() == kMostReferences) {
      throw BadSchema(fmt::format("it refers to more than {} others", kMostReferences));
    }
    asked.push_back(name);
    const std::string subject = text_of(reference, "subject");
    const int64_t version = member_of<int64_t>(reference, "version").value_or(-1);
    const std::string what = fmt::format("version {} of subject {}", version, printable(subject));
    const Answer answer =
        ask(fmt::format("{}/versions/{}?deleted=true", subject_path(subject), version));
    if (answer.status == kNotFound) {
      throw BadSchema(fmt::format("it refers to {}, which the registry lacks", what));
    }
    if (answer.status != kOk) refused(answer, "give " + what);
    add_references(answer.body, asked, references);
    references.push_back({name, text_of(JsonDocument(answer.body).root(), "schema")});
  }
}

SchemaSource Registry::source_in(const Answer& answer) const {
  const JsonDocument document(answer.body);
  SchemaSource source{.text = text_of(document.root(), "schema")};
  if (source.text.empty()) throw RegistryOutage(name() + " gives an answer without a schema");
  const std::string language = text_of(document.root(), "schemaType");
  if (language == "PROTOBUF") {
    source.language = Language::Protobuf;
  } else if (language == "JSON") {
    source.language = Language::Json;
  } else if (!language.empty() && language != "AVRO") {
    throw BadSchema(fmt::format("it is in {}, not Avro, Protobuf or JSON", in_quotes(language)));
  }
  std::vector<std::string> asked;
  add_references(answer.body, asked, source.references);
  return source;
}

std::optional<SchemaSource> Registry::find(std::string_view frame) const {
  const std::optional<uint32_t> id = schemas::id_in(frame);
  if (id > uint32_t{INT32_MAX}) return std::nullopt;
  const Answer answer = ask((id ? "/schemas/ids/" : "/schemas/guids/") + id_text(frame));
  if (answer.status == kNotFound) return std::nullopt;
  if (answer.status != kOk) refused(answer, "give schema " + id_text(frame));
  return source_in(answer);
}

std::optional<SchemaSource> Registry::latest(const std::string& subject) const {
  const Answer answer = ask(subject_path(subject) + "/versions/latest");
  // A user may have the right to fetch schemas by their ids alone.
  if (answer.status == kNotFound || answer.status == kForbidden) return std::nullopt;
  if (answer.status != kOk) refused(answer, "give the schema of subject " + printable(subject));
  return source_in(answer);
}

int32_t Registry::id_in(const Answer& answer) const {
  const int64_t id = member_of<int64_t>(JsonDocument(answer.body).root(), "id").value_or(-1);
  if (id < 0 || id > INT32_MAX) throw RegistryOutage(name() + " gives an answer without an id");
  return static_cast<int32_t>(id);
}

int32_t Registry::add(const std::string& subject, std::string_view schema) const {
  const Answer answer = ask(subject_path(subject) + "/versions", request_for(schema));
  if (answer.status != kOk) refused(answer, "add a schema to subject " + printable(subject));
  return id_in(answer);
}

std::optional<int32_t> Registry::id_of(const std::string& subject, std::string_view schema) const {
  const Answer answer = ask(subject_path(subject), request_for(schema));
  if (answer.status == kNotFound) return std::nullopt;
  if (answer.status != kOk) refused(answer, "search subject " + printable(subject));
  return id_in(answer);
}

bool Registry::is_compatible(const std::string& subject, std::string_view schema) const {
  const Answer answer =
      ask("/compatibility" + subject_path(subject) + "/versions/latest", request_for(schema));
  if (answer.status == kNotFound) return true;
  if (answer.status != kOk) refused(answer, "test a schema for subject " + printable(subject));
  return member_of<bool>(JsonDocument(answer.body).root(), "is_compatible").value_or(false);
}

}  // namespace flowjit::io::schemas
