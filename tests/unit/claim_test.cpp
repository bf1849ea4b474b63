// A claim makes the folders above its output and removes them again, under the eyes of its neighbours.

#include "io/claim.hpp"

#include <unistd.h>

#include <thread>

#include "io/paths.hpp"
#include "model/results.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

namespace fs = std::filesystem;

constexpr int kRounds = 1000;

/// Claims `output` and lets it go, again and again.
std::jthread neighbour_at(const fs::path& output) {
  return std::jthread([output](const std::stop_token& finished) {
    while (!finished.stop_requested()) ASSERT_NO_THROW(const Claim claim(output));
  });
}

TEST(Claim, ANeighbourInANewFolderHindersNoOutput) {
  const TemporaryFolder root;
  const std::jthread neighbour = neighbour_at(root / "new/a");
  for (int round = 0; round < kRounds; ++round) {
    ASSERT_NO_THROW(check_results_destination(root / "new/b", IfExists::kRefuse));
    // It stays if each was in it when the other left.
    rmdir((root / "new").c_str());
  }
}

TEST(Claim, APathMeansTheSameWhileItsFolderComesAndGoes) {
  const TemporaryFolder root;
  fs::create_directory(root / "real");
  fs::create_directory_symlink("real", root / "link");
  const fs::path place = fs::canonical(root / "real") / "new/b";
  const std::jthread neighbour = neighbour_at(root / "real/new/a");
  for (int round = 0; round < kRounds; ++round) {
    ASSERT_EQ(place_of(root / "link/new/b"), place);
    ASSERT_TRUE(same_place(root / "link/new/b", place));
    ASSERT_TRUE(lies_within(root / "link/new/b", root / "real"));
  }
}

TEST(Claim, LinksAreFollowedBesideFoldersThatDoNotExist) {
  const TemporaryFolder root;
  fs::create_directories(root / "real/inner");
  fs::create_directory_symlink("real/inner", root / "link");
  fs::create_symlink("loop", root / "loop");
  const fs::path real = fs::canonical(root / "real");
  EXPECT_EQ(place_of(root / "link/../new/./newer/../out/"), real / "new/out");
  EXPECT_EQ(place_of(root / "link/new/.."), real / "inner");
  EXPECT_TRUE(same_place(root / "new/../link", real / "inner"));
  EXPECT_TRUE(lies_within(root / "new/../link/../out", real));
  EXPECT_TRUE(refuses([&] { place_of(root / "loop/out"); }, "Too many levels of symbolic links"));
  EXPECT_FALSE(lies_within(root / "loop/a", root / "loop/b"));
}

}  // namespace
}  // namespace halfstep::test
