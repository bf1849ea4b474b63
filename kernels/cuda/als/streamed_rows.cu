// The general path: a block a row, running kernels/common/als/streamed_row.hpp on a table of either storage.
// In a sweep each warp takes a share of the entries, with a table row spread over its lanes in 16-byte
// pieces, and the warps' sums are added in their order.

#include "kernels/common/als/streamed_row.hpp"
#include "kernels/cuda/als/row_kernels.hpp"
#include "kernels/cuda/als/team.cuh"
#include "kernels/cuda/ptx.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kSmallBlock = 128;

/// A lane holds kPieces pieces of each table row.
template <class TableElement, int kPiecesALane>
struct Config {
  using Element = TableElement;
  static constexpr int kPieces = kPiecesALane;
  static constexpr int kPieceFactors = sizeof(uint4) / sizeof(Element);
  static constexpr int kLaneFactors = kPieces * kPieceFactors;
  static constexpr int kMostStride = kLaneFactors * kWarpSize;
  /// Entries in flight in a warp, and the large block's size and number, which bound a thread's registers.
  static constexpr int kGroup = kLaneFactors <= 16 ? 4 : 1;
  static constexpr int kLargeBlocksAtOnce = kLaneFactors <= 16 ? 2 : 1;
  static constexpr int kLargeBlock = kLaneFactors <= 8 ? 384 : 256;
};

template <class Config>
class StreamingTeam : public StridedTeam<Config::kMostStride / kSmallBlock> {
  using Base = StridedTeam<Config::kMostStride / kSmallBlock>;
  /// A lane's part of a whole vector.
  using Spread = float[Config::kLaneFactors];

 public:
  using Vector = Base::Vector;

  /// `shared` has a row of floats for the block and one for each warp.
  __device__ StreamingTeam(TeamScratch& scratch, float* shared, const RowProblem& problem)
      : Base(scratch, problem.solved.stride), shared_(shared), problem_(problem) {}

  template <class Term>
  __device__ Quad<float> sum_entries(Offset begin, Offset end, const Term& term) {
    Quad<float> own;
    for (Offset entry = begin + thread_index(); entry < end; entry += block_threads()) own += term(entry);
    return this->add_over_block(own);
  }

  template <class... RightSide>
  __device__ void sweep(const Sweep& pass, const Vector& v, Vector& out, RightSide&... b) {
    constexpr bool kWithRightSide = sizeof...(b) > 0;
    this->store(v, shared_);
    __syncthreads();
    Spread spread = {};
    each_factor([&](int i, int factor) { spread[i] = problem_.fixed.unit * shared_[factor]; });

    Spread total = {};
    Spread right_side = {};
    const Offset share = ceil_div<Offset>(pass.end - pass.begin, Base::warps());
    const Offset batch = min(round_up<Offset>(share, Config::kGroup), Offset{kWarpSize});
    for (Offset first = pass.begin + warp_index() * batch; first < pass.end; first += batch * Base::warps()) {
      add_batch<kWithRightSide>(pass, first, static_cast<int>(min(batch, pass.end - first)), spread, total,
                                right_side);
    }

    add_over_warps(total, out);
    if constexpr (kWithRightSide) {
      __syncthreads();
      add_over_warps(right_side, b...);
    }
  }

 private:
  [[nodiscard]] __device__ static int first_factor(int piece) {
    return (piece * kWarpSize + lane_index()) * Config::kPieceFactors;
  }

  template <class Visit>
  __device__ void each_factor(const Visit& visit) const {
#pragma unroll
    for (int i = 0; i < Config::kLaneFactors; ++i) {
      const int first = first_factor(i / Config::kPieceFactors);
      if (first < problem_.solved.stride) visit(i, first + i % Config::kPieceFactors);
    }
  }

