// The Gram matrix Z'Z of rows that are rounded to whole numbers, with no rounding of its own.
// Each number is split into bytes, z = sum of 256^d z_d, of which the last has the sign. Then
//
//     Z'Z = sum over d and e of 256^(d + e) Z_d' Z_e
//
// and the integer tensor cores take each product exactly. A block takes one 64 x 64 tile of the lower
// triangle over a run of rows, and a warp 32 x 16 of that. The blocks' sums meet by integer atomics, in any
// order.

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kGramThreads = 256;
constexpr int kTileFactors = 64;
/// Rows that pass through shared memory together.
constexpr int kStageRows = 64;
/// A row adds less than 2^17 to an int32.
constexpr int kLongestRun = 1 << 13;
/// Shorter runs would spend their time on the atomics.
constexpr int kShortestRun = 1 << 9;

/// The bytes of 64 factors of a stage's rows. A uint4 is one factor of 16 rows, and is all that a lane needs
/// of it for two products: a sum over rows may take them in any order. The padding keeps the reads off each
/// other's banks.
template <int kDigits>
using Panel = uint4[kDigits][kStageRows / 16][kTileFactors + 2];

/// A thread loads four adjacent factors. In a Panel they are 16 lines apart, so that a warp's stores are
/// adjacent.
__device__ int factor_of_line(int line) { return line % 16 * 4 + line / 16; }

/// A thread's four rows by four factors of a panel, on their way from global to shared memory.
class Patch {
 public:
  __device__ void load(const Rows& rows, Offset first_row, Offset end_row, int first_factor) {
    const int factor = first_factor + 4 * own_line();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Offset row = first_row + own_sixteen() * 16 + i * 4 + lane_index() / 8;
      const bool real = row < end_row && factor < rows.stride;
      values_[i] = real ? __ldg(reinterpret_cast<const float4*>(rows[row] + factor)) : float4{};
    }
  }

  template <int kDigits>
  __device__ void store(float scale, Panel<kDigits>& panel) const {
#pragma unroll
    for (int factor = 0; factor < 4; ++factor) {
      std::uint32_t whole[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        whole[i] = __float2int_rn(scale * reinterpret_cast<const float*>(&values_[i])[factor]);
#pragma unroll
      for (int digit = 0; digit < kDigits; ++digit) {
        uint4& line = panel[digit][own_sixteen()][factor * 16 + own_line()];
        reinterpret_cast<std::uint32_t*>(&line)[lane_index() / 8] = byte_of_each(whole, digit);
      }
    }
  }

 private:
  __device__ static int own_line() { return warp_index() % 2 * 8 + lane_index() % 8; }
  __device__ static int own_sixteen() { return warp_index() / 2; }

  __device__ static std::uint32_t byte_of_each(const std::uint32_t (&words)[4], int byte) {
    const std::uint32_t of_both = 0x40 + 0x11 * byte;
    constexpr std::uint32_t kLowHalves = 0x5410;
    return ptx::permute(ptx::permute(words[0], words[1], of_both), ptx::permute(words[2], words[3], of_both),
                        kLowHalves);
  }

  float4 values_[4];
};

/// A warp's part of a tile: two by two accumulators of 16 x 8, for each power of 256.
template <int kDigits>
class TileSums {
 public:
  /// Adds Z_d' Z_e for every pair of digits from number kPair on.
  template <int kPair = 0>
  __device__ void add(const Panel<kDigits>& left, const Panel<kDigits>& right) {
    constexpr int kLeft = kPair / kDigits;
    constexpr int kRight = kPair % kDigits;
    constexpr auto kMultiply = ptx::mma_bytes<kLeft == kDigits - 1, kRight == kDigits - 1>;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint4 upper = left[kLeft][member()][top_line(i) + group()];
      const uint4 lower = left[kLeft][member()][top_line(i) + group() + 8];
      const uint4 b = right[kRight][member()][left_line(i) + group()];
      kMultiply(sums_[kLeft + kRight][i], {{upper.x, lower.x, upper.y, lower.y}}, {{b.x, b.y}});
      kMultiply(sums_[kLeft + kRight][i], {{upper.z, lower.z, upper.w, lower.w}}, {{b.z, b.w}});
    }
    if constexpr (kPair + 1 < kDigits * kDigits) add<kPair + 1>(left, right);
  }

  /// Calls visit(row, column, sum) for this thread's elements of the tile.
  template <class Visit>
  __device__ void each(const Visit& visit) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        std::int64_t sum = 0;
