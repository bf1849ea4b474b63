#pragma once

// The back-end seam. Every algorithm is written once above it; kernels/cpu and kernels/cuda lie below.
// Pointers and views are to the device's memory, spans and vectors to the host's. Operations run in the order
// of their calls, and those that return nothing may still be running on return. None uses float atomics,
// so the same call gives the same bytes.

#include <cstdint>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "device/buffer.hpp"
#include "device/dealing.hpp"
#include "device/matrix.hpp"
#include "device/ranking_problem.hpp"
#include "device/row_problem.hpp"
#include "device/wide_sum.hpp"
#include "halfstep/matrix.hpp"

namespace halfstep {

/// Solves a run of rows by CG, with whatever plan the back end made for their lengths.
class RowSolver {
 public:
  RowSolver() = default;
  RowSolver(const RowSolver&) = delete;
  RowSolver& operator=(const RowSolver&) = delete;
  virtual ~RowSolver() = default;

  virtual void solve(const RowProblem& problem) = 0;
  /// So many of the first rows start from their old factors. The others' are overwritten unread.
  [[nodiscard]] virtual Index started_rows() const = 0;
};

enum class RowKind : std::uint8_t { kPlain, kWithPrior, kNonnegative };
/// Random numbers as they come, or their sizes.
enum class Draws : std::uint8_t { kSigned, kPositive };
enum class Select : std::uint8_t { kAllRows, kFailedRows };

/// The bytes of the whole numbers that a Gram matrix is made of, and their range, less room for rounding.
constexpr int gram_digits(Precision precision) { return precision == Precision::kMixed ? 2 : 3; }
constexpr float gram_range(Precision precision) {
  return static_cast<float>((1 << (8 * gram_digits(precision) - 1)) - 2);
}

/// What a rank has to solve.
struct Workload {
  double entries;
  /// Of the larger side: this rank's, and all.
  double rows;
  double table_rows;
  int factors;
  Storage storage;
  Feedback feedback;
  Solver solver;
  /// That validation ranks.
  double items;
};

/// Bounds on the bytes that a back end's operations take for themselves.
struct Footprint {
  /// compress(), with its input and its result.
  double compressing;
  /// Any operation of a half-step.
  double solving;
  /// What it keeps between operations: above all that of plan_rows(), for all rows of both sides.
  double plans;
  /// top_items().
  double ranking;
};

inline constexpr const char* kNoEigenvalues = "the eigenvalues of the Gram matrix did not converge";

template <class T>
class MatrixKernels;
class SparseProduct;
using BackendMatrices =
    std::tuple<std::shared_ptr<MatrixKernels<float>>, std::shared_ptr<MatrixKernels<double>>>;

class Backend : public Memory {
 public:
  [[nodiscard]] virtual Footprint footprint(const Workload& work) const = 0;

  /// Sorts entries into rows, and each row by column. Repeated pairs stay, next to each other.
  virtual Csr compress(std::span<const Entry> entries, const CsrShape& shape) = 0;
  /// Replaces each column, which is a position, by its slot.
  virtual void to_slots(Buffer<Index>& columns, const Dealing& dealing) = 0;
  /// Each row's sum of |value|.
  virtual Array<double> row_magnitudes(const CsrView& matrix) = 0;

  /// Row r becomes deviation * N(0, 1) draws of the stream keys[r].
  virtual void fill_normal(const Rows& rows, std::span<const std::uint64_t> keys, float deviation,
                           Draws draws) = 0;
  /// Writes `rows` into `table`, from its row `first` on.
  virtual void publish(const Rows& rows, const Table& table, Index first) = 0;
  /// Copies rows[i] of an array to row i of `out`. A row is 4 bytes, or a multiple of 16.
  virtual void gather(const void* array, std::size_t row_bytes, const Buffer<Index>& rows, void* out) = 0;

  /// Adds the lower triangle of Z'Z, row by row, where Z is scale * rows rounded to whole numbers.
  /// None of those may be larger in size than gram_range(precision).
  virtual void add_gram(const Rows& rows, float scale, Precision precision, WideSum* triangle) = 0;
  /// Returns the eigenvalues of a packed, symmetric, positive semidefinite matrix, which it may overwrite.
  /// Row j of `vectors` becomes the eigenvector of value j.
  virtual std::vector<float> diagonalize(View<double> matrix, Precision precision, const Rows& vectors) = 0;
  /// product = rows matrix, where the matrix is stride x stride. A row's product depends on no other row.
  virtual void rotate(const Rows& rows, const float* matrix, const Rows& product, Precision precision) = 0;
  /// The same in place, for a table whose sizes are those of `shape`.
  virtual void rotate_table(const Table& table, const Rows& shape, const float* matrix) = 0;
  /// publish() and then rotate_table() of those rows, in one pass and to the same bytes.
  virtual void publish_rotated(const Rows& rows, const float* matrix, const Table& table, Index first) = 0;

  /// Plans for rows of these offsets, which are in order of falling length, and a table of this storage.
  virtual std::unique_ptr<RowSolver> plan_rows(std::span<const Offset> offsets, int factors, Storage storage,
                                               RowKind kind) = 0;
  /// Solves in float64: by Cholesky factorisation, or non-negative rows by the problem's sweeps.
  virtual void solve_exactly(const RowProblem& problem, Select rows) = 0;
  /// Of the problem's solved rows and biases, and of its ridges and results unless those are null.
  /// Rows that are not finite are marked as failed.
  virtual RowSummary summarize(const RowProblem& problem) = 0;

  /// The matrix must outlive the result. Throws InputError if the back end cannot index so many entries.
  virtual std::unique_ptr<SparseProduct> plan_product(const HostSparse<float>& matrix) = 0;

  virtual void top_items(const RankingProblem& problem) = 0;

  virtual void batched_cg(const DenseSystems& systems, const CgOptions& options, void* stream) = 0;

  /// The matrix layer's operations, in matrix_kernels.hpp.
  template <class T>
  MatrixKernels<T>& matrices() {
    if (!std::get<0>(matrices_)) matrices_ = make_matrix_kernels();
    return *std::get<std::shared_ptr<MatrixKernels<T>>>(matrices_);
  }

  /// Lets the calling thread use a back end that another thread made.
  virtual void adopt() = 0;
  /// The cudaStream_t that orders a GPU's operations. Null on the CPU.
  [[nodiscard]] virtual void* stream() const = 0;

 protected:
  /// A back end's destructor calls it, while its memory can still be released.
  void drop_matrix_kernels() { matrices_ = {}; }

 private:
  virtual BackendMatrices make_matrix_kernels() = 0;

  BackendMatrices matrices_;
};

}  // namespace halfstep
