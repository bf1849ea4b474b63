// One-sided Jacobi (Hestenes 1958), in one block. It turns pairs of columns of a positive definite matrix
// until all are orthogonal. Each is then an eigenvector times its eigenvalue. In a sweep, every pair is
// turned once. A turn's cosine goes into a scale that each column carries, which halves its multiplications
// (Gentleman 1973).
//
// Columns go in couples, and a group of eight lanes holds two couples in registers. It keeps one, and passes
// the other to and fro with the next group through shared memory. Two couples that have met swap, as in an
// odd-even transposition sort, so all have met once after as many meetings as there are couples. With six
// couples:
//
//     group       0       1       2
//     meeting   (A B)   (C D)   (E F)      each group's own two
//     meeting   B (A D) (C F)   E          the kept couple, and the one that the next group passes
//     meeting   (B D)   (A F)   (C E)      and so on

#include <algorithm>
#include <cmath>

#include "kernels/cuda/als/jacobi.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kLanesAGroup = 8;
constexpr int kColumnsAGroup = 4;
/// A sweep leaves cosines of about those that it met times the tangents that it turned by. Between
/// eigenvalues that are far apart the two are alike; within a cluster a small cosine needs a large turn. The
/// last sweep meets nothing above these, and so leaves the cosines below the table's rounding.
constexpr float kLastSweepCosine = 1e-2F;
constexpr float kLastSweepProduct = 2e-4F;
/// The matrix is scaled to trace 1, and shifted so that a singular one still has a column for every
/// eigenvector.
constexpr double kShift = 1e-5;

/// Eight lanes' view of a column of kLength floats.
template <int kLength>
struct Column {
  static constexpr int kFours = kLength / kLanesAGroup / 4;
  float4 fours[kFours];
  /// Carried through the rotations, and taken anew in each sweep.
  /// It steers them, and is no part of the result.
  float squared_norm;
  /// The column is `fours` times this. A turn takes no more than a factor of sqrt(2) from it.
  float scale = 1;

  __device__ void apply_scale() {
#pragma unroll
    for (float4& four : fours) four = {scale * four.x, scale * four.y, scale * four.z, scale * four.w};
    scale = 1;
  }
  __device__ void load(const float* from) {
#pragma unroll
    for (int i = 0; i < kFours; ++i) fours[i] = reinterpret_cast<const float4*>(from)[index_of(i)];
  }
  __device__ void store(float* to, int length = kLength) const {
#pragma unroll
    for (int i = 0; i < kFours; ++i) {
      if (length == kLength || 4 * index_of(i) < length)
        reinterpret_cast<float4*>(to)[index_of(i)] = fours[i];
    }
  }
  /// Column j of a symmetric matrix, scaled and shifted. Outside the matrix it is 0.
  __device__ void take_from(const View<double>& matrix, int j, double by) {
    const auto at = [&](int i) {
      return i < matrix.rows && j < matrix.rows
                 ? static_cast<float>(matrix(j, i) * by + (i == j ? kShift : 0))
                 : 0;
    };
#pragma unroll
    for (int i = 0; i < kFours; ++i) {
      const int first = 4 * index_of(i);
      fours[i] = {at(first), at(first + 1), at(first + 2), at(first + 3)};
    }
  }
  __device__ static int index_of(int four) { return four * kLanesAGroup + lane_index() % kLanesAGroup; }
};

template <int kLength>
__device__ float dot(const Column<kLength>& left, const Column<kLength>& right) {
  // One sum would wait for each of its terms in turn.
  float2 sums{};
#pragma unroll
  for (int i = 0; i < Column<kLength>::kFours; ++i) {
    const float4 a = left.fours[i];
    const float4 b = right.fours[i];
    sums = {fmaf(a.x, b.x, fmaf(a.y, b.y, sums.x)), fmaf(a.z, b.z, fmaf(a.w, b.w, sums.y))};
  }
  return lane_sum<1, kLanesAGroup>(sums.x + sums.y) * (left.scale * right.scale);
}

__device__ float4 plus_times(float4 a, float q, float4 b) {
  return {fmaf(q, b.x, a.x), fmaf(q, b.y, a.y), fmaf(q, b.z, a.z), fmaf(q, b.w, a.w)};
}

