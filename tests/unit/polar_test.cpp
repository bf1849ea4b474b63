#include "device/backend.hpp"
#include "tests/support/matrix_rig.hpp"

namespace halfstep::test {
namespace {

/// Orthonormal columns, by Gram and Schmidt twice over.
Cells random_rotation(Offset rows, Offset columns, std::uint64_t seed) {
  Cells cells = random_cells(rows, columns, seed);
  const View<double> q = cells.view();
  const auto dot = [&](Offset j, Offset k) {
    return product_of(q.column(j).transposed(), q.column(k)).values[0];
  };
  for (Offset j = 0; j < columns; ++j) {
    for (Offset k = 0; k < 2 * j; ++k) {
      const double shadow = dot(j, k % j);
      for (Offset i = 0; i < rows; ++i) q(i, j) -= shadow * q(i, k % j);
    }
    const double length = std::sqrt(dot(j, j));
    for (Offset i = 0; i < rows; ++i) q(i, j) /= length;
  }
  return cells;
}

/// Singular values fall evenly on a log scale, from 1 to 1 / condition.
Cells conditioned(Offset rows, Offset columns, double condition) {
  const Offset rank = std::min(rows, columns);
  Cells left = random_rotation(rows, rank, 1);
  for (Offset i = 0; i < rows * rank; ++i)
    left.values[i] *= std::pow(condition, -static_cast<double>(i % rank) / static_cast<double>(rank - 1));
  return product_of(left.view(), random_rotation(columns, rank, 2).view().transposed());
}

/// Whether elimination on h + slack I meets only positive pivots.
bool is_semidefinite(const Cells& h, double slack) {
  const Cells copy =
      cells_of(h.rows, h.rows, [&](Offset i, Offset j) { return h.view()(i, j) + (i == j ? slack : 0); });
  const View<double> a = copy.view();
  for (Offset k = 0; k < a.rows; ++k) {
    if (!(a(k, k) > 0)) return false;
    for (Offset i = k + 1; i < a.rows; ++i) {
      for (Offset j = k + 1; j < a.rows; ++j) a(i, j) -= a(i, k) * a(k, j) / a(k, k);
    }
  }
  return true;
}

template <class T>
PolarReport check_polar(Rig<T>& rig, const Cells& cells, PolarMethod method) {
  constexpr double kBar = sizeof(T) == sizeof(float) ? 1e-5 : 1e-13;
  const View<T> a = rig.put(cells);
  const View<T> q_view = rig.blank(a.rows, a.columns);
  const View<T> h_view = rig.blank(a.columns, a.columns);
  const PolarReport report = polar(rig.context, a, q_view, h_view, {method});
  SCOPED_TRACE(testing::Message() << a.rows << " x " << a.columns << " of " << sizeof(T) << " bytes, "
                                  << report.iterations << " of " << name_of(report.method));
  const Cells q = rig.get(q_view);
  const Cells h = rig.get(h_view);
  const double size = rig.layers.reduce(Statistic::kNorm, a);
  EXPECT_LE(rig.layers.distance(rig.put(product_of(q.view(), h.view())), a), kBar * size);
  const View<double> tall = a.rows < a.columns ? q.view().transposed() : q.view();
  EXPECT_LT(relative_error(product_of(tall.transposed(), tall).values,
                           cells_of(tall.columns, tall.columns, std::equal_to()).values),
            kBar);
  EXPECT_EQ(h.values, cells_of(h.rows, h.rows, h.view().transposed()).values);
  EXPECT_TRUE(is_semidefinite(h, kBar * size + 1e-300));
  EXPECT_LT(std::max(report.residual, report.orthogonality), kBar);
  return report;
}

class Polar : public OnDevice {};

TEST_P(Polar, AnyShapeAndCondition) {
  on_every_rig(
      context(),
      [&]<class T>(Rig<T>& rig) {
        for (const double condition : {3.0, 1e3, sizeof(T) == sizeof(float) ? 1e6 : 1e14}) {
          for (const auto& [rows, columns] : {std::pair(67, 67), {150, 43}, {9, 70}})
            check_polar(rig, conditioned(rows, columns, condition), PolarMethod::kAuto);
          check_polar(rig, conditioned(67, 67, condition), PolarMethod::kNewtonSchulz);
        }
        EXPECT_LT(check_polar(rig, conditioned(67, 67, 10), PolarMethod::kNewton).iterations, 9);
      },
      Arrangement::kTransposed);
}

TEST_P(Polar, SingularZeroAndExtremeMatrices) {
  const Cells thin = random_cells(40, 3, 1);
  on_every_rig(
      context(),
      [&]<class T>(Rig<T>& rig) {
        for (const Cells& cells : {product_of(thin.view(), thin.view().transposed()),
                                   Cells{3, 3, Array<double>(9, 0)}, Cells{5, 2, Array<double>(10, 1)},
                                   Cells{2, 2, {1, 0, 0, 0}}, Cells{1, 1, {-2}}, Cells{1, 3, {0, 0, 0}},
                                   Cells{2, 2, {0, 1e-30, 3e-30, 0}}, Cells{2, 2, {1e30, 2e30, 3e30, 0}}}) {
          check_polar(rig, cells, PolarMethod::kAuto);
        }
        const View<T> q = rig.blank(2, 2);
        EXPECT_TRUE(refuses(
            [&] { polar<T>(context(), rig.put({2, 2, {1, 0, 0, 0}}), q, {}, {PolarMethod::kNewton}); },
            "singular"));
        EXPECT_TRUE(
            refuses([&] { polar<T>(context(), rig.put({2, 2, {1, 0, NAN, 0}}), q); }, "row 1, column 0"));
      },
      Arrangement::kPacked);
}

TEST_P(Polar, AllocatesWhatItSays) {
  Context fresh({.device = context().device()});
  const Matrix<double> a(fresh, conditioned(9, 70, 10));
  const Matrix<double> q(fresh, 9, 70);
  const Algebra<double> algebra(fresh);
  const std::size_t held = fresh.backend().peak_bytes();
  polar<double>(fresh, a, q);
  EXPECT_EQ(fresh.backend().peak_bytes() - held, polar_workspace_bytes<double>(9, 70));
}

TEST_P(Polar, AligningARotatedCopyGivesTheOriginalBack) {
  const Model original = train(context(), generate({"small", 60, 40, 700, {0.6, 30}, {0.6, 50}}),
                               {.factors = 6, .regularization = 0.01});
  Model turned = original;
  for (Side* side : {&turned.users, &turned.items}) {
    const Cells rows{side->ids.size(), 6, {side->factors.begin(), side->factors.end()}};
    side->factors = converted<float>(product_of(rows.view(), random_rotation(6, 6, 3).view())).values;
  }
  const Alignment alignment = align(context(), turned, original);
  EXPECT_LT(alignment.cosine_before, 0.7);
  EXPECT_NEAR(alignment.cosine_after, 1, 1e-6);
  EXPECT_LT(relative_error(turned.users.factors, original.users.factors), 1e-6);
  EXPECT_LT(relative_error(turned.items.factors, original.items.factors), 1e-6);
  EXPECT_LT(relative_error(all_scores(turned), all_scores(original)), 1e-7);
}

INSTANTIATE_TEST_SUITE_P(On, Polar, both_backends(), setup_name);

}  // namespace
}  // namespace halfstep::test
