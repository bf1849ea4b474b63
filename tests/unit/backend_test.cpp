#include "device/backend.hpp"

#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

class Operations : public OnDevice {};

Array<float> padded_rows(Index count, int factors, int stride) {
  Array<float> rows = random_numbers(static_cast<std::size_t>(count) * stride, 5);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto factor = static_cast<int>(i % stride);
    rows[i] = factor < factors ? rows[i] / static_cast<float>(1 + factor) + 0.1F : 0;
  }
  return rows;
}

std::vector<double> exact_gram(const Array<float>& rows, Offset factors, Offset stride) {
  std::vector<double> gram(factors * factors);
  for (Offset at = 0; at < std::ssize(rows); at += stride) {
    for (Offset i = 0; i < factors * factors; ++i)
      gram[i] += double{rows[at + i / factors]} * rows[at + i % factors];
  }
  return gram;
}

TEST_P(Operations, GramOfFewRowsAndOfVeryMany) {
  for (const Index count : {1, 597, 1'200'001}) {
    const Array<float> rows = padded_rows(count, 5, 16);
    const Buffer<float> buffer(context().backend(), rows);
    const std::vector<double> gram =
        context().backend().gram({buffer.data(), count, 5, 16}, defaults().precision);
    EXPECT_LT(relative_error(gram, exact_gram(rows, 5, 16)), mixed() ? 2e-3 : 1e-6) << count;
  }
}

TEST_P(Operations, DiagonalizesFullSingularAndClusteredMatrices) {
  for (const Offset size : {1, 2, 9, 64, 65, 128, 129}) {
    for (const Index rows : {3, 500, 0}) {
      const auto factors = static_cast<int>(size);
      std::vector<double> gram = exact_gram(
          rows > 0 ? padded_rows(rows, factors, factors) : random_numbers(size * size, 1), size, size);
      // Nearly a multiple of the identity, like the Gram matrix of random starting factors.
      for (Offset i = 0; rows == 0 && i < size; ++i) gram[i * size + i] += 5000;
      const Eigensystem eigen = context().backend().diagonalize(gram, factors, defaults().precision);
      std::vector<double> rebuilt(gram.size());
      std::vector<double> identity(gram.size());
      for (Offset i = 0; i < size * size; ++i) {
        for (Offset j = 0; j < size; ++j) {
          rebuilt[i] += double{eigen.values[j]} * eigen.vectors[j * size + i / size] *
                        eigen.vectors[j * size + i % size];
        }
        identity[i] = i / size == i % size ? 1 : 0;
      }
      EXPECT_LT(relative_error(rebuilt, gram), tolerance() / 10) << size << " x " << rows;
      EXPECT_LT(
          relative_error(exact_gram({eigen.vectors.begin(), eigen.vectors.end()}, size, size), identity),
          tolerance() / 10)
          << size << " x " << rows;
    }
  }
}

TEST_P(Operations, LargeCopiesArriveWhole) {
  const Array<float> numbers = random_numbers(10'000'019, 1);
  EXPECT_TRUE(Buffer<float>(context().backend(), numbers).download() == numbers);
}

INSTANTIATE_TEST_SUITE_P(On, Operations, testing::Values(Setup::kCpu, Setup::kCuda, Setup::kCudaFp32),
                         setup_name);

}  // namespace
}  // namespace halfstep::test
