// One side's NMF gradient in one pass over X, on TF32 tensor cores:
//
//     V = own other'      upper = (X V^(beta - 2)) other      lower = V^(beta - 1) other
//
// A warp keeps 16 rows of `own` in registers. For each 8 rows of `other` it forms a 16 x 8 piece of V, turns
// it into weights where it lies, and multiplies those by the same 8 rows, so V never reaches memory. A
// block's warps share tiles of `other` in shared memory. A long row of tiles is split among blocks, whose
// sums are added in order.

#include "kernels/cuda/linalg/matrix_kernels.hpp"
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kBlockRows = kWarps * 16;
constexpr int kTileRows = 32;
constexpr int kPieces = kTileRows / 8;
constexpr Offset kMostFactorsFused = 128;
constexpr Offset kWantedBlocks = 1536;

/// How one side's work and workspace are laid out.
struct Plan {
  Offset rows;
  Offset tiles;
  int width;
  Offset splits;

  Plan(Extent x, Offset factors)
      : rows(round_up<Offset>(x.rows, kBlockRows)),
        tiles(ceil_div<Offset>(x.columns, kTileRows)),
        width(factors <= 64 ? 64 : 128),
        splits(std::max<Offset>(1, std::min(kWantedBlocks / (rows / kBlockRows), tiles / 8))) {}

  [[nodiscard]] HALFSTEP_SHARED Offset blocks() const { return rows / kBlockRows * splits; }
  // The workspace: `other` rounded and padded, each split's upper and lower sums, and each warp's loss.
  [[nodiscard]] HALFSTEP_SHARED Offset packed_size() const { return tiles * kTileRows * width; }
  [[nodiscard]] HALFSTEP_SHARED Offset sums_at(Offset split, int which) const {
    return packed_size() + (split * 2 + which) * rows * width;
  }
  [[nodiscard]] HALFSTEP_SHARED Offset losses_at() const { return sums_at(splits, 0); }
  [[nodiscard]] Offset size() const { return losses_at() + blocks() * kWarps; }
};

/// Good to about 1e-6, which is far finer than TF32.
struct FastMath {
  __device__ static float log(float x) { return __logf(x); }
  __device__ static float pow(float x, float y) { return __powf(x, y); }
  __device__ static float inverse(float x) { return reciprocal(x); }
};

constexpr bool has_lower(Beta path) { return path == Beta::kZero || path == Beta::kOther; }

/// The column of a tile that is a piece's column 2 member + odd. Any order would do for the products; in this
/// one a lane has four neighbours, which it loads at once.
__device__ int tile_column(int piece, int member, int odd) {
  return piece / 2 * 16 + member * 4 + piece % 2 * 2 + odd;
}

__global__ void pack_other(const __grid_constant__ FusedGradient<float> problem, Plan plan) {
  const Offset at = global_thread();
  if (at >= plan.packed_size()) return;
  const auto place = static_cast<int>(at / plan.width % kTileRows);
  const Offset row = at / plan.width - place + tile_column(place / 8, place % 8 / 2, place % 2);
  const Offset factor = at % plan.width;
  const bool real = row < problem.other.rows && factor < problem.other.columns;
  problem.workspace[at] = __uint_as_float(ptx::to_tf32(real ? problem.other(row, factor) : 0));
}

/// In a fragment a lane is (group, member), and has a piece's rows group and group + 8 at columns 2 member +
/// {0, 1}. Those two rows stand for the warp's rows 2 group + {0, 1}, which are neighbours too.
template <Beta kPath, int kWidth>
class WarpRows {
 public:
  /// Rows of the tile are padded so that both ways of reading it touch 32 banks.
  using Tile = std::uint32_t[kTileRows][kWidth + 4];
  using Cells = float[kPieces][4];

  __device__ WarpRows(const FusedGradient<float>& problem, Offset top) : problem_(problem), top_(top) {
#pragma unroll
    for (int i = 0; i < kSteps * 4; ++i) {
      const Offset row = top + 2 * group_ + i % 2;
      const int factor = i / 2 * 4 + member_;
      own_[i / 4].r[i % 4] =
          ptx::to_tf32(row < problem.own.rows && factor < problem.own.columns ? problem.own(row, factor) : 0);
    }
    // Cells outside X repeat its edge. They meet only the zeros that pad `other`,
    // or rows that are never read.
    for (int half = 0; half < 2; ++half)
      x_rows_[half] = &problem.x(min(top + 2 * group_ + half, problem.x.rows - 1), 0);
  }