#pragma unroll
        for (int power = kPowers - 1; power >= 0; --power) sum = sum * 256 + sums_[power][i][j];
        visit(factor_of_line(top_line(i) + group() + j / 2 * 8),
              factor_of_line(left_line(i) + member() * 2 + j % 2), sum);
      }
    }
  }

 private:
  static constexpr int kPowers = 2 * kDigits - 1;

  __device__ static int group() { return lane_index() / 4; }
  __device__ static int member() { return lane_index() % 4; }
  __device__ static int top_line(int accumulator) { return warp_index() / 4 * 32 + accumulator / 2 * 16; }
  __device__ static int left_line(int accumulator) { return warp_index() % 4 * 16 + accumulator % 2 * 8; }

  int sums_[kPowers][4][4] = {};
};

__device__ void add_atomically(std::int64_t& total, std::int64_t term) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&total), static_cast<unsigned long long>(term));
}

/// The tiles of a run are adjacent blocks, so that they find its rows in L2.
template <int kDigits>
__global__ __launch_bounds__(kGramThreads, kDigits == 2 ? 2 : 1) void add_tiles(Rows rows, float scale,
                                                                                int tiles, int run_rows,
                                                                                WideSum* triangle) {
  __shared__ Panel<kDigits> panels[2];
  int down = 0;
  int across = static_cast<int>(blockIdx.x % tiles);
  while (across > down) across -= ++down;
  const bool diagonal = across == down;
  const Offset begin = Offset{blockIdx.x / tiles} * run_rows;
  const Offset end = min(begin + run_rows, Offset{rows.count});

  Patch patches[2];
  const auto load = [&](Offset first) {
    patches[0].load(rows, first, end, down * kTileFactors);
    if (!diagonal) patches[1].load(rows, first, end, across * kTileFactors);
  };
  TileSums<kDigits> sums;
  load(begin);
  for (Offset first = begin; first < end; first += kStageRows) {
    patches[0].store(scale, panels[0]);
    if (!diagonal) patches[1].store(scale, panels[1]);
    load(first + kStageRows);
    __syncthreads();
    sums.add(panels[0], panels[diagonal ? 0 : 1]);
    __syncthreads();
  }

  sums.each([&](int row, int column, std::int64_t sum) {
    const int i = down * kTileFactors + row;
    const int j = across * kTileFactors + column;
    if (j > i || i >= rows.factors) return;
    WideSum& total = triangle[triangle_index(i, j)];
    // With two digits, the sum over 2^31 rows fits in one part.
    add_atomically(total.low, kDigits == 2 ? sum : WideSum::of(sum).low);
    if (kDigits > 2) add_atomically(total.high, WideSum::of(sum).high);
  });
}

}  // namespace

void CudaBackend::add_gram(const Rows& rows, float scale, Precision precision, WideSum* triangle) {
  const auto tiles = static_cast<int>(triangle_index(ceil_div(rows.factors, kTileFactors), 0));
  const Offset runs_to_fill_gpu = std::max(multiprocessors() * 2 / tiles, 1);
  const Offset run_rows = std::clamp<Offset>(round_up<Offset>(rows.count / runs_to_fill_gpu + 1, kStageRows),
                                             kShortestRun, kLongestRun);
  launch("forming the Gram matrix", gram_digits(precision) == 2 ? add_tiles<2> : add_tiles<3>,
         {ceil_div<Offset>(rows.count, run_rows) * tiles, kGramThreads}, queue(), rows, scale, tiles,
         static_cast<int>(run_rows), triangle);
}

}  // namespace halfstep::cuda
