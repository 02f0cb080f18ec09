#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "flowjit/flowjit.hpp"
#include "hosts/cli/inputs.h"
#include "hosts/cli/metrics_server.h"
#include "hosts/cli/outputs.h"

namespace flowjit::cli {

// The page of --metrics. The run publishes its figures now and then; ages are worked out for each
// request, so that they keep growing while the run is stuck.
class Metrics {
 public:
  explicit Metrics(const std::string& address);

  void publish(const flowjit_stats& stats, Inputs& inputs, const Outputs& outputs);
  // Says that the last checkpoint holds all that has been done.
  void checkpoint_is_current();

 private:
  std::string page() const;

  mutable std::mutex mutex_;
  std::string figures_;
  std::vector<std::pair<std::string, int64_t>> watermarks_;  // By their labels.
  std::optional<std::chrono::steady_clock::time_point> checkpoint_time_;
  MetricsServer server_;  // Last, since its threads read the rest.
};

}  // namespace flowjit::cli
