#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/formats/layout.h"
#include "io/kafka/address.h"
#include "io/kafka/group.h"
#include "io/kafka/probe.h"
#include "io/kafka/schema_options.h"

namespace flowjit::io {

// What an input topic's address asks for.
struct TopicInput {
  enum class Start { Earliest, Latest, Committed, Time };

  // Throws a usage error for an option that is wrong, or would have no effect.
  explicit TopicInput(const SourceSpec& spec);

  KafkaClient::Setup consumer_setup() const;
  // Where each partition starts without a checkpoint. `offsets` is the group's, if there is one.
  std::vector<int64_t> starts(TopicProbe& probe, KafkaClient& consumer,
                              GroupOffsets* offsets) const;

  KafkaAddress address;
  KafkaSettings settings;
  std::optional<schemas::SchemaOptions> schemas;
  Layout layout;  // JSON, if there are schemas.
  bool reads_headers = false;
  Start start = Start::Earliest;
  int64_t start_millis = 0;
  bool is_table = false;
  bool finite = false;
  std::string group;
};

}  // namespace flowjit::io
