#include "device/backend.hpp"
#include "tests/support/matrix_rig.hpp"

namespace halfstep::test {
namespace {

constexpr std::array kBetas = {0.0, 0.5, 1.0, 1.5, 2.0, 3.0};

/// Positive, with about this share of zeros.
Cells data_of(Offset rows, Offset columns, double zeros = 0) {
  return cells_of(rows, columns, [&](Offset i, Offset j) {
    return to_uniform(draw(j, i)) < zeros
               ? 0
               : static_cast<float>(0.1 + to_uniform(draw(i, ~j)) + static_cast<double>(i % 3 * (j % 4)));
  });
}

template <class T>
double divergence_of(const Cells& x, const Nmf<T>& result, double beta, Absent absent = Absent::kZero) {
  const Cells product = product_of(converted<double>(result.w).view(), converted<double>(result.h).view());
  double sum = 0;
  for (std::size_t i = 0; i < x.values.size(); ++i) {
    const double a = x.values[i];
    const double v = product.values[i];
    if (a == 0) {
      sum += absent == Absent::kZero ? std::pow(v, beta) / beta : 0;
    } else if (beta == 0 || beta == 1) {
      sum += beta == 0 ? a / v - std::log(a / v) - 1 : a * std::log(a / v) - a + v;
    } else {
      sum += (std::pow(a, beta) + (beta - 1) * std::pow(v, beta) - beta * a * std::pow(v, beta - 1)) /
             (beta * (beta - 1));
    }
  }
  return sum;
}

class Factorization : public OnDevice {};

TEST_P(Factorization, FloatsFollowDoublesOnEveryPath) {
  for (const auto& [rows, columns, factors] :
       {std::tuple(597, 43, 5), {67, 1031, 70}, {9, 11, 129}, {1100, 2100, 2}}) {
    const Cells x = data_of(rows, columns);
    for (const double beta : {0.0, 1.0, 1.5, 2.0}) {
      NmfOptions options{.factors = factors, .beta = beta, .iterations = 2};
      const Nmf<double> exact = nmf(context(), x, options);
      EXPECT_NEAR(exact.objective / divergence_of(x, exact, beta), 1, 1e-10)
          << rows << " x " << columns << ", beta " << beta;
      for (const Precision precision : {Precision::kMixed, Precision::kFp32}) {
        options.precision = precision;
        const Nmf<float> narrow = nmf(context(), converted<float>(x), options);
        const double bar = mixed() && precision == Precision::kMixed ? 2e-3 : 1e-4;
        EXPECT_LT(relative_error(narrow.w.values, exact.w.values), bar)
            << rows << " x " << columns << ", beta " << beta;
        EXPECT_LT(relative_error(narrow.h.values, exact.h.values), bar);
        EXPECT_NEAR(narrow.objective / exact.objective, 1, bar);
      }
    }
  }
}

TEST_P(Factorization, SparseInputGivesWhatDenseDoesAndZerosNoNan) {
  const Cells x = cells_of(61, 300, [some = data_of(61, 300, 0.7)](Offset i, Offset j) {
    return i == 4 || j == 7 ? 0 : some.view()(i, j);
  });
  for (const double beta : kBetas) {
    const NmfOptions options{.factors = 4, .beta = beta, .iterations = 15};
    if (beta == 0) {
      EXPECT_TRUE(
          refuses([&] { nmf(context(), x, options); }, "divergence of a zero is undefined, and row 0"));
      EXPECT_TRUE(refuses([&] { nmf(context(), sparse_of(x), options); }, "--absent missing"));
      EXPECT_NEAR(nmf(context(), sparse_of(data_of(9, 8)), options).objective /
                      nmf(context(), data_of(9, 8), options).objective,
                  1, 1e-9);
      continue;
    }
    const Nmf<double> dense = nmf(context(), x, options);
    const Nmf<double> sparse = nmf(context(), sparse_of(x), options);
    EXPECT_LT(relative_error(sparse.h.values, dense.h.values), 1e-9) << beta;
    EXPECT_NEAR(sparse.objective / divergence_of(x, sparse, beta), 1, 1e-6) << beta;
    for (const Nmf<float>& narrow : {nmf(context(), converted<float>(x), options),
                                     nmf(context(), sparse_of(converted<float>(x)), options)})
      EXPECT_NEAR(narrow.objective / dense.objective, 1, 2e-3) << beta;
  }
}

TEST_P(Factorization, MissingCellsAreLeftOut) {
  const Cells holes = data_of(40, 30, 0.5);
  for (const double beta : kBetas) {
    const Nmf<double> small =
        nmf(context(), Cells{2, 2, {1, 2, 2, NAN}}, {.factors = 1, .beta = beta, .absent = Absent::kMissing});
    EXPECT_NEAR(small.w.values[1] * small.h.values[1], 4, 0.01) << beta;
    const Nmf<double> result = nmf(context(), sparse_of(holes),
                                   {.factors = 3, .beta = beta, .absent = Absent::kMissing, .iterations = 9});
    EXPECT_NEAR(result.objective / divergence_of(holes, result, beta, Absent::kMissing), 1, 1e-10) << beta;
    EXPECT_TRUE(std::ranges::is_sorted(result.history, std::greater(), &NmfIteration::objective)) << beta;
  }
}

TEST_P(Factorization, EachWayOfStoppingReturnsTheFactorsOfItsObjective) {
  const Cells x = data_of(50, 40);
  const Nmf<double> whole = nmf(context(), x, {.factors = 3, .iterations = 6, .tolerance = 0});
  for (const std::size_t last : {2, 3}) {
    const NmfIteration& step = whole.history[last - 1];
    const Nmf<double> early = nmf(context(), x, {.factors = 3, .tolerance = step.objective_change * 1.0001});
    EXPECT_EQ(std::pair(early.stop, early.history.size()), std::pair(NmfStop::kTolerance, last));
    EXPECT_NEAR(early.objective / divergence_of(x, early, 2), 1, 1e-10);
    const Nmf<double> before = nmf(context(), x, {.factors = 3, .iterations = step.iteration - 1});
    EXPECT_NEAR(step.w_change, relative_error(before.w.values, early.w.values), 1e-12);
    EXPECT_NEAR(step.h_change, relative_error(before.h.values, early.h.values), 1e-12);
  }
  const Nmf<double> settled = nmf(context(), x, {.factors = 3, .tolerance = 0, .factor_tolerance = 0.01});
  EXPECT_EQ(settled.stop, NmfStop::kFactorTolerance);
  EXPECT_LT(std::max(settled.history.back().w_change, settled.history.back().h_change), 0.01);
  EXPECT_EQ(nmf(context(), x, {.factors = 3, .seconds = 1e-9}).stop, NmfStop::kSeconds);
  EXPECT_EQ(whole.stop, NmfStop::kIterations);
}

TEST_P(Factorization, HalsAndNndsvdGetFurtherAndTheFloorHolds) {
  const Cells x = data_of(80, 60, 0.3);
  const auto objective = [&](NmfSolver solver, NmfStart start, int iterations) {
    const NmfOptions options{
        .factors = 4, .solver = solver, .start = start, .floor = 0.01, .iterations = iterations};
    const Nmf<double> result = nmf(context(), x, options);
    EXPECT_NEAR(nmf(context(), sparse_of(x), options).objective / divergence_of(x, result, 2), 1, 1e-5);
    EXPECT_TRUE(iterations == 0 || std::ranges::min(result.w.values) >= 0.01);
    return result.objective;
  };
  EXPECT_LT(objective(NmfSolver::kHals, NmfStart::kRandom, 20),
            objective(NmfSolver::kMu, NmfStart::kRandom, 20));
  EXPECT_LT(objective(NmfSolver::kMu, NmfStart::kNndsvd, 0),
            objective(NmfSolver::kMu, NmfStart::kRandom, 0) / 2);
}

TEST_P(Factorization, AllocatesWhatItSaysBeforeTheFirstIteration) {
  const HostMatrix<float> x = converted<float>(data_of(300, 200));
  for (const double beta : {0.5, 2.0}) {
    Context fresh({.device = context().device()});
    Backend& backend = fresh.backend();
    const NmfOptions options{.factors = 8, .beta = beta, .iterations = 0};
    const std::size_t workspace = nmf_workspace_bytes<float>(fresh, {300, 200, {}}, options);
    const std::size_t held = backend.peak_bytes();
    std::size_t before = backend.allocations();
    nmf(fresh, x, options);
    const std::size_t without_iterations =
        backend.allocations() - std::exchange(before, backend.allocations());
    nmf(fresh, x, {.factors = 8, .beta = beta, .iterations = 3});
    EXPECT_EQ(backend.allocations() - before, without_iterations);
    EXPECT_EQ(backend.peak_bytes(), held + x.values.size() * sizeof(float) + workspace);
  }
}

TEST_P(Factorization, VeryWideAndVerySparseMatrices) {
  const Cells wide =
      cells_of(2, 1'048'600, [](Offset i, Offset j) { return static_cast<double>((i + 1) * (j % 7 + 1)); });
  const Nmf<float> dense = nmf(context(), converted<float>(wide), {.factors = 1, .beta = 1, .iterations = 2});
  EXPECT_NEAR(dense.w.values[1] * dense.h.values.back(), wide.values.back(), 0.05);

  // 5e9 cells, with one heavy entry in the last.
  HostSparse<float> sparse{50'000, 100'000, {0}, {}, {}};
  for (Index row = 0; row < sparse.rows; ++row) {
    sparse.indices.push_back(2 * row + 1);
    sparse.values.push_back(row + 1 == sparse.rows ? 1000 : 1);
    sparse.offsets.push_back(row + 1);
  }
  const Nmf<float> result = nmf(context(), sparse, {.factors = 1, .iterations = 5});
  EXPECT_NEAR(result.w.values.back() * result.h.values.back(), 1000, 0.1);
}

TEST_P(Factorization, BadCellsAreRefusedByPlace) {
  Cells x = data_of(5, 6);
  x.view()(3, 4) = -1;
  EXPECT_TRUE(refuses([&] { nmf(context(), x, {.factors = 2}); }, "row 3, column 4 (counting from 0) is -1"));
  EXPECT_TRUE(refuses([&] { nmf(context(), sparse_of(x), {.factors = 2}); }, "row 3, column 4"));
  EXPECT_TRUE(
      refuses([&] { nmf(context(), data_of(5, 6), {.factors = 2}, {.w = x}); }, "the starting W is 5 x 6"));
}

INSTANTIATE_TEST_SUITE_P(On, Factorization, both_backends(), setup_name);

}  // namespace
}  // namespace halfstep::test
