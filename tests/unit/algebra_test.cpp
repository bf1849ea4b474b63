#include "tests/support/matrix_rig.hpp"

namespace halfstep::test {
namespace {

class MatrixLayer : public OnDevice {
 protected:
  const Cells a_cells = random_cells(597, 43, 1);
  const Cells b_cells = random_cells(597, 43, 2);
  const View<double> a = a_cells.view();
  const View<double> b = b_cells.view();
};

TEST_P(MatrixLayer, CopiesBothWaysWithoutWaiting) {
  on_every_rig(context(), [&]<class T>(Rig<T>& rig) {
    const Matrix<T> pinned = Matrix<T>::pinned(context(), 43, 597);
    const View<T> copy = rig.blank(597, 43);
    copy_async(context(), rig.put(a_cells), pinned.transposed());
    copy_async(context(), pinned.transposed(), copy);
    wait(context());
    EXPECT_EQ(pinned(42, 596), a(596, 42));
    EXPECT_TRUE(rig.holds(copy.block(3, 2, 9, 4), a.block(3, 2, 9, 4)));
    EXPECT_TRUE(refuses([&] { static_cast<void>(copy.block(590, 0, 8, 1)); }, "outside"));
  });
}

TEST_P(MatrixLayer, DenseProducts) {
  const Cells square = random_cells(43, 43, 3);
  const Cells cross = product_of(a.transposed(), b);
  on_every_rig(
      context(),
      [&]<class T>(Rig<T>& rig) {
        const View<T> x = rig.put(a_cells);
        const View<T> c = rig.blank(43, 43);
        rig.layers.multiply(x.transposed(), rig.put(b_cells), c);
        EXPECT_TRUE(rig.holds(c, cross));
        const View<T> sum = rig.put(square);
        rig.layers.multiply(rig.put(b_cells).transposed(), x, sum.transposed(), 2, -3);
        EXPECT_TRUE(rig.holds(
            sum, [&](Offset i, Offset j) { return 2 * cross.view()(i, j) - 3 * square.view()(i, j); }));
        rig.layers.gram(x, c);
        EXPECT_TRUE(rig.holds(c, product_of(a.transposed(), a)));
        rig.layers.multiply(x.column(1).transposed(), x, c.row(2));
        EXPECT_TRUE(rig.holds(c.row(2), product_of(a.column(1).transposed(), a)));

        for (const Triangle triangle : {Triangle::kLower, Triangle::kUpper}) {
          const Cells kept = cells_of(43, 43, [&](Offset i, Offset j) {
            return i == j || (j < i) == (triangle == Triangle::kLower) ? square.view()(i, j) : 0;
          });
          const View<T> product = rig.blank(43, 597);
          rig.layers.multiply_triangular(triangle, rig.put(square), x.transposed(), product);
          EXPECT_TRUE(rig.holds(product, product_of(kept.view(), a.transposed())));
        }
        EXPECT_TRUE(refuses([&] { rig.layers.multiply(x, x, c); }, "597 x 43, and must be"));
      },
      Arrangement::kTransposed);

  Rig<float> rig(context(), Arrangement::kBlock);
  const Cells wide = random_cells(3, 2051, 4);
  const View<float> large = rig.blank(2051, 2051);
  rig.layers.gram(rig.put(wide), large);
  EXPECT_TRUE(rig.holds(large, product_of(wide.view().transposed(), wide.view())));
}

TEST_P(MatrixLayer, SparseProducts) {
  // Row i has every (i + 1)-th cell, and one row is empty.
  const Cells dense =
      cells_of(43, 597, [&](Offset i, Offset j) { return j % (i + 1) == 0 && i != 5 ? a(j, i) : 0; });
  // Packed rows of 68 numbers are whole 16-byte cells, which a GPU reads in another way.
  const Cells right = random_cells(597, 68, 3);
  const Cells left = random_cells(43, 68, 4);
  const Cells all = product_of(left.view(), right.view().transposed());
  on_every_rig(context(), [&]<class T>(Rig<T>& rig) {
    HostSparse<T> host = sparse_of(converted<T>(dense));
    const SparseMatrix<T> sparse(context(), host);
    EXPECT_EQ(sparse.download(context()).values, host.values);
    const View<T> copy = rig.blank(597, 43);
    rig.layers.to_dense(sparse.transposed(), copy);
    EXPECT_TRUE(rig.holds(copy, dense.view().transposed()));
    const View<T> c = rig.blank(43, 68);
    rig.layers.multiply(sparse.view(), rig.put(right), c);
    EXPECT_TRUE(rig.holds(c, product_of(dense.view(), right.view())));
    const View<T> d = rig.blank(68, 597);
    rig.layers.multiply(rig.put(left).transposed(), sparse, d);
    EXPECT_TRUE(rig.holds(d, product_of(left.view().transposed(), dense.view())));

    Cells expected{1, std::ssize(host.values), {}};
    for (Offset i = 0; i < dense.view().size(); ++i) {
      if (dense.values[i] != 0) expected.values.push_back(all.values[i]);
    }
    const View<T> sampled = rig.blank(1, expected.columns);
    rig.layers.multiply_sampled(sparse.view(), rig.put(left), rig.put(right), sampled);
    EXPECT_TRUE(rig.holds(sampled, expected));
    host.indices.back() = 597;
    EXPECT_TRUE(refuses([&] { SparseMatrix<T>(context(), host); }, "row 42"));
  });
}

TEST_P(MatrixLayer, CellByCell) {
  on_every_rig(context(), [&]<class T>(Rig<T>& rig) {
    Algebra<T>& algebra = rig.layers;
    const View<T> x = rig.put(a_cells);
    const View<T> y = rig.put(b_cells);
    const View<T> c = rig.blank(597, 43);
    const auto gives = [&](auto function) {
      return rig.holds(c, [&](Offset i, Offset j) { return function(a(i, j)); });
    };
    algebra.fill(3, c);
    EXPECT_TRUE(gives([](double) { return 3; }));
    algebra.scale(-2, x, c);
    algebra.shift(5, c, c);
    EXPECT_TRUE(gives([](double v) { return 5 - 2 * v; }));
    algebra.clip(-0.5, 1, x, c);
    EXPECT_TRUE(gives([](double v) { return std::clamp(v, -0.5, 1.0); }));
    algebra.exp(x, c);
    EXPECT_TRUE(gives([](double v) { return std::exp(v); }));
    algebra.reciprocal(x, c);
    EXPECT_TRUE(gives([](double v) { return 1 / v; }));
    algebra.log(x, c);
    EXPECT_EQ(algebra.find_non_finite(c),
              std::ranges::find_if(a_cells.values, [](double v) { return v < 0; }) - a_cells.values.begin());
    algebra.clear_non_finite(c, c);
    EXPECT_TRUE(gives([](double v) { return v > 0 ? std::log(v) : 0; }));
    EXPECT_EQ(algebra.find_non_finite(c), -1);
    algebra.fill(INFINITY, c.block(500, 7, 2, 2));
    EXPECT_EQ(algebra.find_non_finite(c), 500 * 43 + 7);

    algebra.add(2, x, 3, y.row(4), c);
    EXPECT_TRUE(rig.holds(c, [&](Offset i, Offset j) { return 2 * a(i, j) + 3 * b(4, j); }));
    algebra.add(2, x.column(1), -1, y, c);
    EXPECT_TRUE(rig.holds(c, [&](Offset i, Offset j) { return 2 * a(i, 1) - b(i, j); }));
    const View<T> turned = rig.blank(43, 597);
    algebra.copy(x.transposed(), turned);
    EXPECT_TRUE(rig.holds(turned, a.transposed()));
    EXPECT_TRUE(refuses([&] { algebra.copy(x, turned); }, "an operand"));
  });
}

TEST_P(MatrixLayer, RandomCellsDependOnTheSeedAlone) {
  on_every_rig(context(), [&]<class T>(Rig<T>& rig) {
    const View<T> c = rig.blank(597, 43);
    rig.layers.fill_normal(1, 2, 3, c);
    EXPECT_LT(relative_error(rig.get(c).values,
                             cells_of(597, 43, [&](Offset i, Offset j) { return 2 + 3 * a(i, j); }).values),
              1e-5);
    rig.layers.fill_uniform(1, 2, 4, c);
    EXPECT_NEAR(rig.layers.reduce(Statistic::kSum, c) / c.size(), 3, 0.02);
    EXPECT_NEAR(rig.layers.reduce(Statistic::kMin, c), 2.001, 0.001);
    EXPECT_NEAR(rig.layers.reduce(Statistic::kMax, c), 3.999, 0.001);
  });
}

TEST_P(MatrixLayer, DividesTensorsThatRepeatAlongAnAxis) {
  on_every_rig(context(), [&]<class T>(Rig<T>& rig) {
    // 2 x 6 x 5 x 3, with 1 and 2 along the second axis in a and b.
    const Cells top = random_cells(6, 5, 1);
    Cells bottom = random_cells(4, 15, 2);
    bottom.values[7] = 0;
    const Cells start = random_cells(12, 15, 3);
    for (const T alpha : {T{0}, T{0.5}}) {
      const View<T> c = alpha == 0 ? rig.blank(12, 15) : rig.put(start);
      rig.layers.divide({rig.put(top), {2, 1, 5, 3}}, {rig.put(bottom), {2, 2, 5, 3}}, {c, {2, 6, 5, 3}}, 1,
                        alpha);
      EXPECT_TRUE(rig.holds(c, [&](Offset i, Offset j) {
        const double under = bottom.view()(i / 6 * 2 + i % 2, j);
        return (under == 0 ? 0 : top.values[i / 6 * 15 + j] / under) + alpha * start.view()(i, j);
      }));
      EXPECT_TRUE(refuses(
          [&] { rig.layers.divide({rig.put(top), {2, 1, 5, 3}}, {c, {2, 6, 5, 3}}, {c, {2, 6, 5, 3}}, 2); },
          "axis 2"));
    }
  });
}

/// The sum, minimum, maximum, norm and place of the maximum.
std::array<double, 5> statistics_of(View<double> cells) {
  std::array<double, 5> found{0, cells[0], cells[0], 0, 0};
  for (Offset i = 0; i < cells.size(); ++i) {
    if (cells[i] > found[2]) found[4] = static_cast<double>(i);
    found = {found[0] + cells[i], std::min(found[1], cells[i]), std::max(found[2], cells[i]),
             found[3] + cells[i] * cells[i], found[4]};
  }
  found[3] = std::sqrt(found[3]);
  return found;
}

TEST_P(MatrixLayer, ReducesNegativeCellsWithTies) {
  for (const auto& [rows, columns] : {std::pair(597, 43), {3, 9001}, {9001, 2}}) {
    const Cells cells = cells_of(
        rows, columns, [](Offset i, Offset j) { return -1.0 - static_cast<double>(draw(i, j) % 1000); });
    on_every_rig(context(), [&]<class T>(Rig<T>& rig) {
      const View<T> x = rig.put(cells);
      const View<T> of_rows = rig.blank(x.rows, 1);
      const View<T> of_columns = rig.blank(1, x.columns);
      std::size_t which = 0;
      const auto by_row = [&](Offset i, Offset) { return statistics_of(cells.view().row(i)).at(which); };
      const auto by_column = [&](Offset, Offset j) {
        return statistics_of(cells.view().column(j)).at(which);
      };
      for (; which < 4; ++which) {
        const auto statistic = static_cast<Statistic>(which);
        EXPECT_DOUBLE_EQ(rig.layers.reduce(statistic, x), statistics_of(cells.view()).at(which));
        rig.layers.reduce(statistic, x, of_rows);
        rig.layers.reduce(statistic, x, of_columns);
        EXPECT_TRUE(rig.holds(of_rows, by_row) && rig.holds(of_columns, by_column)) << which;
      }
      const View<Index> in_rows = rig.template blank<Index>(x.rows, 1);
      const View<Index> in_columns = rig.template blank<Index>(1, x.columns);
      rig.layers.argmax(x, in_rows);
      rig.layers.argmax(x, in_columns);
      EXPECT_TRUE(rig.holds(in_rows, by_row) && rig.holds(in_columns, by_column));
      EXPECT_EQ(rig.layers.argmax(x), statistics_of(cells.view())[4]);
      EXPECT_DOUBLE_EQ(rig.layers.dot(x, rig.put({1, 1, {2}})), 2 * statistics_of(cells.view())[0]);
      EXPECT_DOUBLE_EQ(rig.layers.distance(x, rig.put({1, 1, {0}})), statistics_of(cells.view())[3]);
      rig.layers.fill(NAN, x.block(2, 1, 1, 1));
      EXPECT_TRUE(std::isnan(rig.layers.reduce(Statistic::kMin, x)));
    });
  }
}

TEST_P(MatrixLayer, GathersScattersAndSearches) {
  // From -1 to 43, of which both ends are out of range.
  const Cells picks =
      cells_of(597, 1, [](Offset i, Offset) { return static_cast<double>(draw(1, i) % 45) - 1; });
  const auto pick = [&](Offset i) { return static_cast<Offset>(picks.values[i]); };
  const Cells choice = cells_of(597, 43, [&](Offset i, Offset j) { return pick(i) == j; });
  const Cells square = random_cells(43, 43, 3);
  const Cells sums = product_of(choice.view().transposed(), a);
  on_every_rig(context(), [&]<class T>(Rig<T>& rig) {
    const View<Index> indices = rig.template put<Index>(picks);
    const View<T> c = rig.blank(597, 43);
    rig.layers.gather(rig.put(square), indices, c);
    EXPECT_TRUE(rig.holds(c, product_of(choice.view(), square.view())));
    const View<T> columns = rig.blank(43, 597);
    rig.layers.gather(rig.put(square).transposed(), indices.transposed(), columns.transposed());
    EXPECT_TRUE(rig.holds(columns, product_of(square.view(), choice.view().transposed())));
    const View<T> total = rig.put(square);
    rig.layers.scatter_add(rig.put(a_cells), indices, total);
    EXPECT_TRUE(
        rig.holds(total, [&](Offset i, Offset j) { return square.view()(i, j) + sums.view()(i, j); }));
    rig.layers.lookup(rig.put(a_cells), indices, c.column(0));
    EXPECT_TRUE(rig.holds(
        c.column(0), [&](Offset i, Offset) { return pick(i) >= 0 && pick(i) < 43 ? a(i, pick(i)) : 0; }));

    const View<Index> places = rig.template blank<Index>(2, 5);
    rig.layers.lower_bound(rig.put({2, 4, {1, 2, 2, 4, -3, 0, 5, 6}}), rig.put({1, 5, {-9, 2, 3, 5, 9}}),
                           places);
    EXPECT_TRUE(rig.holds(places, Cells{2, 5, {0, 1, 3, 4, 4, 0, 2, 2, 2, 4}}));
  });
}

INSTANTIATE_TEST_SUITE_P(On, MatrixLayer, both_backends(), setup_name);

}  // namespace
}  // namespace halfstep::test
