#pragma once

// A warp's part of a rotation: some rows by a panel of the matrix's columns. It reads the rows straight into
// its fragments, and the matrix in the order of theirs. A 16-bit table is multiplied in 16 bits, and float32
// rows in TF32, which has as many digits. For float32's precision each number is split in two, x = x1 + x2,
// and the product is x1 y2 + x2 y1 + x1 y1.

#include "halfstep/options.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"

namespace halfstep::cuda::rotation {

/// The side of a square, and the rows of a tile.
inline constexpr int kSide = 16;

/// The matrix is cut into squares of 16. Lane (group, member) has four adjacent numbers of each of its rows
/// in a square, from 4 member on, and ends with the same four of their products. Any order of the sum will
/// do, so those serve as they are for two products of depth 8.
struct Square {
  /// Half h has, for the lane, rows 4 member to 4 member + 3 of column column_of(h, group).
  uint4 halves[2][kWarpSize];

  __device__ static int column_of(int half, int group) { return group / 2 * 4 + half * 2 + group % 2; }
};

struct Split {
  uint4 high, low;

  __device__ explicit Split(float4 x) : high(rounded(x)) {
    low = rounded({x.x - __uint_as_float(high.x), x.y - __uint_as_float(high.y),
                   x.z - __uint_as_float(high.z), x.w - __uint_as_float(high.w)});
  }

  __device__ static uint4 rounded(float4 x) {
    return {ptx::to_tf32(x.x), ptx::to_tf32(x.y), ptx::to_tf32(x.z), ptx::to_tf32(x.w)};
  }
};

/// The matrix in `across` x `across` squares, padded with zeros.
struct Arranged {
  Square* high;
  Square* low;
  /// For each square and lane, both of its halves in 16 bits.
  uint4* narrow;
  int across;

  /// From that square on.
  [[nodiscard]] __device__ Arranged operator+(Offset square) const {
    return {high + square, low + square, narrow + square * kWarpSize, across};
  }
};

/// Four adjacent numbers of a row, as they are stored.
template <class Element>
using Four = std::conditional_t<std::is_same_v<Element, float>, float4, uint2>;

__device__ inline void store(float2 first, float2 second, float4& to) {
  to = {first.x, first.y, second.x, second.y};
}
__device__ inline void store(float2 first, float2 second, uint2& to) {
  to = {ptx::narrow(first), ptx::narrow(second)};
}

/// Rows that are multiplied as they are stored.
template <class Element>
struct AsStored {
  const Element* data;

  using Stored = Four<Element>;

  [[nodiscard]] __device__ static Stored as_operand(Stored four) { return four; }
};

/// Rows of float32 that are multiplied as a 16-bit table would hold them.
struct Narrowed {
  const float* data;
  float scale;

  using Stored = float4;

  [[nodiscard]] __device__ uint2 as_operand(float4 x) const {
    return {ptx::narrow({scale * x.x, scale * x.y}), ptx::narrow({scale * x.z, scale * x.w})};
  }
};

template <class Source>
using StoredBy = Source::Stored;

__device__ inline void multiply(float* sums, uint4 upper, uint4 lower, uint4 b) {
  ptx::mma_tf32(sums, {{upper.x, lower.x, upper.y, lower.y}}, {{b.x, b.y}});
  ptx::mma_tf32(sums, {{upper.z, lower.z, upper.w, lower.w}}, {{b.z, b.w}});
}

/// The sums of kTiles tiles by kSquares squares. A row's do not depend on either number.
template <Precision kPrecision, int kTiles, int kSquares>
class Panel {
 public:
  /// A lane has two rows of each tile.
  static constexpr int kLaneRows = 2 * kTiles;

  __device__ Panel(Offset first_row, Offset count, int stride)
      : upper_row_(first_row + lane_index() / 4), count_(count), stride_(stride) {}

  /// The lane's Fours in kDepth squares of its rows, from number `first` on. Those outside the rows are 0.
  template <class Source, int kDepth>
  __device__ void load(const Source& from, int first, StoredBy<Source> (&own)[kDepth][kLaneRows]) const {
#pragma unroll
    for (int i = 0; i < kDepth * kLaneRows; ++i) own[i / kLaneRows][i % kLaneRows] = {};
    each_four<kDepth>(first, [&](int square, int row, Offset at) {
      own[square][row] = __ldcg(reinterpret_cast<const StoredBy<Source>*>(from.data + at));
    });
  }

