#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "io/job/inputs.h"
#include "io/job/library.h"
#include "io/job/metrics_server.h"
#include "io/job/outputs.h"

namespace flowjit::job {

// The page of --metrics. The run publishes its figures now and then; ages and lags are worked out
// for each request, so that they keep growing while the run is stuck.
class Metrics {
 public:
  // The inputs are open.
  Metrics(const std::string& address, Inputs& inputs);

  const std::string& url() const { return server_.url(); }
  void begin(const Program& program);
  void publish(const flowjit_stats& stats, const Outputs& outputs);
  void checkpoint_took(std::chrono::duration<double> time);
  // Says that the last checkpoint holds all that has been done.
  void checkpoint_is_current();

 private:
  std::string page() const;

  Inputs& inputs_;
  std::vector<bool> has_event_time_;  // By input.
  Timestamp began_;
  mutable std::mutex mutex_;
  std::string figures_;
  std::vector<std::pair<std::string, Timestamp>> watermarks_;  // By their labels.
  std::optional<std::chrono::steady_clock::time_point> checkpoint_time_;
  uint64_t checkpoints_ = 0;
  double checkpoint_seconds_ = 0;
  double last_checkpoint_seconds_ = 0;
  MetricsServer server_;  // Last, since its threads read the rest.
};

}  // namespace flowjit::job
