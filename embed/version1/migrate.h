#pragma once

#include <string_view>

#include "embed/query.h"
#include "runtime/snapshot/contents.h"

// Snapshots of format version 1, which were images of that release's physical plan. Each is turned
// into the contents that it would have today, and nothing else knows of them.
namespace flowjit::embed::version1 {

// `body` is what lies between the header and the checksum. Both throw SnapshotError.
snapshot::Contents migrate_run(std::string_view body, const Query* likely_query,
                               const HostFunctions& functions);
// Of a key group in a Flink savepoint. `plan_of` gives the checked plan of its part of the job,
// from the texts that identify that.
snapshot::Contents migrate_flink_group(
    std::string_view body, const std::function<const plan::Plan&(const snapshot::Texts&)>& plan_of);

// The query whose canonical form these items are.
Query query_of(const snapshot::Texts& items);

}  // namespace flowjit::embed::version1