enum class Swap : std::uint8_t { kNo, kYes };

/// The tangent of the smaller of the turns that make columns a and b orthogonal, from their dot products.
/// It is the smaller root of t^2 + 2 (gap / ab) t - 1, in the form that does not cancel.
__device__ float tangent_of_turn(float aa, float bb, float ab) {
  // Below this, the columns are orthogonal and equally long to float32's range, and any turn will do.
  // A branch here would keep the compiler from interleaving a group's rotations.
  constexpr float kLeastSquare = 1e-36F;
  const float gap = 0.5F * (bb - aa);
  const float square = fmaxf(gap * gap + ab * ab, kLeastSquare);
  return quotient(ab, gap + copysignf(square * rsqrtf(square), gap));
}

/// Whether the columns' cosine, or that times the tangent, is too large for the last sweep.
__device__ bool needs_another_sweep(float aa, float bb, float ab, float tangent) {
  const float weight = fmaxf(1 / (kLastSweepCosine * kLastSweepCosine),
                             tangent * tangent * (1 / (kLastSweepProduct * kLastSweepProduct)));
  return ab * ab * weight > aa * bb;
}

/// Makes two columns orthogonal, and says whether they were far from it.
/// An `idle` group has no partner. It runs along for its warp's shuffles, and turns nothing.
template <Swap kSwap, int kLength>
__device__ bool rotate(Column<kLength>& passed, Column<kLength>& kept, bool idle) {
  const Column<kLength> a = passed;
  const Column<kLength> b = kept;
  const float ab = dot(a, b) * (idle ? 0.0F : 1.0F);
  const float tangent = tangent_of_turn(a.squared_norm, b.squared_norm, ab);
  const float cosine = rsqrtf(1 + tangent * tangent);
  const auto turn = [&](const Column<kLength>& own, const Column<kLength>& other, float by,
                        Column<kLength>& to) {
    const float of_other = by * quotient(other.scale, own.scale);
#pragma unroll
    for (int i = 0; i < Column<kLength>::kFours; ++i)
      to.fours[i] = plus_times(own.fours[i], of_other, other.fours[i]);
    to.squared_norm = own.squared_norm + by * ab;
    to.scale = cosine * own.scale;
  };
  turn(a, b, -tangent, kSwap == Swap::kYes ? kept : passed);
  turn(b, a, tangent, kSwap == Swap::kYes ? passed : kept);
  return needs_another_sweep(a.squared_norm, b.squared_norm, ab, tangent) && !idle;
}

template <int kLength>
using Couple = Column<kLength>[2];

/// Rotates each column of one couple against each of the other, and leaves the couples swapped.
template <int kLength>
__device__ bool meet(Couple<kLength>& passed, Couple<kLength>& kept, bool idle) {
  bool far = rotate<Swap::kNo>(passed[0], kept[1], idle);
  far |= rotate<Swap::kNo>(passed[1], kept[0], idle);
  far |= rotate<Swap::kYes>(passed[0], kept[0], idle);
  far |= rotate<Swap::kYes>(passed[1], kept[1], idle);
  return far;
}

/// Where each group leaves the couple that it passes. The last has a further box, to meet a copy of its own.
template <int kLength>
struct Mailboxes {
  static constexpr int kBoxes = kLength / kColumnsAGroup + 1;
  alignas(16) float columns[kBoxes][2][kLength];
  float4 terms[kBoxes];

  __device__ void put(int box, const Couple<kLength>& couple) {
    couple[0].store(columns[box][0]);
    couple[1].store(columns[box][1]);
    if (lane_index() % kLanesAGroup == 0)
      terms[box] = {couple[0].squared_norm, couple[1].squared_norm, couple[0].scale, couple[1].scale};
  }
  __device__ void take(int box, Couple<kLength>& couple) const {
    couple[0].load(columns[box][0]);
    couple[1].load(columns[box][1]);
    const float4 own = terms[box];
    couple[0].squared_norm = own.x, couple[1].squared_norm = own.y;
    couple[0].scale = own.z, couple[1].scale = own.w;
  }
};

