#include "context/gpu_choice.hpp"

#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

using Views = std::vector<RankView>;

TEST(GpuChoice, FollowsTheRankOnItsHost) {
  const RankView a{"a", {"a0", "a1"}};
  const RankView b{"b", {"b0", "b1"}};
  EXPECT_EQ(choose_gpus(Views{a, a, b, b}, {}).gpus, (std::vector{0, 1, 0, 1}));
  EXPECT_EQ(choose_gpus(Views{a, b, a, b}, {}).gpus, (std::vector{0, 0, 1, 1}));
}

TEST(GpuChoice, TakesDeviceZeroWhereEachRankIsShownItsOwnGpu) {
  const GpuChoice choice = choose_gpus(Views{{"a", {"a0"}}, {"a", {"a1"}}}, {});
  EXPECT_EQ(choice.gpus, (std::vector{0, 0}));
  EXPECT_FALSE(choice.shared);
}

TEST(GpuChoice, SharesOnlyWithLeave) {
  const Views views(3, {"a", {"a0", "a1"}});
  EXPECT_TRUE(refuses([&] { choose_gpus(views, {}); }, "ranks 0 and 2 would share a GPU on a"));
  const GpuChoice choice = choose_gpus(views, {.share_gpu = true});
  EXPECT_EQ(choice.gpus, (std::vector{0, 1, 0}));
  EXPECT_TRUE(choice.shared);
}

TEST(GpuChoice, SeesSharingBetweenContainersWithTheirOwnHostNames) {
  EXPECT_TRUE(refuses([] { choose_gpus(Views{{"one", {"a0"}}, {"two", {"a0"}}}, {}); }, "--share-gpu"));
}

TEST(GpuChoice, PassesOverGpusThatAreTooOld) {
  EXPECT_EQ(choose_gpus(Views{{"a", {"", "a1"}}}, {}).gpus, std::vector{1});
}

TEST(GpuChoice, WarnsOnlyIfSomeRankWasMeantToHaveAGpu) {
  const RankView without{"b", {}, "no driver"};
  const Views mixed{{"a", {"a0"}, "", true}, without};
  EXPECT_NE(choose_gpus(mixed, {}).warning.find("no driver (says rank 1 on b)"), std::string::npos);
  EXPECT_EQ(choose_gpus(mixed, {.device = Device::kCpu}).warning, "");
  EXPECT_EQ(choose_gpus(Views{without, without}, {}).warning, "");
}

TEST(GpuChoice, OneRankWithoutAGpuDecidesForAll) {
  const Views views{{"a", {"a0"}}, {"b", {}, "no driver"}};
  const GpuChoice choice = choose_gpus(views, {});
  EXPECT_TRUE(choice.gpus.empty());
  EXPECT_NE(choice.reason.find("no driver (says rank 1 on b)"), std::string::npos);
  EXPECT_TRUE(refuses([&] { choose_gpus(views, {.device = Device::kCuda}); }, "no driver"));
  EXPECT_TRUE(choose_gpus(Views{{"a", {"a0"}}}, {.device = Device::kCpu}).gpus.empty());
}

}  // namespace
}  // namespace halfstep::test
