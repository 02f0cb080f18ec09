#include "io/kafka/table.h"

#include <algorithm>

namespace flowjit::io {

void LatestMessages::add(const ReceivedMessage& message) {
  ++added_;
  Version version{std::optional<std::string>(message.value), message.millis, message.partition,
                  message.offset, std::string(message.headers)};
  if (!message.key) {
    keyless_.push_back(std::move(version));
    return;
  }
  std::vector<Version>& versions = by_key_[std::string(*message.key)];
  std::erase_if(versions, [&](const Version& old) { return old.partition == message.partition; });
  versions.push_back(std::move(version));
}

std::vector<ReceivedMessage> LatestMessages::survivors() const {
  std::vector<ReceivedMessage> messages;
  const auto keep = [&](std::optional<std::string_view> key, const Version& version) {
    if (!version.value) return;
    messages.push_back(
        {*version.value, key, version.millis, version.partition, version.offset, version.headers});
  };
  for (const Version& version : keyless_) keep(std::nullopt, version);
  for (const auto& [key, versions] : by_key_) {
    keep(key, *std::ranges::max_element(versions, {}, [](const Version& version) {
           return std::pair(version.millis, version.partition);
         }));
  }
  std::ranges::sort(messages, {}, [](const ReceivedMessage& message) {
    return std::pair(message.partition, message.offset);
  });
  return messages;
}

}  // namespace flowjit::io
