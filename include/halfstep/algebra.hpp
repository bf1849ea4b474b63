#pragma once

#include <cstdint>
#include <vector>

#include "halfstep/matrix.hpp"

namespace halfstep {

template <class T>
class MatrixKernels;

/// For kMin, kMax and argmax(), a NaN wins.
enum class Statistic : std::uint8_t { kSum, kMin, kMax, kNorm };
enum class Triangle : std::uint8_t { kLower, kUpper };

/// The cells of a view, row after row, taken as an array of any order with the last axis fastest.
template <class T>
struct Tensor {
  View<T> cells;
  std::vector<Offset> shape;
};

/// Operations on matrices of float or double on a context's device. They run in the order of their calls, and
/// the same call gives the same bytes. The result comes last, and a shape that does not fit throws
/// InputError. While it lives, the calling thread uses the context's number of threads.
template <class T>
class Algebra {
 public:
  using Dense = View<T>;

  explicit Algebra(Context& context);
  Algebra(const Algebra&) = delete;
  Algebra& operator=(const Algebra&) = delete;
  ~Algebra();

  // Products. c must not overlap a or b, and is not read if beta is 0. Pass a.transposed() for a transpose.

  /// c = alpha a b + beta c. One of each view's steps must be 1.
  void multiply(Dense a, Dense b, Dense c, T alpha = 1, T beta = 0);
  /// c = a' a, in half the operations.
  void gram(Dense a, Dense c);
  /// c = (a triangle of the square a, with its diagonal) b.
  void multiply_triangular(Triangle triangle, Dense a, Dense b, Dense c);
  void multiply(const SparseView<T>& a, Dense b, Dense c);
  void multiply(Dense a, const SparseMatrix<T>& b, Dense c);
  /// The cells of a b' where `pattern` has entries, as one row.
  void multiply_sampled(const SparseView<T>& pattern, Dense a, Dense b, Dense c);
  void to_dense(const SparseView<T>& a, Dense c);

  // Cell by cell. c may be a or b. An operand of one row or one column is repeated to c's shape.

  void fill(T value, Dense c);
  /// c = mean + deviation N(0, 1), and c in [least, most).
  /// A cell depends on the seed and its row and column alone.
  void fill_normal(std::uint64_t seed, T mean, T deviation, Dense c);
  void fill_uniform(std::uint64_t seed, T least, T most, Dense c);
  /// copy(a.transposed(), c) transposes.
  void copy(Dense a, Dense c) { scale(1, a, c); }
  void scale(T factor, Dense a, Dense c);
  void shift(T amount, Dense a, Dense c);
  /// c = alpha a + beta b.
  void add(T alpha, Dense a, T beta, Dense b, Dense c);
  void clip(T least, T most, Dense a, Dense c);
  void exp(Dense a, Dense c);
  void log(Dense a, Dense c);
  void reciprocal(Dense a, Dense c);
  /// NaN and infinities become 0.
  void clear_non_finite(Dense a, Dense c);
  /// c = a / b + alpha c, where a zero denominator gives a quotient of 0, and c is not read if alpha is 0.
  /// Along `axis`, a and b may be shorter than c, and then start again from their beginning.
  void divide(const Tensor<T>& a, const Tensor<T>& b, const Tensor<T>& c, int axis, T alpha = 0);

  // Reductions, in double. A result of one column has a number for each row,
  // and one of one row for each column.

  double reduce(Statistic statistic, Dense a);
  void reduce(Statistic statistic, Dense a, Dense c);
  /// The first of the largest cells. The whole matrix's is counted along the rows.
  Offset argmax(Dense a);
  void argmax(Dense a, View<Index> c);
  /// The first cell that is NaN or infinite, counted along the rows, or -1.
  Offset find_non_finite(Dense a);
  /// The sum of a b, cell by cell, and the Frobenius norm of a - b.
  double dot(Dense a, Dense b);
  double distance(Dense a, Dense b);

  // Indexing. `indices` is read along its rows. One that is out of range gathers 0 and scatters nothing.
  // For columns, pass a and c transposed.

  /// Row i of c = row indices[i] of a.
  void gather(Dense a, View<Index> indices, Dense c);
  /// Row indices[i] of c += row i of a, in the order of i.
  void scatter_add(Dense a, View<Index> indices, Dense c);
  /// c(i, j) = a(i, indices(i, j)).
  void lookup(Dense a, View<Index> indices, Dense c);
  /// c(i, j) = how many cells of row i of `sorted`, which ascends, are below wanted(i, j).
  void lower_bound(Dense sorted, Dense wanted, View<Index> c);

 protected:
  Context& context_;
  MatrixKernels<T>& kernels_;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace halfstep
