#include "device/backend.hpp"

#include "comm/collectives.hpp"
#include "device/matrix_kernels.hpp"
#include "kernels/cuda/als/jacobi.hpp"
#include "linalg/eigensystem.hpp"
#include "linalg/gram.hpp"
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

/// Of rows on the host, added in calls of `batch` rows.
std::vector<double> gram_of(Backend& backend, const Array<float>& rows, int factors, Precision precision,
                            Index batch) {
  const Buffer<float> buffer(backend, rows);
  const Rows all{buffer.data(), static_cast<Index>(rows.size() / stride_for(factors)), factors,
                 stride_for(factors)};
  Gram gram(backend, factors, precision);
  gram.start(std::abs(std::ranges::max(rows, {}, [](float x) { return std::abs(x); })));
  for (Index first = 0; first < all.count; first += batch)
    gram.add(all.slice(first, std::min(batch, all.count - first)));
  const Array<double> total = gram.download();
  return {total.begin(), total.end()};
}

TEST_P(Operations, GramIsTheSameHoweverItsRowsAreDivided) {
  for (const auto& [count, factors] :
       {std::pair(1, 5), {597, 5}, {1'200'001, 5}, {597, 64}, {1201, 100}, {131, 200}}) {
    const Array<float> rows = padded_rows(count, factors, stride_for(factors));
    const std::vector<double> gram = gram_of(context().backend(), rows, factors, defaults().precision, count);
    EXPECT_LT(relative_error(gram, exact_gram(rows, factors, stride_for(factors))), mixed() ? 1e-4 : 1e-6)
        << count;
    EXPECT_TRUE(gram == gram_of(context().backend(), rows, factors, defaults().precision, count / 7 + 1))
        << count;
  }
}