  /// Where one of those lies, in a square within the rows. Any row past the last stands for the last.
  template <class Source>
  [[nodiscard]] __device__ const StoredBy<Source>* four_of(const Source& from, int square, int row) const {
    const auto* first =
        from.data + min(upper_row_ + row * Offset{8}, count_ - 1) * stride_ + lane_index() % 4 * 4;
    return reinterpret_cast<const StoredBy<Source>*>(first + square * kSide);
  }

  /// Adds one square of the rows times the matrix's first kSquares.
  template <class Source>
  __device__ void add(const Source& from, const StoredBy<Source> (&own)[kLaneRows], const Arranged& matrix) {
    decltype(from.as_operand(own[0])) rows[kLaneRows];
#pragma unroll
    for (int row = 0; row < kLaneRows; ++row) rows[row] = from.as_operand(own[row]);
    add_products(rows, matrix);
  }

  template <class Element>
  __device__ void write(int first_square, Element* to) const {
    each_four<kSquares>(first_square, [&](int square, int row, Offset at) {
      const auto pair_of = [&](int half) {
        const float* sums = sums_[row / 2][square][half];
        return float2{sums[row % 2 * 2], sums[row % 2 * 2 + 1]};
      };
      store(pair_of(0), pair_of(1), *reinterpret_cast<Four<Element>*>(to + at));
    });
  }

 private:
  /// Calls visit(square, which of the lane's rows, offset) for its Fours in kCount squares.
  template <int kCount, class Visit>
  __device__ void each_four(int first, const Visit& visit) const {
#pragma unroll
    for (int i = 0; i < kCount * kLaneRows; ++i) {
      const Offset row = upper_row_ + i % kLaneRows * 8;
      const int column = (first + i / kLaneRows) * kSide + lane_index() % 4 * 4;
      if (row < count_ && column < stride_) visit(i / kLaneRows, i % kLaneRows, row * stride_ + column);
    }
  }

  __device__ void add_products(const float4 (&rows)[kLaneRows], const Arranged& matrix) {
#pragma unroll
    for (int i = 0; i < 2 * kSquares * kTiles; ++i) {
      const int tile = i % kTiles;
      const int half = i / kTiles % 2;
      const int square = i / kTiles / 2;
      const Split upper(rows[2 * tile]);
      const Split lower(rows[2 * tile + 1]);
      const uint4 high = matrix.high[square].halves[half][lane_index()];
      float* sums = sums_[tile][square][half];
      if constexpr (kPrecision == Precision::kFp32) {
        // Tensor cores cut their sums short instead of rounding them, so a long sum is kept outside.
        float part[4] = {};
        multiply(part, upper.high, lower.high, matrix.low[square].halves[half][lane_index()]);
        multiply(part, upper.low, lower.low, high);
        multiply(part, upper.high, lower.high, high);
#pragma unroll
        for (int j = 0; j < 4; ++j) sums[j] += part[j];
      } else {
        multiply(sums, upper.high, lower.high, high);
      }
    }
  }

  __device__ void add_products(const uint2 (&rows)[kLaneRows], const Arranged& matrix) {
#pragma unroll
    for (int i = 0; i < kSquares * kTiles; ++i) {
      const int tile = i % kTiles;
      const uint2* own = rows + 2 * tile;
      const ptx::FragmentA a{{own[0].x, own[1].x, own[0].y, own[1].y}};
      const uint4 b = matrix.narrow[i / kTiles * kWarpSize + lane_index()];
      ptx::mma(sums_[tile][i / kTiles][0], a, {{b.x, b.y}});
      ptx::mma(sums_[tile][i / kTiles][1], a, {{b.z, b.w}});
    }
  }

  Offset upper_row_;
  Offset count_;
  int stride_;
  float sums_[kTiles][kSquares][2][4] = {};
};

}  // namespace halfstep::cuda::rotation
