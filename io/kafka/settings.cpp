#include "io/kafka/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/value_text.h"
#include "io/error.h"
#include "io/kafka/library.h"
#include "io/posix.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

struct IgnoredSetting {
  std::string_view name;
  std::string_view ours;  // The one value that changes nothing, if there is one.
  std::string_view why;
};

constexpr std::string_view kCommits =
    "offsets are committed with checkpoints, to the group that ?group=NAME in the address names";
constexpr std::string_view kJoins = "flowjit reads every partition itself, and joins no group";
constexpr std::string_view kChosen = "flowjit chooses it itself";
constexpr std::string_view kLogs = "flowjit shows no logs or statistics of librdkafka";
constexpr std::array<IgnoredSetting, 16> kIgnored{{
    {"group.id", "", kCommits},
    {"enable.auto.commit", "false", kCommits},
    {"auto.commit.enable", "false", kCommits},
    {"auto.commit.interval.ms", "", kCommits},
    {"enable.auto.offset.store", "false", kCommits},
    {"offset.store.method", "", kCommits},
    {"offset.store.path", "", kCommits},
    {"group.instance.id", "", kJoins},
    {"partition.assignment.strategy", "", kJoins},
    {"heartbeat.interval.ms", "", kJoins},
    {"max.poll.interval.ms", "", kJoins},
    {"transactional.id", "", kChosen},
    {"enable.partition.eof", "true", kChosen},
    {"delivery.report.only.error", "true", kChosen},
    {"debug", "", kLogs},
    {"statistics.interval.ms", "0", kLogs},
}};

bool names_any_of(std::string_view listed, std::string_view brokers) {
  while (!brokers.empty()) {
    if (listed.find(take_until(brokers, ',')) != std::string_view::npos) return true;
  }
  return false;
}

// Empty if the setting counts.
std::string_view why_ignored(std::string_view name, std::string_view value,
                             std::string_view brokers) {
  if (name == "bootstrap.servers" || name == "metadata.broker.list") {
    return names_any_of(value, brokers) ? "" : "the address names other brokers";
  }
  const auto* found = std::ranges::find(kIgnored, name, &IgnoredSetting::name);
  if (found == kIgnored.end() || (!value.empty() && fold_case(value) == found->ours)) return "";
  return found->why;
}

bool holds_secret(std::string_view name) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"password", "secret", "key.pem", "passphrase",
                                              "oauthbearer.config", "jaas", "username"},
      [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

// A stray line of a key or password must not be shown as if it were a setting's name.
bool looks_like_a_setting(std::string_view name) {
  return name.find('.') != std::string_view::npos && std::ranges::all_of(name, [](char c) {
           return (c >= 'a' && c <= 'z') || c == '.' || c == '_';
         });
}

// Java's clients put the prefix before the settings of TLS alone, and libserdes before all.
std::optional<std::string> registry_setting(std::string_view name) {
  const bool is_registrys = take(name, "schema.registry.") || name.starts_with("basic.auth.") ||
                            name.starts_with("bearer.auth.") || name == "auto.register.schemas";
  if (!is_registrys) return std::nullopt;
  return std::string(name == "ssl.truststore.location" ? "ssl.ca.location" : name);
}

// Empty if it is taken.
std::string why_registry_refuses(const std::string& name, const std::string& value) {
  using Words = std::vector<std::string>;
  static const std::map<std::string, Words> kSettings = {
      {"url", {}},
      {"basic.auth.credentials.source", {"USER_INFO", "URL", "SASL_INHERIT"}},
      {"basic.auth.user.info", {}},
      {"bearer.auth.credentials.source", {"STATIC_TOKEN"}},
      {"bearer.auth.token", {}},
      {"ssl.ca.location", {}},
      {"ssl.truststore.type", {"PEM"}},
      {"ssl.certificate.location", {}},
      {"ssl.key.location", {}},
      {"ssl.key.password", {}},
      {"auto.register.schemas", {"true", "false"}},
  };
  const auto found = kSettings.find(name);
  if (found == kSettings.end()) {
    Words names;
    for (const auto& [each, words] : kSettings) names.push_back(each);
    return "after schema.registry., the registry's settings are " + joined(names);
  }
  if (name == "basic.auth.user.info" && value.find(':') == std::string::npos) {
    return name + " must be USER:PASSWORD";
  }
  const Words& words = found->second;
  if (words.empty() || std::ranges::count(words, value) > 0) return "";
  return fmt::format("{} must be {}", name, joined(words, " or "));
}

}  // namespace

KafkaSettings::KafkaSettings(const std::string& path, std::string_view brokers) {
  if (path.empty()) return;
  std::ifstream file(path);
  if (!file || (file.peek(), file.bad())) {
    throw Error(fmt::format("cannot read {}: {}", path, error_text(errno)));
  }
  const KafkaHandle<rd_kafka_conf_t> trial(kafka().rd_kafka_conf_new(),
                                           kafka().rd_kafka_conf_destroy);
  int number = 0;
  for (std::string text; std::getline(file, text);) {
    std::string_view line = text;
    if (++number == 1) take(line, "\xEF\xBB\xBF");
    line = trimmed(take_until(line, '\r'));
    if (line.empty() || line[0] == '#') continue;
    const auto refuse = [&](std::string_view reason) {
      throw Error(fmt::format("{}:{}: {}", path, number, reason), Error::Kind::Usage);
    };
    if (line.find('=') == std::string_view::npos) refuse("a setting is written NAME=VALUE");
    const std::string name(trimmed(take_until(line, '=')));
    if (const std::optional<std::string> own = registry_setting(name)) {
      const std::string why = why_registry_refuses(*own, registry_values_[*own] = trimmed(line));
      if (!why.empty()) refuse(why);
      continue;
    }
    const std::string& value = values_[name] = trimmed(line);
    if (const std::string_view why = why_ignored(name, value, brokers); !why.empty()) {
      refuse(fmt::format("{} would be ignored, since {}; remove the line", name, why));
    }
    const rd_kafka_conf_res_t result = set_kafka_setting(trial.get(), name, value);
    if (result == RD_KAFKA_CONF_INVALID) refuse("librdkafka does not take this value for " + name);
    if (result == RD_KAFKA_CONF_UNKNOWN) {
      refuse(looks_like_a_setting(name) ? "librdkafka has no setting " + name
                                        : "librdkafka has no such setting");
    }
  }
}

std::optional<std::string> KafkaSettings::text(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int64_t> KafkaSettings::number(const std::string& name) const {
  return parse_int(text(name).value_or(""));
}

std::string KafkaSettings::of_registry(const std::string& name) const {
  const auto found = registry_values_.find(name);
  return found == registry_values_.end() ? "" : found->second;
}

std::string KafkaSettings::without_secrets(std::string text) const {
  constexpr std::string_view kHidden = "***";
  for (const auto& [name, secret] : values_) {
    if (!holds_secret(name) || secret.empty()) continue;
    for (size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += kHidden.size()) {
      text.replace(at, secret.size(), kHidden);
    }
  }
  return text;
}

}  // namespace flowjit::io
