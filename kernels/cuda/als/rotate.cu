// Rows times a square matrix, on tensor cores. cuBLAS chooses its kernel by the number of rows, which
// would let a row's last bits depend on how many its rank has. Here every row takes the same steps.
//
// A warp takes 16 rows and a panel of 64 or 128 columns. It reads the rows straight into its fragments, and
// the matrix through L1, after arrange() has put that in the order of theirs. A 16-bit table is multiplied in
// 16 bits, and float32 rows in TF32, which has as many digits. For float32's precision each number is split
// in two, x = x1 + x2, and the product is x1 y2 + x2 y1 + x1 y1.

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kRotationWarps = 6;
constexpr int kWarpRows = 16;
constexpr int kWidestPanel = 128;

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
};

/// A block of two warps a square.
__global__ void arrange(const float* matrix, int stride, Arranged arranged) {
  const auto square = static_cast<int>(blockIdx.x);
  const Offset row = square / arranged.across * 16 + lane_index() % 4 * 4;
  const int column = square % arranged.across * 16 + Square::column_of(warp_index(), lane_index() / 4);
  const auto at = [&](int i) {
    return row < stride && column < stride ? matrix[(row + i) * stride + column] : 0;
  };
  const Split parts({at(0), at(1), at(2), at(3)});
  arranged.high[square].halves[warp_index()][lane_index()] = parts.high;
  arranged.low[square].halves[warp_index()][lane_index()] = parts.low;
  reinterpret_cast<uint2*>(arranged.narrow + Offset{square} * kWarpSize + lane_index())[warp_index()] = {
      ptx::narrow({at(0), at(1)}), ptx::narrow({at(2), at(3)})};
}

/// Four adjacent numbers of a row, as they are stored.
template <class Element>
using Four = std::conditional_t<std::is_same_v<Element, float>, float4, uint2>;