  __device__ void load_row(Index column, Spread& y) const {
    const auto* row =
        static_cast<const Config::Element*>(problem_.fixed.data) + Offset{column} * problem_.solved.stride;
#pragma unroll
    for (int piece = 0; piece < Config::kPieces; ++piece) {
      // A lane past the row's end reads its last piece again: its part of v is 0, and its sums are not used.
      const int first = min(first_factor(piece), problem_.solved.stride - Config::kPieceFactors);
      const uint4 bits = __ldg(reinterpret_cast<const uint4*>(row + first));
      const std::uint32_t words[4] = {bits.x, bits.y, bits.z, bits.w};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if constexpr (Config::kPieceFactors == 4) {
          y[piece * 4 + i] = __uint_as_float(words[i]);
        } else {
          y[piece * 8 + i * 2] = ptx::widen(words[i]).x;
          y[piece * 8 + i * 2 + 1] = ptx::widen(words[i]).y;
        }
      }
    }
  }

  /// Lane i reads entry first + i for the warp. Lanes past `count` hold an entry that adds nothing.
  template <bool kWithRightSide>
  __device__ void add_batch(const Sweep& pass, Offset first, int count, const Spread& v, Spread& total,
                            Spread& right_side) const {
    constexpr int kGroup = Config::kGroup;
    const bool real = lane_index() < count;
    const Offset entry = first + (real ? lane_index() : 0);
    const Index column = problem_.entries.columns[entry];
    const float weight = real ? problem_.weight_of(problem_.entries.values[entry]) : 0;
    const float shift = real ? pass.shift : 0;
    const float target = kWithRightSide && real ? problem_.terms_of(entry).target - pass.target_shift : 0;

    for (int at = 0; at < count; at += kGroup) {
      Spread y[kGroup];
      float dots[4] = {};
#pragma unroll
      for (int e = 0; e < kGroup; ++e) load_row(from_lane(column, at + e), y[e]);
#pragma unroll
      for (int e = 0; e < kGroup; ++e) {
#pragma unroll
        for (int i = 0; i < Config::kLaneFactors; ++i) dots[e] += y[e][i] * v[i];
      }
      // Lane at + e, which holds that entry's weight, ends with its dot product.
      const float dot =
          kGroup == 4 ? lane_sum<4>(transposed_sum({dots[0], dots[1], dots[2], dots[3]})) : lane_sum(dots[0]);
      const float scale = weight * dot - shift;
#pragma unroll
      for (int e = 0; e < kGroup; ++e) {
        add_scaled(from_lane(scale, at + e), y[e], total);
        if constexpr (kWithRightSide) add_scaled(from_lane(target, at + e), y[e], right_side);
      }
    }
  }

  __device__ static void add_scaled(float scale, const Spread& y, Spread& total) {
#pragma unroll
    for (int i = 0; i < Config::kLaneFactors; ++i) total[i] += scale * y[i];
  }

  __device__ void add_over_warps(const Spread& own, Vector& out) const {
    const int stride = problem_.solved.stride;
    float* parts = shared_ + stride;
    each_factor([&](int i, int factor) { parts[warp_index() * stride + factor] = own[i]; });
    __syncthreads();
    this->fill(out, [&](int factor) {
      float sum = 0;
      for (int warp = 0; warp < Base::warps(); ++warp) sum += parts[warp * stride + factor];
      return problem_.fixed.unit * sum;
    });
  }

  float* shared_;
  const RowProblem& problem_;
};

template <class Config>
__global__ __launch_bounds__(Config::kLargeBlock, Config::kLargeBlocksAtOnce) void solve_rows(
    const __grid_constant__ RowProblem problem, Index first_row) {
  __shared__ TeamScratch scratch;
  __builtin_assume(problem.solved.stride % kStrideMultiple == 0);
  StreamingTeam<Config> team(scratch, dynamic_shared<float>(), problem);
  solve_streamed_row(team, problem, first_row + static_cast<Index>(blockIdx.x));
}

/// Launches the narrowest kernel that holds a row.
template <class Element, int kPieces = 1>
void solve(const RowProblem& problem, RowRange rows, BlockSize size, cudaStream_t stream) {
  using Chosen = Config<Element, kPieces>;
  if constexpr (Chosen::kMostStride < kMostFactors) {
    if (problem.solved.stride > Chosen::kMostStride)
      return solve<Element, 2 * kPieces>(problem, rows, size, stream);
  }
  const int threads = size == BlockSize::kLarge ? Chosen::kLargeBlock : kSmallBlock;
  const std::size_t shared_bytes = sizeof(float) * (1 + threads / kWarpSize) * problem.solved.stride;
  launch("solving rows", solve_rows<Chosen>, {rows.size(), threads, shared_bytes}, stream, problem,
         rows.begin);
}

}  // namespace

void solve_streamed_rows(const RowProblem& problem, RowRange rows, BlockSize size, cudaStream_t stream) {
  if (problem.fixed.storage == Storage::kFloat16) {
    solve<__half>(problem, rows, size, stream);
  } else {
    solve<float>(problem, rows, size, stream);
  }
}

}  // namespace halfstep::cuda
