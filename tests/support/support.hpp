#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "halfstep/halfstep.hpp"
#include "tests/support/reference.hpp"

namespace halfstep::test {

/// Everything that a test of training runs on.
enum class Setup : std::uint8_t { kCpu, kCuda, kCudaPortable, kCudaFp32 };

/// Skips where there is no GPU, or fails there if HALFSTEP_REQUIRE_GPU is set.
class OnDevice : public testing::TestWithParam<Setup> {
 protected:
  void SetUp() override;

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] static bool mixed() {
    return GetParam() == Setup::kCuda || GetParam() == Setup::kCudaPortable;
  }
  /// For a context of this set-up on each of several ranks.
  [[nodiscard]] ContextOptions shared_device() const;
  /// The defaults, in this set-up's precision.
  [[nodiscard]] static TrainOptions defaults();
  [[nodiscard]] static TrainOptions with(Feedback feedback, int factors) {
    TrainOptions options = defaults();
    options.feedback = feedback;
    options.factors = factors;
    return options;
  }
  /// The relative error allowed in a converged solve. fp16 rounds each fixed factor by up to 5e-4.
  [[nodiscard]] static double tolerance() { return mixed() ? 5e-3 : 1e-4; }

 private:
  Context* context_ = nullptr;
};

std::string setup_name(const testing::TestParamInfo<Setup>& info);
inline auto every_setup() {
  return testing::Values(Setup::kCpu, Setup::kCuda, Setup::kCudaPortable, Setup::kCudaFp32);
}
inline auto both_backends() { return testing::Values(Setup::kCpu, Setup::kCuda); }

Context& cpu_context();

inline constexpr float kAbsent = NAN;
Interactions dense(const std::vector<std::vector<float>>& rows);

/// Values are drawn from `choices`. User u has lengths[u] of the items.
Interactions with_row_lengths(std::span<const int> lengths, Index items, std::span<const float> choices);

/// Seeded numbers of deviation about `scale`.
Array<float> random_numbers(std::size_t count, std::uint64_t seed, float scale = 1);

std::vector<double> all_scores(const Model& model);

/// Passes if `call` throws InputError with `words` in its message.
testing::AssertionResult refuses(const std::function<void()>& call, const std::string& words);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace halfstep::test
