#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace flowjit::io {

// The file of --kafka-config: the settings of librdkafka and of a schema registry's client, as
// NAME=VALUE lines.
class KafkaSettings {
 public:
  // An empty `path` gives none. Throws a usage error for a setting that librdkafka does not take,
  // or that would have no effect on a topic at `brokers`.
  KafkaSettings(const std::string& path, std::string_view brokers);

  const std::map<std::string, std::string>& all() const { return values_; }
  std::optional<std::string> text(const std::string& name) const;
  std::optional<int64_t> number(const std::string& name) const;
  // By its name without "schema.registry.". Empty if it is not given.
  std::string of_registry(const std::string& name) const;
  std::string without_secrets(std::string text) const;

 private:
  std::map<std::string, std::string> values_;
  std::map<std::string, std::string> registry_values_;
};

}  // namespace flowjit::io
