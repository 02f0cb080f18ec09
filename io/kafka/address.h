#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "io/formats/format.h"

namespace flowjit::io {

// kafka://broker:port[,broker:port]/topic[?name=value[&name=value]...]
struct KafkaAddress {
  std::string brokers;
  std::string topic;
  std::map<std::string, std::string> options;

  // Throws a usage error for any but the `allowed` options.
  static KafkaAddress parse(std::string_view address,
                            std::initializer_list<std::string_view> allowed);
  std::string option(const std::string& name) const;  // Empty if it is not given.
  Format format(Format otherwise, FormatUse use) const;
  [[noreturn]] void refuse(std::string_view reason) const;
};

// As a checkpoint keeps it: without the registry's URL, which may move or hold a password, and with
// no slash after the topic's.
std::string storable_address(std::string_view address);

}  // namespace flowjit::io
