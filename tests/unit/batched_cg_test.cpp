#include <Eigen/Core>
#include <numeric>

#include "device/backend.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

/// Diagonally dominant systems whose elements fp16 holds exactly, with known solutions.
struct Systems {
  Systems(int system_count, int system_size)
      : count(system_count),
        size(system_size),
        matrices(random_numbers(count * size * size, 1)),
        solutions(random_numbers(count * size, 2)),
        right_sides(count * size, 0.0F) {
    for (Offset first = 0; first < count * size; first += size) {
      float* a = &matrices[first * size];
      for (Offset i = 0; i < size; ++i) {
        for (Offset j = 0; j < i; ++j)
          a[j * size + i] = a[i * size + j] = std::round(a[i * size + j] * 8) / 8;
        a[i * size + i] = std::round(3 * std::sqrt(static_cast<float>(size))) + static_cast<float>(2 + i % 5);
      }
      for (Offset i = 0; i < size; ++i) {
        right_sides[first + i] =
            static_cast<float>(std::inner_product(a + i * size, a + (i + 1) * size, &solutions[first], 0.0));
      }
    }
  }

  Offset count;
  Offset size;
  Array<float> matrices;
  Array<float> solutions;
  Array<float> right_sides;
};

class BatchedCg : public OnDevice {
 protected:
  /// The data lives on another context's stream, which is neither the default one nor this context's.
  [[nodiscard]] Array<float> solve(const Systems& systems, Storage storage, const Array<float>& start,
                                   const CgOptions& options) const {
    Context caller({.device = context().device()});
    Backend& memory = caller.backend();
    const std::vector<Eigen::half> halves(systems.matrices.begin(), systems.matrices.end());
    const Buffer<std::byte> matrices(memory, storage == Storage::kFloat16
                                                 ? std::as_bytes(std::span(halves))
                                                 : std::as_bytes(std::span(systems.matrices)));
    const Buffer<float> right_sides(memory, systems.right_sides);
    const Buffer<float> solutions(memory, start);
    batched_cg(context(),
               {systems.count, static_cast<int>(systems.size), matrices.data(), storage, right_sides.data(),
                solutions.data()},
               options, memory.stream());
    return solutions.download();
  }
};

TEST_P(BatchedCg, SolvesEverySizeInBothStorages) {
  for (const int size : {1, 7, 33, 128, 129, 200, 513, kMostFactors}) {
    const Systems systems(size > 200 ? 2 : 37, size);
    for (const Storage storage : {Storage::kFloat32, Storage::kFloat16}) {
      const Array<float> solved =
          solve(systems, storage, random_numbers(systems.solutions.size(), 3), {100, 1e-6});
      EXPECT_LT(relative_error(solved, systems.solutions), 1e-5) << size;
    }
  }
}

TEST_P(BatchedCg, HonoursTheStartTheCapAndTheTolerance) {
  const Systems systems(5, 43);
  const Array<float> zeros(systems.solutions.size(), 0.0F);
  const auto error = [&](const CgOptions& options) {
    return relative_error(solve(systems, Storage::kFloat32, zeros, options), systems.solutions);
  };
  EXPECT_GT(error({1, 0}), 2 * error({3, 0}));
  EXPECT_GT(error({3, 0}), 1e-3);
  EXPECT_GT(error({100, 1e-2}), 1e-4);
  EXPECT_LT(error({100, 1e-2}), 5e-2);
  EXPECT_EQ(solve(systems, Storage::kFloat16, systems.solutions, {5, 1e-4}), systems.solutions);
}

TEST_P(BatchedCg, RefusesWhatItCannotSolve) {
  EXPECT_TRUE(refuses([&] { batched_cg(context(), {1, kMostFactors + 1}, {}); }, "2048"));
  EXPECT_TRUE(refuses([&] { batched_cg(context(), {1, 4}, {}); }, "must all be given"));
}

INSTANTIATE_TEST_SUITE_P(On, BatchedCg, both_backends(), setup_name);

}  // namespace
}  // namespace halfstep::test
