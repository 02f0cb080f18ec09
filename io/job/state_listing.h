#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/formats/format.h"
#include "io/job/checkpoint_store.h"
#include "io/job/host.h"

namespace flowjit::job {

struct StateRequest {
  std::string folder;
  std::optional<uint32_t> stage;
  std::optional<std::string> key;  // Its values, joined by commas.
  std::optional<io::Format> format;
};

// Writes rows to stdout: the records of a stage or a key, or with neither, a summary.
void list_state(const CheckpointStore::Latest& checkpoint, const StateRequest& request, Host& host);

}  // namespace flowjit::job