  __device__ void load(Offset tile, Cells& x) const {
    const View<float>& all = problem_.x;
    const Offset left = tile * kTileRows;
    const bool whole = left + kTileRows <= all.columns && top_ + 16 <= all.rows &&
                       reinterpret_cast<std::uintptr_t>(all.data) % 16 == 0;
    if (whole && all.column_step == 1 && all.row_step % 4 == 0) {
#pragma unroll
      for (int i = 0; i < kPieces; ++i) {
        const int piece = i / 2 * 2;
        const int at = i % 2 * 2;
        const float4 four =
            __ldg(reinterpret_cast<const float4*>(x_rows_[i % 2] + left + tile_column(piece, member_, 0)));
        x[piece][at] = four.x;
        x[piece][at + 1] = four.y;
        x[piece + 1][at] = four.z;
        x[piece + 1][at + 1] = four.w;
      }
    } else if (whole && all.row_step == 1 && all.column_step % 2 == 0) {
#pragma unroll
      for (int i = 0; i < kPieces * 2; ++i) {
        const float2 two = __ldg(reinterpret_cast<const float2*>(
            x_rows_[0] + (left + tile_column(i / 2, member_, i % 2)) * all.column_step));
        x[i / 2][i % 2] = two.x;
        x[i / 2][i % 2 + 2] = two.y;
      }
    } else {
#pragma unroll
      for (int i = 0; i < kPieces * 4; ++i) {
        x[i / 4][i % 4] =
            __ldg(x_rows_[i / 2 % 2] +
                  min(left + tile_column(i / 4, member_, i % 2), all.columns - 1) * all.column_step);
      }
    }
  }

  __device__ void add(Offset tile, const Tile& other, const Cells& x) {
    Cells v = {};
    if (kPath != Beta::kTwo || problem_.with_loss) {
#pragma unroll
      for (int i = 0; i < kSteps * kPieces; ++i) {
        const std::uint32_t* from = &other[i % kPieces * 8 + group_][i / kPieces * 8 + member_];
        ptx::mma_tf32(v[i % kPieces], own_[i / kPieces], {from[0], from[4]});
      }
    }
    const auto inside = static_cast<int>(min(problem_.x.columns - tile * kTileRows, Offset{kTileRows}));
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      // As the next product's operand, a lane's two columns stand for columns member and member + 4.
      ptx::FragmentA upper;
      ptx::FragmentA lower;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const bool real = tile_column(piece, member_, i % 2) < inside;
        const CellTerms<float> terms = problem_.divergence.template terms<kPath, FastMath>(
            x[piece][i], real ? v[piece][i] : 1, problem_.with_loss);
        upper.r[i % 2 * 2 + i / 2] = ptx::to_tf32(terms.upper);
        lower.r[i % 2 * 2 + i / 2] = ptx::to_tf32(terms.lower);
        losses_[i / 2] += real ? terms.loss : 0;
      }
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        const int row = piece * 8 + 2 * member_;
        const ptx::FragmentB factors{other[row][step * 8 + group_], other[row + 1][step * 8 + group_]};
        ptx::mma_tf32(sums_[0][step], upper, factors);
        if constexpr (has_lower(kPath)) ptx::mma_tf32(sums_[1][step], lower, factors);
      }
    }
  }

  __device__ void store(const Plan& plan, Offset split) const {
#pragma unroll
    for (int i = 0; i < (has_lower(kPath) ? 2 : 1) * kSteps * 2; ++i) {
      const float* pair = &sums_[i / 2 / kSteps][i / 2 % kSteps][i % 2 * 2];
      float* row =
          problem_.workspace + plan.sums_at(split, i / 2 / kSteps) + (top_ + 2 * group_ + i % 2) * kWidth;
      *reinterpret_cast<float2*>(row + i / 2 % kSteps * 8 + 2 * member_) = {pair[0], pair[1]};
    }
    const Offset inside = problem_.x.rows - top_ - 2 * group_;
    const float loss = lane_sum((inside > 0 ? losses_[0] : 0) + (inside > 1 ? losses_[1] : 0));
    if (lane_index() == 0)
      problem_.workspace[plan.losses_at() + Offset{blockIdx.x} * kWarps + warp_index()] = loss;
  }

 private:
  static constexpr int kSteps = kWidth / 8;

  const FusedGradient<float>& problem_;
  Offset top_;
  int group_ = lane_index() / 4;
  int member_ = lane_index() % 4;
  const float* x_rows_[2];
  ptx::FragmentA own_[kSteps];
  float sums_[2][kSteps][4] = {};
  float losses_[2] = {};
};

