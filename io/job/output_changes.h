#pragma once

#include <string>
#include <vector>

#include "io/job/host.h"
#include "io/job/outputs.h"
#include "runtime/snapshot/contents.h"

namespace flowjit::job {

// What an upgrade does to a job's outputs, rejects and plot.
class OutputChanges {
 public:
  // Changes nothing. `options` are those of this run.
  OutputChanges(const Records& checkpoint, const snapshot::Contents& saved, const Records& options,
                const Program& program, const Settings& settings);

  // Each has a line for each thing that it tells of.
  const std::string& report() const { return report_; }
  const std::string& refusals() const { return refusals_; }

  // Takes out the positions of the outputs that start anew, and notes the files that are closed.
  void apply(Records& checkpoint) const;
  // Cuts each file that the job no longer writes back to the checkpoint, and finishes it.
  void close_files(Host& host) const;

 private:
  struct ClosedFile {
    std::string path;
    std::string position;
    bool is_shared;  // With the job that this folder is a copy of.
  };

  void close(const Records& checkpoint, const std::string& flag, const std::string& folder);
  void check_topic(const Binding& output, const Program& program);
  void check_types(const Records& checkpoint, const std::string& flag, const Program& program);
  void refuse_columns(const std::string& name, const std::string& before, const std::string& now,
                      const std::string& stream);
  void check_new_name(const Records& checkpoint, const std::string& name);

  std::vector<std::string> stale_records_;
  std::vector<ClosedFile> closed_;
  std::string report_;
  std::string refusals_;
};

// The records by which a later upgrade finds this run's files, and knows the `resumed` job's closed
// ones.
Records file_records(const Settings& settings, const Outputs& outputs, const Records& resumed);

}  // namespace flowjit::job
