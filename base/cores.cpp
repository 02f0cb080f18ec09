#include "base/cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>

namespace flowjit {
namespace {

using std::filesystem::path;

// Where there is no quota, version 2 says "max" and version 1 says -1.
std::optional<size_t> quota_of(const path& group, bool is_version1) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_version1) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  } else {
    std::ifstream(group / "cpu.max") >> quota >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota - 1) / period + 1;
}

}  // namespace

std::optional<size_t> cgroup_cores(const path& root) {
  std::optional<size_t> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, name; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, name);) {
    const bool is_version1 = !controllers.empty();
    if (is_version1 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A container has its own group at the top, whatever the name says.
    for (path group = path(name).relative_path();; group = group.parent_path()) {
      const auto cores = quota_of(root / "sys/fs/cgroup" / controllers / group, is_version1);
      if (cores && (!least || *cores < *least)) least = cores;
      if (group.empty()) break;
    }
  }
  return least;
}

size_t usable_cores() {
  cpu_set_t allowed;
  const size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : std::max(std::thread::hardware_concurrency(), 1U);
  // Reading it takes as long as a small query does.
  static const std::optional<size_t> kQuota = cgroup_cores();
  return std::min(cores, kQuota.value_or(cores));
}

}  // namespace flowjit