/// While a tile is used, the next tile of `other` and its cells of X are on their way.
template <Beta kPath, int kWidth>
__global__ __launch_bounds__(kThreads, kWidth == 64 ? 3 : 1) void sum_gradient(
    const __grid_constant__ FusedGradient<float> problem, Plan plan) {
  using Rows = WarpRows<kPath, kWidth>;
  __shared__ __align__(16) typename Rows::Tile tiles[2];
  const Offset row_blocks = plan.rows / kBlockRows;
  const Offset split = blockIdx.x / row_blocks;
  const Offset begin = plan.tiles * split / plan.splits;
  const Offset end = plan.tiles * (split + 1) / plan.splits;
  Rows rows(problem, blockIdx.x % row_blocks * kBlockRows + warp_index() * 16);

  typename Rows::Cells next;
  const auto request = [&](Offset tile) {
#pragma unroll
    for (int turn = 0; turn < kTileRows * kWidth / (4 * kThreads); ++turn) {
      const int at = 4 * (turn * kThreads + thread_index());
      ptx::copy_16_bytes(ptx::shared_address(&tiles[tile % 2][at / kWidth][at % kWidth]),
                         problem.workspace + tile * kTileRows * kWidth + at);
    }
    ptx::commit_copies();
    rows.load(tile, next);
  };
  request(begin);
  for (Offset tile = begin; tile < end; ++tile) {
    typename Rows::Cells x;
#pragma unroll
    for (int i = 0; i < kPieces * 4; ++i) x[i / 4][i % 4] = next[i / 4][i % 4];
    ptx::wait_for_copies<0>();
    __syncthreads();
    if (tile + 1 < end) request(tile + 1);
    rows.add(tile, tiles[tile % 2], x);
  }
  rows.store(plan, split);
}

/// A thread for each factor of `own`.
__global__ void add_splits(const __grid_constant__ FusedGradient<float> problem, Plan plan) {
  const Offset cell = global_thread();
  if (cell >= problem.own.size()) return;
  const Offset at = cell / problem.own.columns * plan.width + cell % problem.own.columns;
  for (int which = 0; which < (has_lower(problem.divergence.path) ? 2 : 1); ++which) {
    float sum = 0;
    for (Offset split = 0; split < plan.splits; ++split)
      sum += problem.workspace[plan.sums_at(split, which) + at];
    (which == 0 ? problem.upper : problem.lower)[cell] = sum;
  }
}

template <int kWidth>
auto kernel_for(Beta path) {
  return std::array{sum_gradient<Beta::kTwo, kWidth>, sum_gradient<Beta::kOne, kWidth>,
                    sum_gradient<Beta::kZero, kWidth>, sum_gradient<Beta::kOther, kWidth>}
      .at(static_cast<std::size_t>(path));
}

}  // namespace

template <class T>
Offset CudaMatrixKernels<T>::fused_workspace(Extent x, Offset factors) const {
  if (!std::is_same_v<T, float> || factors > kMostFactorsFused) return 0;
  return std::max(Plan(x, factors).size(), Plan({x.columns, x.rows}, factors).size());
}

template <class T>
View<T> CudaMatrixKernels<T>::fused_gradient(const FusedGradient<T>& problem) {
  if constexpr (std::is_same_v<T, float>) {
    constexpr const char* kDoing = "summing NMF's gradient";
    const Plan plan(extent_of(problem.x), problem.own.columns);
    const Beta path = problem.divergence.path;
    launch(kDoing, pack_other, Grid::covering(plan.packed_size()), gpu_.queue(), problem, plan);
    launch(kDoing, plan.width == 64 ? kernel_for<64>(path) : kernel_for<128>(path), {plan.blocks(), kThreads},
           gpu_.queue(), problem, plan);
    launch(kDoing, add_splits, Grid::covering(problem.own.size()), gpu_.queue(), problem, plan);
    return {problem.workspace + plan.losses_at(), 1, plan.blocks() * kWarps};
  } else {
    return MatrixKernels<T>::fused_gradient(problem);
  }
}

template Offset CudaMatrixKernels<float>::fused_workspace(Extent, Offset) const;
template Offset CudaMatrixKernels<double>::fused_workspace(Extent, Offset) const;
template View<float> CudaMatrixKernels<float>::fused_gradient(const FusedGradient<float>&);
template View<double> CudaMatrixKernels<double>::fused_gradient(const FusedGradient<double>&);

}  // namespace halfstep::cuda