__device__ void store(float2 first, float2 second, float4& to) {
  to = {first.x, first.y, second.x, second.y};
}
__device__ void store(float2 first, float2 second, uint2& to) {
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

__device__ void multiply(float* sums, uint4 upper, uint4 lower, uint4 b) {
  ptx::mma_tf32(sums, {{upper.x, lower.x, upper.y, lower.y}}, {{b.x, b.y}});
  ptx::mma_tf32(sums, {{upper.z, lower.z, upper.w, lower.w}}, {{b.z, b.w}});
}

/// Adds a lane's two rows of a square times so many of the matrix's squares, from number `first` on.
template <Precision kPrecision, int kSquares>
__device__ void add_products(const float4 (&rows)[2], const Arranged& matrix, int first,
                             float (&sums)[kSquares][2][4]) {
  const Split upper(rows[0]);
  const Split lower(rows[1]);
#pragma unroll
  for (int i = 0; i < 2 * kSquares; ++i) {
    const auto of = [&](const Square* part) {
      return __ldg(&part[first + i / 2].halves[i % 2][lane_index()]);
    };
    const uint4 high = of(matrix.high);
    if constexpr (kPrecision == Precision::kFp32) {
      // Tensor cores cut their sums short instead of rounding them, so a long sum is kept outside.
      float part[4] = {};
      multiply(part, upper.high, lower.high, of(matrix.low));
      multiply(part, upper.low, lower.low, high);
      multiply(part, upper.high, lower.high, high);
#pragma unroll
      for (int j = 0; j < 4; ++j) sums[i / 2][i % 2][j] += part[j];
    } else {
      multiply(sums[i / 2][i % 2], upper.high, lower.high, high);
    }
  }
}

template <Precision kPrecision, int kSquares>
__device__ void add_products(const uint2 (&rows)[2], const Arranged& matrix, int first,
                             float (&sums)[kSquares][2][4]) {
  const ptx::FragmentA a{{rows[0].x, rows[1].x, rows[0].y, rows[1].y}};
#pragma unroll
  for (int i = 0; i < kSquares; ++i) {
    const uint4 b = __ldg(matrix.narrow + Offset{first + i} * kWarpSize + lane_index());
    ptx::mma(sums[i][0], a, {{b.x, b.y}});
    ptx::mma(sums[i][1], a, {{b.z, b.w}});
  }
}

/// `to` may be `from` if there is one panel: a warp has read all of its rows before it writes any.
template <class Source, class Element, Precision kPrecision, int kSquares>
__global__ __launch_bounds__(kRotationWarps* kWarpSize, 2) void rotate_rows(Source from, Offset count,
                                                                            int stride, Arranged matrix,
                                                                            Element* to) {
  const int panels = matrix.across / kSquares;
  const int first_square = static_cast<int>(blockIdx.x % panels) * kSquares;
  const Offset upper_row =
      (Offset{blockIdx.x / panels} * kRotationWarps + warp_index()) * kWarpRows + lane_index() / 4;
  // Calls visit(square, which of the lane's two rows, offset) for its Fours in kSquares squares.
  const auto each_four = [&](int first, const auto& visit) {
#pragma unroll
    for (int i = 0; i < 2 * kSquares; ++i) {
      const Offset row = upper_row + i % 2 * 8;
      const int column = (first + i / 2) * 16 + lane_index() % 4 * 4;
      if (row < count && column < stride) visit(i / 2, i % 2, row * stride + column);
    }
  };

  float sums[kSquares][2][4] = {};
  for (int first = 0; first < matrix.across; first += kSquares) {
    typename Source::Stored own[kSquares][2] = {};
    each_four(first, [&](int square, int row, Offset at) {
      own[square][row] = __ldcg(reinterpret_cast<const Source::Stored*>(from.data + at));
    });
#pragma unroll
    for (int depth = 0; depth < kSquares; ++depth) {
      const Four<Element> rows[2] = {from.as_operand(own[depth][0]), from.as_operand(own[depth][1])};
      add_products<kPrecision>(rows, matrix, (first + depth) * matrix.across + first_square, sums);
    }
  }

  each_four(first_square, [&](int square, int row, Offset at) {
    const auto pair_of = [&](int half) {
      return float2{sums[square][half][row * 2], sums[square][half][row * 2 + 1]};
    };
    store(pair_of(0), pair_of(1), *reinterpret_cast<Four<Element>*>(to + at));
  });
}

template <class Element, Precision kPrecision>
class Rotation {
 public:
  /// It takes the GPU's scratch space, with `spare_elements` more at spare().
  Rotation(CudaBackend& gpu, const float* matrix, int stride, Offset spare_elements = 0)
      : gpu_(gpu), stride_(stride), panel_(stride <= kWidestPanel / 2 ? kWidestPanel / 2 : kWidestPanel) {
    const int across = round_up(stride, panel_) / 16;
    const Offset squares = Offset{across} * across;
    gpu.lay_out_scratch([&](ScratchLayout& scratch) {
      matrix_ = {scratch.take<Square>(squares), scratch.take<Square>(squares),
                 scratch.take<uint4>(squares * kWarpSize), across};
      spare_ = scratch.take<Element>(spare_elements);
    });
    launch(kDoing, arrange, {squares, 2 * kWarpSize}, gpu.queue(), matrix, stride, matrix_);
  }

  [[nodiscard]] Element* spare() const { return spare_; }

  template <class Source>
  void apply(Source from, Offset count, Element* to) const {
    const Offset runs = ceil_div<Offset>(count, kRotationWarps * kWarpRows);
    // Narrower panels give few rows more blocks, and the same bytes. Rows of one panel may be turned in
    // place.
    const bool few = stride_ > kWidestPanel && runs * ceil_div(stride_, panel_) < gpu_.multiprocessors();
    const int panel = few ? kWidestPanel / 2 : panel_;
    const auto kernel = panel == kWidestPanel ? rotate_rows<Source, Element, kPrecision, kWidestPanel / 16>
                                              : rotate_rows<Source, Element, kPrecision, kWidestPanel / 32>;
    const Offset blocks = runs * (matrix_.across * 16 / panel);
    launch(kDoing, kernel, {blocks, kRotationWarps * kWarpSize}, gpu_.queue(), from, count, stride_, matrix_,
           to);
  }

 private:
  static constexpr const char* kDoing = "rotating factors";

  CudaBackend& gpu_;
  int stride_;
  int panel_;
  Arranged matrix_{};
  Element* spare_ = nullptr;
};

/// Rows of several panels are copied aside first, a batch at a time.
template <class Element, Precision kPrecision>
void rotate_in_place(CudaBackend& gpu, Element* rows, const Rows& shape, const float* matrix) {
  const Offset batch =
      shape.stride <= kWidestPanel ? 0 : std::min<Offset>(shape.count, kRotatedAtOnce / shape.stride);
  const Rotation<Element, kPrecision> rotation(gpu, matrix, shape.stride, batch * shape.stride);
  if (batch == 0) return rotation.apply(AsStored<Element>{rows}, shape.count, rows);
  for (Offset first = 0; first < shape.count; first += batch) {
    const Offset count = std::min(batch, shape.count - first);
    Element* own = rows + first * shape.stride;
    gpu.copy(rotation.spare(), own, count * shape.stride * sizeof(Element));
    rotation.apply(AsStored<Element>{rotation.spare()}, count, own);
  }
}

}  // namespace

void CudaBackend::rotate(const Rows& rows, const float* matrix, const Rows& product, Precision precision) {
  // With so few factors, three products cost little, and a solution keeps all its digits.
  constexpr int kNarrow = 32;
  const AsStored<float> from{rows.data};
  if (precision == Precision::kMixed && rows.stride > kNarrow) {
    Rotation<float, Precision::kMixed>(*this, matrix, rows.stride).apply(from, rows.count, product.data);
  } else {
    Rotation<float, Precision::kFp32>(*this, matrix, rows.stride).apply(from, rows.count, product.data);
  }
}

void CudaBackend::rotate_table(const Table& table, const Rows& shape, const float* matrix) {
  if (table.storage == Storage::kFloat16) {
    rotate_in_place<__half, Precision::kMixed>(*this, static_cast<__half*>(table.data), shape, matrix);
  } else {
    rotate_in_place<float, Precision::kFp32>(*this, static_cast<float*>(table.data), shape, matrix);
  }
}

void CudaBackend::publish_rotated(const Rows& rows, const float* matrix, const Table& table, Index first) {
  const Offset start = Offset{first} * rows.stride;
  if (table.storage == Storage::kFloat16) {
    Rotation<__half, Precision::kMixed>(*this, matrix, rows.stride)
        .apply(Narrowed{rows.data, 1 / table.unit}, rows.count, static_cast<__half*>(table.data) + start);
  } else {
    Rotation<float, Precision::kFp32>(*this, matrix, rows.stride)
        .apply(AsStored<float>{rows.data}, rows.count, static_cast<float*>(table.data) + start);
  }
}

}  // namespace halfstep::cuda
