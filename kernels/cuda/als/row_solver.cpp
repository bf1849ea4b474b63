// Chooses a kernel for each row by its length. Rows come longest first, so each kernel gets a range of them.

#include <algorithm>

#include "kernels/cuda/als/pieces.hpp"
#include "kernels/cuda/als/split_work.hpp"
#include "kernels/cuda/backend.hpp"

namespace halfstep::cuda {
namespace {

/// Longer rows are summed in pieces. A piece's sums cost as much traffic as 400 entries.
constexpr Offset kLongestWholeRow = 4096;
constexpr Offset kLongestPiece = 8192;
/// Solving a row takes about as long as gathering this many entries.
constexpr Offset kRowCost = 200;
constexpr Offset kCheapestRun = 1 << 10;
constexpr Offset kCostliestRun = 1 << 16;
/// With more, the pieces that run together would gather from too much of the table for L2.
constexpr Offset kCostliestRunOfPieces = 3 * kLongestPiece / 2;

/// The fused kernel's runs, in the order that its blocks start.
class FusedWork {
 public:
  FusedWork(CudaBackend& gpu, std::span<const Offset> offsets, Index rows, int factors) : gpu_(gpu) {
    const Index long_rows = std::min(rows, longer_than(offsets, kLongestWholeRow));
    const std::vector<Index> first_piece =
        number_pieces(offsets, long_rows, [](Offset length) { return ceil_div(length, kLongestPiece); });
    const std::vector<LongPiece> pieces = cut_into_pieces(offsets, first_piece);
    std::vector<Offset> piece_offsets{0};
    for (const LongPiece& piece : pieces) piece_offsets.push_back(piece_offsets.back() + piece.length);
    pieces_ = Buffer<LongPiece>(gpu, pieces);
    runs_of_pieces_ =
        Buffer<Run>(gpu, cut_into_runs(piece_offsets, {0, first_piece.back()}, kCostliestRunOfPieces));
    const Index mirrored =
        factors < kFewestMirroredFactors ? long_rows : longer_than(offsets, kLongestUnmirroredRow);
    runs_to_mirror_ = Buffer<Run>(gpu, cut_into_runs(offsets, {long_rows, mirrored}, kCostliestRun));
    other_runs_ = Buffer<Run>(gpu, cut_into_runs(offsets, {mirrored, rows}, kCostliestRun));
    first_piece_ = Buffer<Index>(gpu, first_piece);
    piece_floats_ = first_piece.back() * fused_piece_floats(factors);
    tensor_cores_ = gpu.portable_kernels() ? TensorCores::kMma : best_tensor_cores();
  }

  void solve(const RowProblem& problem, cudaStream_t for_long_rows, cudaStream_t for_others) {
    const FusedPlan plan{.tensor_cores = tensor_cores_,
                         .runs_of_pieces = {runs_of_pieces_.data(), runs_of_pieces_.size()},
                         .runs_to_mirror = {runs_to_mirror_.data(), runs_to_mirror_.size()},
                         .other_runs = {other_runs_.data(), other_runs_.size()},
                         .pieces = pieces_.data(),
                         .long_rows = static_cast<Index>(first_piece_.size() - 1),
                         .first_piece = first_piece_.data(),
                         .piece_sums = gpu_.scratch<float>(piece_floats_)};
    solve_fused_rows(problem, plan, for_long_rows, for_others);
  }

 private:
  static std::vector<LongPiece> cut_into_pieces(std::span<const Offset> offsets,
                                                std::span<const Index> first_piece) {
    std::vector<LongPiece> pieces;
    for (const auto [row, number] :
         pieces_by_column(first_piece, {0, static_cast<Index>(first_piece.size() - 1)})) {
      const EntryRange own =
          EntryRange{offsets[row], offsets[row + 1]}.piece(number, first_piece[row + 1] - first_piece[row]);
      pieces.push_back({own.begin, static_cast<int>(own.end - own.begin), first_piece[row] + number});
    }
    return pieces;
  }

  /// Runs shrink toward the end, so that the last blocks finish together.
  [[nodiscard]] std::vector<Run> cut_into_runs(std::span<const Offset> offsets, RowRange rows,
                                               Offset most_cost) const {
    std::vector<Run> runs;
    const auto cost = [&](Index begin, Index end) {
      return offsets[end] - offsets[begin] + (end - begin) * kRowCost;
    };
    const Offset shares = Offset{gpu_.multiprocessors()} * 8;
    for (Index begin = rows.begin, end = begin; begin < rows.end; begin = end) {
      const Offset wanted = std::clamp(cost(begin, rows.end) / shares, kCheapestRun, most_cost);
      while (end < rows.end && cost(begin, end) < wanted) ++end;
      runs.push_back({begin, end});
    }
    return runs;
  }