/// Says whether another is needed, as far as this group has seen.
template <int kLength>
__device__ bool sweep(Couple<kLength>& passed, Couple<kLength>& kept, Mailboxes<kLength>& mail) {
  const int group = thread_index() / kLanesAGroup;
  const int groups = block_threads() / kLanesAGroup;
  const bool last = group == groups - 1;
  bool far = rotate<Swap::kNo>(passed[0], passed[1], false);
  far |= rotate<Swap::kNo>(kept[0], kept[1], false);
  for (int round = 0; round < groups; ++round) {
    far |= meet(passed, kept, false);
    __syncwarp();
    mail.put(group, passed);
    if (last) mail.put(group + 1, kept);
    __syncthreads();
    mail.take(group + 1, passed);
    far |= meet(passed, kept, last);
    __syncwarp();
    if (!last) mail.put(group + 1, passed);
    __syncthreads();
    mail.take(group, passed);
  }
  return far;
}

/// A group for each four columns, filled up to whole warps with columns of zeros. A value that it does not
/// find becomes NaN.
template <int kLength>
__global__ __launch_bounds__(kLength / kColumnsAGroup *
                             kLanesAGroup) void orthogonalize(View<double> matrix, int most_sweeps,
                                                              Rows vectors, float* values) {
  __shared__ Mailboxes<kLength> mail;
  __shared__ bool is_padding[kLength];
  Couple<kLength> passed;
  Couple<kLength> kept;
  const auto each_column = [&](const auto& visit) {
    const int first = thread_index() / kLanesAGroup * kColumnsAGroup;
    visit(passed[0], first);
    visit(passed[1], first + 1);
    visit(kept[0], first + 2);
    visit(kept[1], first + 3);
  };
  const auto measure = [](Column<kLength>& column, int /*j*/) {
    column.apply_scale();
    column.squared_norm = dot(column, column);
  };

  double trace = 1e-300;
  for (int i = lane_index(); i < matrix.rows; i += kWarpSize) trace += matrix(i, i);
  trace = lane_sum(trace);
  each_column([&](Column<kLength>& column, int j) { column.take_from(matrix, j, 1 / trace); });
  each_column(measure);
  bool far = true;
  for (int i = 0; i < most_sweeps && far; ++i) {
    far = __syncthreads_or(sweep(passed, kept, mail) ? 1 : 0) != 0;
    each_column(measure);
  }

  // The swaps have moved the padding among the other columns.
  const bool leads = lane_index() % kLanesAGroup == 0;
  each_column([&](const Column<kLength>& column, int j) {
    if (leads) is_padding[j] = column.squared_norm == 0;
  });
  if (thread_index() < vectors.count) values[thread_index()] = NAN;
  __syncthreads();
  each_column([&](Column<kLength>& column, int j) {
    int before = 0;
    for (int i = lane_index() % kLanesAGroup; i < j; i += kLanesAGroup) before += is_padding[i] ? 0 : 1;
    __syncwarp();
    before = lane_sum<1, kLanesAGroup>(before);
    if (far || is_padding[j] || before >= vectors.count) return;
    const float norm = sqrtf(column.squared_norm);
    column.scale = 1 / norm;
    column.apply_scale();
    column.store(vectors[before], vectors.stride);
    if (leads) values[before] = static_cast<float>((norm - kShift) * trace);
  });
}

}  // namespace

std::optional<std::vector<float>> by_jacobi(Backend& cuda_backend, View<double> matrix, const Rows& vectors,
                                            int most_sweeps) {
  auto& gpu = dynamic_cast<CudaBackend&>(cuda_backend);
  std::vector<float> values(vectors.count);
  auto* on_gpu = gpu.scratch<float>(values.size());
  const int threads = round_up(ceil_div(vectors.count, kColumnsAGroup) * kLanesAGroup, kWarpSize);
  launch("diagonalising the Gram matrix",
         vectors.count > kMostJacobiSize / 2 ? orthogonalize<kMostJacobiSize>
                                             : orthogonalize<kMostJacobiSize / 2>,
         {1, threads}, gpu.queue(), matrix, most_sweeps, vectors, on_gpu);
  gpu.download(values.data(), on_gpu, values.size() * sizeof(float));
  if (std::ranges::any_of(values, [](float value) { return std::isnan(value); })) return std::nullopt;
  return values;
}

}  // namespace halfstep::cuda
