#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace flowjit {

// Those of the thread's affinity mask, as far as the process's cgroups give it time on them.
size_t usable_cores();

// The least CPU quota of the process's cgroups and their parents, rounded up to whole cores.
std::optional<size_t> cgroup_cores(const std::filesystem::path& root = "/");

}  // namespace flowjit