TEST_P(Operations, APlannedProductWithLongRowsGivesTheSameBytesEveryTime) {
  constexpr Offset kColumns = 100'000;
  constexpr Offset kWidth = 33;
  HostSparse<float> a{4, kColumns, {0}};
  for (const Index step : {1, 70'000, 3, 1}) {
    for (Index column = 0; column < kColumns; column += step) a.indices.push_back(column);
    a.offsets.push_back(std::ssize(a.indices));
  }
  a.values = random_numbers(a.indices.size(), 1);
  const HostMatrix<float> b{kColumns, kWidth, random_numbers(kColumns * kWidth, 2)};
  std::vector<double> expected(a.rows * kWidth);
  for (Offset cell = 0; cell < std::ssize(expected); ++cell) {
    for (Offset i = a.offsets[cell / kWidth]; i < a.offsets[cell / kWidth + 1]; ++i)
      expected[cell] += double{a.values[i]} * b.view()(a.indices[i], cell % kWidth);
  }
  const Matrix<float> on_device(context(), b);
  const auto product = [&] {
    const Matrix<float> c(context(), a.rows, kWidth);
    context().backend().plan_product(a)->multiply(on_device, c);
    return download(context(), c).values;
  };
  const Array<float> first = product();
  EXPECT_LT(relative_error(first, expected), 1e-4);
  for (int again = 0; again < 10; ++again) EXPECT_TRUE(product() == first);
}

TEST_P(Operations, GramOfTheLargestNumbersDoesNotOverflow) {
  constexpr Index kCount = 3'000'000;
  Array<float> rows(Offset{kCount} * 16, 0.0F);
  for (Offset at = 0; at < std::ssize(rows); at += 16) std::ranges::copy(std::array{3.0F, -3.0F}, &rows[at]);
  const std::vector<double> gram = gram_of(context().backend(), rows, 2, defaults().precision, kCount);
  EXPECT_LT(relative_error(gram, std::array{9.0 * kCount, -9.0 * kCount, -9.0 * kCount, 9.0 * kCount}), 1e-6);
}

TEST_P(Operations, ARowIsRotatedToTheSameBytesAloneAmongOthersAndInATable) {
  Backend& backend = context().backend();
  for (const int factors : {3, 64, 70, 128, 130, 300}) {
    // A GPU has other panels for many wide rows than for few, and for still more another kernel.
    const Index count = context().device() == Device::kCpu || factors < 130 ? 211
                        : factors == 130                                    ? 7001
                                                                            : 12001;
    const int stride = stride_for(factors);
    const Array<float> rows = padded_rows(count, factors, stride);
    Array<float> matrix = padded_rows(factors, factors, stride);
    matrix.resize(Offset{stride} * stride, 0.0F);
    std::vector<double> exact(rows.size());
    for (Offset i = 0; i < std::ssize(exact); ++i) {
      for (Offset k = 0; k < factors; ++k)
        exact[i] += double{rows[i / stride * stride + k]} * matrix[k * stride + i % stride];
    }

    const Buffer<float> square(backend, matrix);
    const Buffer<float> from(backend, rows);
    Buffer<float> to(backend, rows.size());
    const Rows source{from.data(), count, factors, stride};
    const Rows product{to.data(), count, factors, stride};
    backend.rotate(source, square.data(), product, defaults().precision);
    const Array<float> together = to.download();
    EXPECT_LT(relative_error(together, exact), mixed() ? 1e-3 : 1e-6) << factors;

    to.zero();
    for (Index row = 0; row < count; ++row)
      backend.rotate(source.slice(row, 1), square.data(), product.slice(row, 1), defaults().precision);
    EXPECT_TRUE(to.download() == together) << factors;
    if (mixed()) continue;
    backend.rotate_table({from.data()}, source, square.data());
    EXPECT_TRUE(from.download() == together) << factors;
  }
}

TEST_P(Operations, PublishesRotatedRowsToTheBytesOfTwoPasses) {
  const Index count = context().device() == Device::kCpu ? 211 : 17011;
  constexpr Index kFirst = 3;
  Backend& backend = context().backend();
  const Storage storage = storage_of(defaults().precision);
  for (const int factors : {5, 64, 100, 200}) {
    const int stride = stride_for(factors);
    Array<float> matrix = padded_rows(factors, factors, stride);
    matrix.resize(Offset{stride} * stride, 0.0F);
    const Buffer<float> square(backend, matrix);
    const Buffer<float> from(backend, padded_rows(count, factors, stride));
    const Rows rows{from.data(), count, factors, stride};
    Buffer<std::byte> bytes(backend, element_bytes(storage) * (kFirst + count) * stride);
    const Table table{bytes.data(), storage, mixed() ? 0.25F : 1};

    bytes.zero();
    backend.publish(rows, table, kFirst);
    backend.rotate_table(table, {nullptr, kFirst + count, factors, stride}, square.data());
    const Array<std::byte> expected = bytes.download();
    bytes.zero();
    ASSERT_FALSE(bytes.download() == expected) << factors;
    backend.publish_rotated(rows, square.data(), table, kFirst);
    EXPECT_TRUE(bytes.download() == expected) << factors;
    // A GPU has another kernel for few wide rows than for many.
    bytes.zero();
    for (Index first = 0; first < count; first += 1000)
      backend.publish_rotated(rows.slice(first, std::min(1000, count - first)), square.data(), table,
                              kFirst + first);
    EXPECT_TRUE(bytes.download() == expected) << factors;
  }
}

TEST_P(Operations, DiagonalizesFullSingularAndClusteredMatrices) {
  for (const Offset size : {1, 2, 9, 35, 64, 65, 100, 128, 129}) {
    for (const Index rows : {3, 500, 0}) {
      const auto factors = static_cast<int>(size);
      std::vector<double> gram = exact_gram(
          rows > 0 ? padded_rows(rows, factors, factors) : random_numbers(size * size, 1), size, size);
      // Nearly a multiple of the identity, like the Gram matrix of random starting factors.
      for (Offset i = 0; rows == 0 && i < size; ++i) gram[i * size + i] += 5000;
      const Eigensystem eigen(context().backend(), gram, factors, defaults().precision);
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

#if HALFSTEP_CUDA
class Jacobi : public OnDevice {};

TEST_P(Jacobi, SaysWhenItHasNotConverged) {
  Backend& gpu = context().backend();
  for (const int size : {3, 35, 64, 101}) {
    const Buffer<double> gram(gpu, exact_gram(padded_rows(500, size, size), size, size));
    const Buffer<float> vectors(gpu, Offset{size} * stride_for(size));
    const auto converges_in = [&](int sweeps) {
      return cuda::by_jacobi(gpu, {gram.data(), size, size}, {vectors.data(), size, size, stride_for(size)},
                             sweeps)
          .has_value();
    };
    EXPECT_FALSE(converges_in(1)) << size;
    EXPECT_TRUE(converges_in(15)) << size;
  }
}

INSTANTIATE_TEST_SUITE_P(On, Jacobi, testing::Values(Setup::kCuda), setup_name);
#endif

TEST_P(Operations, LargeCopiesArriveWhole) {
  const Array<float> numbers = random_numbers(10'000'019, 1);
  EXPECT_TRUE(Buffer<float>(context().backend(), numbers).download() == numbers);
}

INSTANTIATE_TEST_SUITE_P(On, Operations, testing::Values(Setup::kCpu, Setup::kCuda, Setup::kCudaFp32),
                         setup_name);

}  // namespace
}  // namespace halfstep::test
