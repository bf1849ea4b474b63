#include "base/host_memory.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <thread>

namespace halfstep {
namespace {

[[noreturn]] void return_memory_from_two_threads() {
  std::atomic<int> ready = 0;
  const auto work = [&] {
    // They spin, since a barrier would wake them too far apart.
    for (++ready; ready < 2;) {
    }
    return_freed_memory();
  };
  std::thread first(work);
  std::thread second(work);
  first.join();
  second.join();
  std::_Exit(0);
}

// Only a process's first calls are in danger, and only with another allocator, as in .ci/sanitize.
TEST(HostMemoryDeathTest, ThreadsMayReturnItAtOnce) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (int run = 0; run < 3; ++run)
    EXPECT_EXIT(return_memory_from_two_threads(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace halfstep
