// Eigenvectors of the Gram matrix. cuSOLVER takes milliseconds even at 64 factors, as long as a whole
// half-step, so mixed precision has a kernel of its own up to 128.

#include <cmath>
#include <numeric>

#include "halfstep/error.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/libraries.hpp"
#include "kernels/cuda/warp.cuh"

namespace halfstep::cuda {
namespace {

constexpr int kLanesAGroup = 8;
constexpr int kColumnsAGroup = 4;
constexpr int kMostJacobiSize = 128;
constexpr int kMostSweeps = 30;
/// A sweep leaves cosines of about those that it met times the tangents that it turned by. Between
/// eigenvalues that are far apart the two are alike; within a cluster a small cosine needs a large turn. The
/// last sweep meets nothing above these, and so leaves the cosines below the table's rounding.
constexpr float kLastSweepCosine = 1e-2F;
constexpr float kLastSweepProduct = 2e-4F;

/// Eight lanes' view of a column of kLength floats.
template <int kLength>
struct Column {
  static constexpr int kPieces = kLength / kLanesAGroup / 4;
  float4 pieces[kPieces];
  /// Carried through the rotations, and taken anew in each sweep.
  /// It steers them, and is no part of the result.
  float squared_norm;

  __device__ void load(const float* from) {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) pieces[i] = reinterpret_cast<const float4*>(from)[place(i)];
  }
  __device__ void store(float* to) const {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) reinterpret_cast<float4*>(to)[place(i)] = pieces[i];
  }
  __device__ static int place(int piece) { return piece * kLanesAGroup + lane_index() % kLanesAGroup; }
};

template <int kLength>
__device__ float dot(const Column<kLength>& left, const Column<kLength>& right) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < Column<kLength>::kPieces; ++i) {
    const float4 a = left.pieces[i];
    const float4 b = right.pieces[i];
    sum = fmaf(a.x, b.x, fmaf(a.y, b.y, fmaf(a.z, b.z, fmaf(a.w, b.w, sum))));
  }
  return lane_sum<1, kLanesAGroup>(sum);
}

__device__ float4 combine(float p, float4 a, float q, float4 b) {
  return {p * a.x + q * b.x, p * a.y + q * b.y, p * a.z + q * b.z, p * a.w + q * b.w};
}

enum class Swap : std::uint8_t { kNo, kYes };

/// Makes two columns orthogonal, or if `idle` leaves `kept` as it is.
/// Says whether they were far from orthogonal.
template <Swap kSwap, int kLength>
__device__ bool rotate(Column<kLength>& passed, Column<kLength>& kept, bool idle) {
  const float aa = passed.squared_norm;
  const float bb = kept.squared_norm;
  const float ab = dot(passed, kept) * (idle ? 0.0F : 1.0F);
  const float gap = 0.5F * (bb - aa);
  const float reach = gap * gap + ab * ab;
  const float tangent = reach > 1e-36F ? quotient(ab, gap + copysignf(reach * rsqrtf(reach), gap)) : 0;
  const float cosine = rsqrtf(1 + tangent * tangent);
  const float sine = cosine * tangent;
  // A swap is a further quarter turn.
  const bool swap = kSwap == Swap::kYes && !idle;
  const float c = swap ? sine : cosine;
  const float s = swap ? -cosine : sine;
#pragma unroll
  for (int i = 0; i < Column<kLength>::kPieces; ++i) {
    const float4 a = passed.pieces[i];
    passed.pieces[i] = combine(c, a, -s, kept.pieces[i]);
    kept.pieces[i] = combine(s, a, c, kept.pieces[i]);
  }
  passed.squared_norm = swap ? bb + tangent * ab : aa - tangent * ab;
  kept.squared_norm = swap ? aa - tangent * ab : bb + tangent * ab;
  const float weight = fmaxf(1 / (kLastSweepCosine * kLastSweepCosine),
                             tangent * tangent * (1 / (kLastSweepProduct * kLastSweepProduct)));
  return ab * ab * weight > aa * bb && !idle;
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

/// One-sided Jacobi: rotates the columns of a positive definite matrix until they are orthogonal. Each is
/// then an eigenvector times its eigenvalue.
/// One block, with a group of eight lanes for each two couples of columns.
///
/// Couples meet by odd-even transposition, in which all meet once in as many rounds as there are couples.
/// Group i keeps couple 2 i + 1 in registers, and its partner alternates between 2 i and 2 i + 2.
template <int kLength>
__global__ __launch_bounds__(kLength / kColumnsAGroup * kLanesAGroup) void orthogonalize(float* columns) {
  __shared__ __align__(16) float even_couples[kLength / kColumnsAGroup][2][kLength];
  __shared__ float2 even_norms[kLength / kColumnsAGroup];
  const int group = thread_index() / kLanesAGroup;
  const int groups = block_threads() / kLanesAGroup;
  const bool last = group == groups - 1;
  float* own = columns + Offset{group} * kColumnsAGroup * kLength;
  Couple<kLength> passed;
  Couple<kLength> kept;
  const auto each_column = [&](const auto& visit) {
    visit(passed[0], own);
    visit(passed[1], own + kLength);
    visit(kept[0], own + Offset{2} * kLength);
    visit(kept[1], own + Offset{3} * kLength);
  };
  const auto put = [&](int place) {
    passed[0].store(even_couples[place][0]);
    passed[1].store(even_couples[place][1]);
    if (lane_index() % kLanesAGroup == 0)
      even_norms[place] = {passed[0].squared_norm, passed[1].squared_norm};
  };
  const auto take = [&](int place) {
    passed[0].load(even_couples[place][0]);
    passed[1].load(even_couples[place][1]);
    passed[0].squared_norm = even_norms[place].x;
    passed[1].squared_norm = even_norms[place].y;
  };

  each_column([](Column<kLength>& column, const float* place) { column.load(place); });
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    each_column(
        [](Column<kLength>& column, const float* /*place*/) { column.squared_norm = dot(column, column); });
    bool far = rotate<Swap::kNo>(passed[0], passed[1], false);
    far |= rotate<Swap::kNo>(kept[0], kept[1], false);
    for (int round = 0; round < groups; ++round) {
      far |= meet(passed, kept, false);
      __syncwarp();
      put(group);
      __syncthreads();
      if (!last) take(group + 1);
      far |= meet(passed, kept, last);
      __syncwarp();
      if (!last) put(group + 1);
      __syncthreads();
      take(group);
    }
    if (__syncthreads_or(far ? 1 : 0) == 0) break;
  }
  each_column([](const Column<kLength>& column, float* place) { column.store(place); });
}

