#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "hosts/flink/native/job_plan.h"
#include "runtime/snapshot/heading.h"

namespace flowjit::flink {

// What an operator's saved state is of. Flink hands state out by operator, so each lists the stages
// of the whole query: only then can it tell that a stage has moved to another, or gone with one.
struct Manifest {
  struct Stage {
    StageId number = 0;
    snapshot::Heading heading;
    std::string owner;     // Of JobPlan::operators.
    std::string grouping;  // What its key groups are worked out from.
  };

  Manifest(const JobPlan& job, size_t part);
  // Of what `bytes` gave. Throws SnapshotError.
  explicit Manifest(std::string_view bytes);
  std::string bytes() const;

  snapshot::Heading subject;  // The "query", its "outputs" and the part's "columns".
  std::set<StageId> discard;  // What the job was started with.
  std::vector<Stage> stages;  // Those with state, in the query's order.
};

// Throws SnapshotError unless each saved stage is discarded, or is still in its operator and key
// groups. Gives the report's lines for operators that come or go, which cannot speak for
// themselves.
std::string check_stages(const Manifest& saved, const JobPlan& job, const Manifest& now,
                         const std::set<StageId>& discard);

// Savepoints of format version 1 have one list of texts in place of a manifest, and hold state by
// a part's number.
snapshot::Heading subject_of_version1(const snapshot::Texts& identity,
                                      const snapshot::Texts& columns_now);
// The plan that such a one was taken with. Throws SnapshotError if it cannot be made again, or if
// its parts now have other numbers.
JobPlan plan_of_version1(const snapshot::Heading& subject, const JobPlan& now, size_t part);
[[noreturn]] void refuse_version1(const JobPlan& now);

}  // namespace flowjit::flink
