#include "base/cores.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <thread>

namespace flowjit {
namespace {

std::optional<size_t> cores_with(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = ::testing::TempDir() + "cgroups" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::optional<size_t> cores = cgroup_cores(root);
  std::filesystem::remove_all(root);
  return cores;
}

TEST(Cores, TheLeastQuotaAboveAGroupCounts) {
  EXPECT_EQ(cores_with({{"proc/self/cgroup", "0::/pods/one\n"},
                        {"sys/fs/cgroup/pods/one/cpu.max", "max 100000\n"},
                        {"sys/fs/cgroup/pods/cpu.max", "250000 100000\n"},
                        {"sys/fs/cgroup/cpu.max", "800000 100000\n"}}),
            3U);
}

TEST(Cores, AContainerHasItsGroupAtTheTop) {
  EXPECT_EQ(cores_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1f\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n"},
                        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            1U);
}

TEST(Cores, ThereMayBeNoQuota) {
  EXPECT_EQ(cores_with({}), std::nullopt);
  EXPECT_EQ(cores_with({{"proc/self/cgroup", "4:cpu:/\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            std::nullopt);
}

TEST(Cores, AffinityCounts) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(usable_cores(), 1U);
  });
}

}  // namespace
}  // namespace flowjit
