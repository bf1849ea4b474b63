#include "context/control_group.hpp"

#include <fstream>

#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

GroupLimit limit_with(const std::vector<std::pair<std::string, std::string>>& files) {
  const TemporaryFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  return find_group_limit(root / "");
}

TEST(ControlGroup, AJobsLimitBindsItsTasks) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/slurm/job_7/step_0/task_1"},
                        {"sys/fs/cgroup/slurm/memory.max", "9000"},
                        {"sys/fs/cgroup/slurm/job_7/memory.max", "5000"},
                        {"sys/fs/cgroup/slurm/job_7/step_0/task_1/memory.max", "max"}})
                .bytes,
            5000);
}

TEST(ControlGroup, AContainerOfTheFirstVersionSeesItsOwnGroupAsTheRoot) {
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc"},
                        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "7000"}})
                .bytes,
            7000);
}

TEST(ControlGroup, ThereMayBeNoLimit) {
  EXPECT_EQ(limit_with({}).bytes, SIZE_MAX);
  EXPECT_EQ(limit_with({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/memory.max", "max"}}).bytes, SIZE_MAX);
}

}  // namespace
}  // namespace halfstep::test