  CudaBackend& gpu_;
  TensorCores tensor_cores_;
  Buffer<Run> runs_of_pieces_;
  Buffer<Run> runs_to_mirror_;
  Buffer<Run> other_runs_;
  Buffer<LongPiece> pieces_;
  Buffer<Index> first_piece_;
  Offset piece_floats_;
};

class CudaRowSolver final : public RowSolver {
 public:
  CudaRowSolver(CudaBackend& gpu, std::span<const Offset> offsets, int factors, Storage storage, RowKind kind)
      : gpu_(gpu) {
    const auto rows = static_cast<Index>(offsets.size() - 1);
    Index ordinary = rows;
    const bool fuses = storage == Storage::kFloat16 && factors <= kMostFusedFactors;
    if (kind == RowKind::kNonnegative &&
        !(fuses && fused_descent_shared_bytes(factors) <= gpu.most_shared_bytes())) {
      in_float64_ = true;
      started_ = rows;
      return;
    }
    if (storage == Storage::kFloat16) {
      // With more entries than factors, the entries' Gram matrix would be the worse conditioned of the two.
      // Elimination solves only plain rows, and any that are empty.
      ordinary = longer_than(offsets, kind == RowKind::kPlain ? std::min(factors, kLongestShortRow) : 0);
      short_ = {ordinary, std::max(ordinary, longer_than(offsets, kLongestTinyRow))};
      tiny_ = {short_.end, rows};
    }
    started_ = ordinary;
    if (fuses) {
      fused_.emplace(gpu, offsets, ordinary, factors);
    } else {
      split_.emplace(gpu, offsets, ordinary, factors);
    }
  }

  /// Short rows are solved by elimination.
  [[nodiscard]] Index started_rows() const override { return started_; }

  /// The kinds of row are on streams of their own,
  /// so that each kernel's last blocks have the next one's beside them.
  void solve(const RowProblem& problem) override {
    if (in_float64_) return gpu_.solve_exactly(problem, Select::kAllRows);
    cudaStream_t for_short_rows = short_stream_.fork(gpu_.queue());
    if (fused_) {
      fused_->solve(problem, gpu_.queue(), ordinary_stream_.fork(gpu_.queue()));
      ordinary_stream_.join(gpu_.queue());
    }
    solve_short_rows(problem, short_, kLongestShortRow, for_short_rows);
    solve_short_rows(problem, tiny_, kLongestTinyRow, for_short_rows);
    // It may make the host wait.
    if (split_) split_->solve(problem);
    short_stream_.join(gpu_.queue());
  }

 private:
  CudaBackend& gpu_;
  SideStream ordinary_stream_;
  SideStream short_stream_;
  std::optional<FusedWork> fused_;
  std::optional<SplitWork> split_;
  RowRange short_;
  RowRange tiny_;
  Index started_;
  bool in_float64_ = false;
};

}  // namespace

Footprint CudaBackend::footprint(const Workload& work) const {
  const double stride = stride_for(work.factors);
  const bool fused = work.storage == Storage::kFloat16 && work.factors <= kMostFusedFactors;
  // One scratch space serves the pieces of rows, the eigenvectors, the rotations, the exact solver and
  // the summaries.
  const double pieces =
      fused ? work.entries / kLongestWholeRow * static_cast<double>(fused_piece_floats(work.factors) * 4)
            : SplitWork::scratch_bytes(work.entries, work.rows, work.factors);
  const double square = std::pow(round_up(stride_for(work.factors), 128), 2);
  const double copied_aside = fused ? 0 : std::min(work.table_rows * stride, double{kRotatedAtOnce}) * 4;
  const double implicit =
      work.feedback == Feedback::kImplicit ? std::max(40 * stride * stride, 10 * square + copied_aside) : 0;
  const Select select = work.solver == Solver::kExact ? Select::kAllRows : Select::kFailedRows;
  const auto exact = static_cast<double>(
      sizeof(double) *
      exact_workspace(static_cast<Offset>(work.rows), work.factors + 1, select, multiprocessors()).doubles);
  const double summaries = std::min(work.rows / 64 + 1, multiprocessors() * 6.0) * sizeof(RowSummary);
  // Both sides have a plan.
  const double plans =
      fused ? 2 * (sizeof(Run) *
                       (std::min(work.rows, (work.entries + kRowCost * work.rows) / kCheapestRun) + 2) +
                   (sizeof(LongPiece) + sizeof(Run) + sizeof(Index)) * work.entries / kLongestWholeRow)
            : 2 * SplitWork::plan_bytes(work.entries);
  // The matrix layer, through which a Gram matrix passes, keeps room for its sums.
  const double kept = work.feedback == Feedback::kImplicit ? kMatrixLayerBytes : 0;
  // The radix sort takes two copies of the keys and values, and a little more.
  return {work.entries * 25, std::max({pieces, implicit, exact, summaries, 0x1p16}), plans + kept,
          work.items > 0 ? ranking_scratch_bytes(static_cast<Offset>(work.items), work.factors) : 0};
}

std::unique_ptr<RowSolver> CudaBackend::plan_rows(std::span<const Offset> offsets, int factors,
                                                  Storage storage, RowKind kind) {
  return std::make_unique<CudaRowSolver>(*this, offsets, factors, storage, kind);
}

}  // namespace halfstep::cuda
