#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/parts/path_template.h"

// Exactly-once output in files that cannot be cut back, or that are too many to track. The rows
// between two checkpoints go to hidden drafts, which get their names once the checkpoint holds. A
// name has the number of its series and a tag of the job, so a position need not list the files.
namespace flowjit::io {

struct PartsPosition {
  static constexpr std::string_view kKind = "part files";

  // Of a job that has yet to write.
  static PartsPosition fresh();
  static PartsPosition load(std::string_view bytes);
  std::string save() const;

  std::string tag;
  int64_t series = 0;   // The last that the checkpoint covers.
  std::string columns;  // With their types, unless the files are text.
};

// What follows the stem in the names of the series after `position`.
std::string next_series(const PartsPosition& position);
std::string draft_of(const std::string& path);
void publish(const std::string& path);

// Publishes the drafts that `position` covers, and removes all that the job wrote after it.
void settle_parts(const PathTemplate& paths, const PartsPosition& position);
// Throws if results of another run are where a new job's would go.
void expect_no_parts(const PathTemplate& paths);

}  // namespace flowjit::io
