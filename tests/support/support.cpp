#include "tests/support/support.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/random.hpp"

namespace halfstep::test {

Context& cpu_context() {
  static Context context({.device = Device::kCpu});
  return context;
}

void OnDevice::SetUp() {
  if (GetParam() == Setup::kCpu) {
    context_ = &cpu_context();
    return;
  }
  static const Platform kPlatform = find_platform();
  if (kPlatform.gpus.empty()) {
    ASSERT_EQ(std::getenv("HALFSTEP_REQUIRE_GPU"), nullptr) << kPlatform.no_gpu_reason;
    GTEST_SKIP() << kPlatform.no_gpu_reason;
  }
  static Context best({.device = Device::kCuda});
  static Context portable({.device = Device::kCuda, .portable_kernels = true});
  context_ = GetParam() == Setup::kCudaPortable ? &portable : &best;
}

ContextOptions OnDevice::shared_device() const {
  ContextOptions options = context().options();
  options.share_gpu = true;
  return options;
}

TrainOptions OnDevice::defaults() { return {.precision = mixed() ? Precision::kMixed : Precision::kFp32}; }

std::string setup_name(const testing::TestParamInfo<Setup>& info) {
  return std::array{"cpu", "cuda", "cuda_portable", "cuda_fp32"}.at(static_cast<std::size_t>(info.param));
}

Interactions dense(const std::vector<std::vector<float>>& rows) {
  Interactions data{Ids::numbered(static_cast<Index>(rows.size())),
                    Ids::numbered(static_cast<Index>(rows[0].size()))};
  for (Index user = 0; user < data.users.size(); ++user) {
    for (Index item = 0; item < data.items.size(); ++item) {
      if (!std::isnan(rows[user][item])) data.entries.push_back({user, item, rows[user][item]});
    }
  }
  return data;
}

Interactions with_row_lengths(std::span<const int> lengths, Index items, std::span<const float> choices) {
  Interactions data{Ids::numbered(static_cast<Index>(lengths.size())), Ids::numbered(items)};
  std::vector<Index> order(items);
  std::iota(order.begin(), order.end(), 0);
  for (Index user = 0; user < data.users.size(); ++user) {
    for (int i = 0; i < lengths[user]; ++i) {
      const std::uint64_t bits = draw(user, i);
      std::swap(order[i], order[i + bits % (items - i)]);
      data.entries.push_back({user, order[i], choices[scramble(bits) % choices.size()]});
    }
  }
  return data;
}

Array<float> random_numbers(std::size_t count, std::uint64_t seed, float scale) {
  Array<float> numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = scale * to_normal(draw(seed, i));
  return numbers;
}

std::vector<double> all_scores(const Model& model) {
  std::vector<double> scores;
  for (Index user = 0; user < model.users.ids.size(); ++user) {
    for (Index item = 0; item < model.items.ids.size(); ++item) scores.push_back(model.score(user, item));
  }
  return scores;
}

testing::AssertionResult refuses(const std::function<void()>& call, const std::string& words) {
  try {
    call();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message lacks '" << words << "': " << error.what();
  }
  return testing::AssertionFailure() << "nothing was refused";
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "halfstep-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot make a temporary folder");
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace halfstep::test