Eigensystem by_jacobi(CudaBackend& gpu, std::span<const double> matrix, int size) {
  // The matrix is scaled to trace 1, and shifted so
  // that a singular one still has a column for every eigenvector.
  constexpr double kShift = 1e-5;
  double trace = 1e-300;
  for (Offset i = 0; i < size; ++i) trace += matrix[i * size + i];
  const Offset length = size <= kMostJacobiSize / 2 ? kMostJacobiSize / 2 : kMostJacobiSize;
  const int count = round_up(size, kColumnsAGroup * kWarpSize / kLanesAGroup);
  std::vector<float> columns(count * length);
  for (Offset i = 0; i < size; ++i) {
    for (Offset j = 0; j < size; ++j)
      columns[i * length + j] = static_cast<float>(matrix[i * size + j] * (1 / trace));
    columns[i * length + i] += kShift;
  }

  auto* on_gpu = gpu.scratch<float>(columns.size());
  gpu.upload(on_gpu, columns.data(), columns.size() * sizeof(float));
  launch("diagonalising the Gram matrix",
         length == kMostJacobiSize ? orthogonalize<kMostJacobiSize> : orthogonalize<kMostJacobiSize / 2>,
         {1, count / kColumnsAGroup * kLanesAGroup}, gpu.queue(), on_gpu);
  gpu.download(columns.data(), on_gpu, columns.size() * sizeof(float));

  Eigensystem result;
  result.vectors.reserve(matrix.size());
  for (auto column = columns.begin(); column != columns.end(); column += length) {
    const float norm = std::sqrt(std::transform_reduce(column, column + size, column, 0.0F));
    if (norm == 0) continue;  // padding
    result.values.push_back(static_cast<float>((norm - kShift) * trace));
    std::transform(column, column + size, column, [&](float x) { return x * (1 / norm); });
    result.vectors.insert(result.vectors.end(), column, column + size);
  }
  if (std::ssize(result.values) != size) throw Error(kNoEigenvalues);
  return result;
}

Eigensystem by_cusolver(CudaBackend& gpu, std::span<const double> matrix, int size) {
  int work_size = 0;
  check_solver(HALFSTEP_SOLVER(cusolverDnDsyevd_bufferSize)(gpu.solver(), CUSOLVER_EIG_MODE_VECTOR,
                                                            CUBLAS_FILL_MODE_LOWER, size, nullptr, size,
                                                            nullptr, &work_size));
  // The eigenvectors, the eigenvalues and the status come back in one copy.
  std::vector<double> out(round_up<std::size_t>(matrix.size() + size + 1, 32));
  auto* vectors = gpu.scratch<double>(out.size() + work_size);
  double* values = vectors + matrix.size();
  gpu.zero(values, (out.size() - matrix.size()) * sizeof(double));
  gpu.upload(vectors, matrix.data(), matrix.size_bytes());
  check_solver(HALFSTEP_SOLVER(cusolverDnDsyevd)(
      gpu.solver(), CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, size, vectors, size, values,
      vectors + out.size(), work_size, reinterpret_cast<int*>(values + size)));
  gpu.download(out.data(), vectors, out.size() * sizeof(double));
  const auto split = out.begin() + std::ssize(matrix);
  if (split[size] != 0) throw Error(kNoEigenvalues);
  return {{split, split + size}, {out.begin(), split}};
}

}  // namespace

Eigensystem CudaBackend::diagonalize(std::span<const double> matrix, int size, Precision precision) {
  return precision == Precision::kMixed && size <= kMostJacobiSize ? by_jacobi(*this, matrix, size)
                                                                   : by_cusolver(*this, matrix, size);
}

}  // namespace halfstep::cuda
