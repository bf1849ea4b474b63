#pragma once

// The back-end seam. Every algorithm is written once above it; kernels/cpu and kernels/cuda lie below.
// Pointers and views are to the device's memory, spans and vectors to the host's. Operations run in the order
// of their calls, and those that return nothing may still be running on return. None uses float atomics,
// so the same call gives the same bytes.

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "core/matrix.hpp"
#include "core/ranking_problem.hpp"
#include "core/row_problem.hpp"

namespace halfstep {

/// Solves the rows of one Csr by CG, with whatever plan the back end made for their lengths.
class RowSolver {
 public:
  RowSolver() = default;
  RowSolver(const RowSolver&) = delete;
  RowSolver& operator=(const RowSolver&) = delete;
  virtual ~RowSolver() = default;

  virtual void solve(const RowProblem& problem) = 0;
};

enum class Select : std::uint8_t { kAllRows, kFailedRows };

/// G = sum over j of values[j] v_j v_j', where v_j is row j of `vectors`.
struct Eigensystem {
  std::vector<float> values;
  std::vector<float> vectors;
};

inline constexpr const char* kNoEigenvalues = "the eigenvalues of the Gram matrix did not converge";

class Backend : public Memory {
 public:
  /// Sorts entries into rows. Repeated pairs stay, next to each other.
  virtual Csr compress(std::span<const Entry> entries, const CsrShape& shape) = 0;
  /// Each row's sum of |value|.
  virtual Array<double> row_magnitudes(const CsrView& matrix) = 0;

  /// Row r becomes deviation * N(0, 1) draws of the stream keys[r].
  virtual void fill_normal(const Rows& rows, std::span<const std::uint64_t> keys, float deviation) = 0;
  /// Writes `rows` into `table`, from its row `first` on.
  virtual void publish(const Rows& rows, const Table& table, Index first) = 0;

  /// rows' rows, factors x factors. Sums over more than 2048 rows are taken in float64.
  virtual std::vector<double> gram(const Rows& rows, Precision precision) = 0;
  /// Of a symmetric positive semidefinite matrix.
  virtual Eigensystem diagonalize(std::span<const double> matrix, int size, Precision precision) = 0;
  /// product = rows matrix, where the matrix is stride x stride.
  virtual void multiply(const Rows& rows, const float* matrix, const Rows& product, Precision precision) = 0;

  /// Plans for a Csr whose rows are in order of falling length, and a table of this storage.
  virtual std::unique_ptr<RowSolver> plan_rows(const Csr& matrix, int factors, Storage storage) = 0;
  /// Solves by Cholesky factorisation in float64.
  virtual void solve_exactly(const RowProblem& problem, Select rows) = 0;
  /// Of the problem's solved rows, biases, ridges and results. Rows that are not finite are marked as failed.
  virtual RowSummary summarize(const RowProblem& problem) = 0;

  virtual void top_items(const RankingProblem& problem) = 0;

  virtual void batched_cg(const DenseSystems& systems, const CgOptions& options, void* stream) = 0;

  /// Lets the calling thread use a back end that another thread made.
  virtual void adopt() = 0;
  /// The cudaStream_t that orders a GPU's operations. Null on the CPU.
  [[nodiscard]] virtual void* stream() const = 0;
};

}  // namespace halfstep
