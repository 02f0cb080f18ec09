#include "io/kafka/address.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "io/error.h"
#include "io/formats/escape.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

bool is_topic_name(std::string_view name) {
  constexpr size_t kLongest = 249;
  return !name.empty() && name.size() <= kLongest && std::ranges::all_of(name, [](uint8_t c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  });
}

}  // namespace

std::string storable_address(std::string_view address) {
  std::string stored(take_until(address, '?'));
  for (char before = '?'; !address.empty(); before = '&') {
    const std::string_view option = take_until(address, '&');
    stored += before;
    for (const char c : option.starts_with("registry=") ? "registry=..." : option) {
      c == '/' ? stored += "%2F" : stored += c;
    }
  }
  return stored;
}

KafkaAddress KafkaAddress::parse(std::string_view address,
                                 std::initializer_list<std::string_view> allowed) {
  // No message shows the whole address, in case someone has put a password in it.
  take(address, "kafka://");
  std::string_view path = take_until(address, '?');
  if (path.find('@') != std::string_view::npos) {
    throw Error("a Kafka address takes no user or password; put them in a --kafka-config file",
                Error::Kind::Usage);
  }
  KafkaAddress out{.brokers = std::string(take_until(path, '/')), .topic = std::string(path)};
  if (out.brokers.empty() || !is_topic_name(out.topic)) {
    throw Error(
        "a Kafka address is kafka://HOST:PORT/TOPIC, where a topic's name has only letters, "
        "digits, dots, underscores and hyphens",
        Error::Kind::Usage);
  }
  while (!address.empty()) {
    const bool may_be_password =
        out.options.contains("registry") && address.find('@') != std::string_view::npos;
    std::string_view value = take_until(address, '&');
    const std::string name(take_until(value, '='));
    if (std::ranges::find(allowed, name) == allowed.end()) {
      if (may_be_password) out.refuse("in a registry's password, write & as %26");
      std::string names;
      for (const std::string_view each : allowed) names.append(names.empty() ? "" : ", ") += each;
      out.refuse(
          fmt::format("{} is not one of the options here, which are {}; librdkafka's "
                      "settings go in a --kafka-config file",
                      in_quotes(name), names));
    }
    if (value.empty()) out.refuse(name + " needs a value");
    if (!out.options.emplace(name, percent_decoded(value)).second) {
      out.refuse(name + " is given twice");
    }
  }
  return out;
}

std::string KafkaAddress::option(const std::string& name) const {
  const auto found = options.find(name);
  return found == options.end() ? "" : found->second;
}

Format KafkaAddress::format(Format otherwise, FormatUse use) const {
  const std::string name = option("format");
  const std::optional<Format> format = name.empty() ? otherwise : format_named(name);
  if (name == "json") return Format::JsonLines;
  if (!format || (entry_of(*format).uses & use) == 0)
    refuse("format must be json, " + format_names(use));
  return *format;
}

void KafkaAddress::refuse(std::string_view reason) const {
  throw Error(fmt::format("topic {}: {}", topic, reason), Error::Kind::Usage);
}

}  // namespace flowjit::io
