#pragma once

#include <algorithm>

#include "base/random.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {

using Cells = HostMatrix<double>;

template <class Cell>
Cells cells_of(Offset rows, Offset columns, const Cell& cell) {
  Cells cells{rows, columns, Array<double>(rows * columns)};
  for (Offset i = 0; i < rows * columns; ++i) cells.values[i] = cell(i / columns, i % columns);
  return cells;
}

/// Normal numbers that float holds exactly.
inline Cells random_cells(Offset rows, Offset columns, std::uint64_t seed) {
  return cells_of(rows, columns, [&](Offset i, Offset j) { return to_normal(draw(draw(seed, i), j)); });
}

inline Cells product_of(View<double> a, View<double> b) {
  return cells_of(a.rows, b.columns, [&](Offset i, Offset j) {
    double sum = 0;
    for (Offset k = 0; k < a.columns; ++k) sum += a(i, k) * b(k, j);
    return sum;
  });
}

template <class T, class From>
HostMatrix<T> converted(const HostMatrix<From>& cells) {
  return {cells.rows, cells.columns, {cells.values.begin(), cells.values.end()}};
}

/// Without its zeros.
template <class T>
HostSparse<T> sparse_of(const HostMatrix<T>& dense) {
  HostSparse<T> sparse{dense.rows, dense.columns, {0}, {}, {}};
  for (Offset i = 0; i < std::ssize(dense.values); ++i) {
    if (dense.values[i] != 0) {
      sparse.indices.push_back(static_cast<Index>(i % dense.columns));
      sparse.values.push_back(dense.values[i]);
    }
    if ((i + 1) % dense.columns == 0) sparse.offsets.push_back(std::ssize(sparse.values));
  }
  return sparse;
}

/// kSpread has no step of 1, which only products refuse.
enum class Arrangement : std::uint8_t { kPacked, kBlock, kTransposed, kSpread };

/// Puts matrices on a device, as views of one arrangement into larger matrices of NaN.
template <class T>
class Rig {
 public:
  static constexpr double kTolerance = sizeof(T) == sizeof(float) ? 2e-6 : 1e-14;

  Rig(Context& own, Arrangement how) : context(own), arrangement(how), layers(own) {}

  template <class U = T>
  View<U> blank(Offset rows, Offset columns) {
    const Offset room = (2 * rows + 3) * (2 * columns + 3);
    const U poison = std::is_integral_v<U> ? static_cast<U>(-7) : std::numeric_limits<U>::quiet_NaN();
    const auto whole = std::make_shared<Matrix<U>>(context, HostMatrix<U>{1, room, Array<U>(room, poison)});
    held_.push_back(whole);
    const std::array<View<U>, 4> views{{{whole->data, rows, columns},
                                        {whole->data + 1, rows, columns, columns + 3, 1},
                                        {whole->data + 3, rows, columns, 1, rows + 1},
                                        {whole->data + 1, rows, columns, 4 * columns + 1, 2}}};
    return views.at(static_cast<std::size_t>(arrangement));
  }

  template <class U = T>
  View<U> put(const Cells& cells) {
    const View<U> view = blank<U>(cells.rows, cells.columns);
    upload(context, converted<U>(cells).view(), view);
    return view;
  }

  template <class U>
  Cells get(View<U> view) {
    return converted<double>(download(context, view));
  }

  template <class U>
  testing::AssertionResult holds(View<U> view, const Cells& expected) {
    const double error = relative_error(get(view).values, expected.values);
    return error <= (std::is_integral_v<U> ? 0 : kTolerance)
               ? testing::AssertionSuccess()
               : testing::AssertionFailure() << "the error is " << error;
  }

  template <class U, std::invocable<Offset, Offset> Cell>
  testing::AssertionResult holds(View<U> view, const Cell& cell) {
    return holds(view, cells_of(view.rows, view.columns, cell));
  }

  Context& context;
  Arrangement arrangement;
  Layers<T> layers;

 private:
  std::vector<std::shared_ptr<void>> held_;
};

/// Calls check(rig) for float and double in each arrangement up to `last`.
template <class Check>
void on_every_rig(Context& context, const Check& check, Arrangement last = Arrangement::kSpread) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    SCOPED_TRACE(testing::Message() << "arrangement " << i);
    Rig<float> narrow(context, static_cast<Arrangement>(i));
    check(narrow);
    Rig<double> wide(context, static_cast<Arrangement>(i));
    check(wide);
  }
}

}  // namespace halfstep::test
