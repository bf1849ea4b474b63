// Rows times a square matrix, on tensor cores. cuBLAS chooses its kernel by the number of rows, which
// would let a row's last bits depend on how many its rank has. Here every row takes the same steps, in either
// kernel.

#include "kernels/cuda/als/rotation_panel.cuh"
#include "kernels/cuda/backend.hpp"

namespace halfstep::cuda {
namespace rotation {
namespace {

constexpr int kWarps = 6;
constexpr int kWidestPanel = 128;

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

/// A warp takes a tile, and reads the matrix through L1. `to` may be `from` if there is one panel: a warp has
/// read all of its rows before it writes any.
template <class Source, class Element, Precision kPrecision, int kSquares>
__global__ __launch_bounds__(kWarps* kWarpSize, 2) void rotate_rows(Source from, Offset count, int stride,
                                                                    Arranged matrix, Element* to) {
  const int panels = matrix.across / kSquares;
  const int first_square = static_cast<int>(blockIdx.x % panels) * kSquares;
  Panel<kPrecision, 1, kSquares> panel((Offset{blockIdx.x / panels} * kWarps + warp_index()) * kSide, count,
                                       stride);
  for (int first = 0; first < matrix.across; first += kSquares) {
    StoredBy<Source> own[kSquares][2];
    panel.load(from, first, own);
#pragma unroll
    for (int depth = 0; depth < kSquares; ++depth)
      panel.add(from, own[depth], matrix + ((first + depth) * matrix.across + first_square));
  }
  panel.write(first_square, to);
}

/// Wide rows wait for L2, since each panel reads them again and each block reads its panel. Where there are
/// many, a warp takes two tiles, and both operands pass through a ring in shared memory, a square at a time.
struct Tall {
  static constexpr int kThreads = 4 * kWarpSize;
  static constexpr int kTiles = 2;
  static constexpr int kRows = kThreads / kWarpSize * kTiles * kSide;
  static constexpr int kSquares = kWidestPanel / kSide;
  static constexpr int kStages = 4;

  template <class Source, class Element>
  struct Stage {
    static constexpr int kCells = sizeof(Element) * kSquares * kSide * kSide / sizeof(uint4);
    uint4 matrix[kCells];
    /// Each thread reads back its own.
    StoredBy<Source> fours[2 * kTiles][kThreads];
  };
};

template <class Source, class Element>
__global__ __launch_bounds__(Tall::kThreads, 2) void rotate_many_rows(Source from, Offset count, int stride,
                                                                      Arranged matrix, Element* to) {
  using Stage = Tall::Stage<Source, Element>;
  using Own = Panel<Precision::kMixed, Tall::kTiles, Tall::kSquares>;
  auto* ring = dynamic_shared<Stage>();
  const int panels = matrix.across / Tall::kSquares;
  const int first_square = static_cast<int>(blockIdx.x % panels) * Tall::kSquares;
  Own panel(Offset{blockIdx.x / panels} * Tall::kRows + Offset{warp_index()} * Tall::kTiles * kSide, count,
            stride);

  const int squares = stride / kSide;
  const auto request = [&](int depth) {
    if (depth < squares) {
      Stage& stage = ring[depth % Tall::kStages];
      const Arranged part = matrix + (depth * matrix.across + first_square);
      const uint4* cells = std::is_same_v<Element, float> ? part.high->halves[0] : part.narrow;
#pragma unroll
      for (int first = 0; first < Stage::kCells; first += Tall::kThreads)
        ptx::copy_run(stage.matrix + first + thread_index(), cells + first + thread_index());
#pragma unroll
      for (int row = 0; row < Own::kLaneRows; ++row)
        ptx::copy_run(&stage.fours[row][thread_index()], panel.four_of(from, depth, row));
    }
    ptx::commit_copies();
  };
  for (int depth = 0; depth < Tall::kStages - 1; ++depth) request(depth);
#pragma unroll 1
  for (int depth = 0; depth < squares; ++depth) {
    ptx::wait_for_copies<Tall::kStages - 2>();
    __syncthreads();
    request(depth + Tall::kStages - 1);
    Stage& stage = ring[depth % Tall::kStages];
    StoredBy<Source> own[Own::kLaneRows];
#pragma unroll
    for (int row = 0; row < Own::kLaneRows; ++row) own[row] = stage.fours[row][thread_index()];
    panel.add(from, own, {.high = reinterpret_cast<Square*>(stage.matrix), .narrow = stage.matrix});
  }
  panel.write(first_square, to);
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
    const Offset tall_blocks = ceil_div<Offset>(count, Tall::kRows) * (matrix_.across / Tall::kSquares);
    if (kPrecision == Precision::kMixed && stride_ > kWidestPanel &&
        tall_blocks >= 2 * gpu_.multiprocessors()) {
      return launch(kDoing, rotate_many_rows<Source, Element>,
                    {tall_blocks, Tall::kThreads, Tall::kStages * sizeof(Tall::Stage<Source, Element>)},
                    gpu_.queue(), from, count, stride_, matrix_, to);
    }
    const Offset runs = ceil_div<Offset>(count, kWarps * kSide);
    // Narrower panels give few rows more blocks, and the same bytes. Rows of one panel may be turned in
    // place.
    const bool few = stride_ > kWidestPanel && runs * ceil_div(stride_, panel_) < gpu_.multiprocessors();
    const int panel = few ? kWidestPanel / 2 : panel_;
    const auto kernel = panel == kWidestPanel ? rotate_rows<Source, Element, kPrecision, kWidestPanel / 16>
                                              : rotate_rows<Source, Element, kPrecision, kWidestPanel / 32>;
    const Offset blocks = runs * (matrix_.across * 16 / panel);
    launch(kDoing, kernel, {blocks, kWarps * kWarpSize}, gpu_.queue(), from, count, stride_, matrix_, to);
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
}  // namespace rotation

using rotation::AsStored;
using rotation::Narrowed;
using rotation::rotate_in_place;
using rotation::Rotation;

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
