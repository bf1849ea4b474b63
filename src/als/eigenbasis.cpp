#include "als/eigenbasis.hpp"

#include <Eigen/Core>
#include <numeric>

#include "base/profiled.hpp"
#include "base/random.hpp"
#include "base/square.hpp"
#include "comm/collectives.hpp"

namespace halfstep {
namespace {

/// Rounding to float32 leaves eigenvalues of about 2^-46 of the largest, and more if few rows are large.
constexpr float kLeastTrueEigenvalue = 0x1p-32F;

/// Without their eigenvectors, the table, the starts and so the solutions are exactly 0 along them.
void drop_lacking_directions(Eigensystem& eigen) {
  const float largest = std::ranges::max(eigen.values);
  const std::size_t size = eigen.values.size();
  for (std::size_t j = 0; j < size; ++j) {
    if (eigen.values[j] >= kLeastTrueEigenvalue * largest) continue;
    std::fill_n(&eigen.vectors[j * size], size, 0.0F);
    // Any will do that the preconditioner can divide by.
    eigen.values[j] = largest;
  }
}

using PaddedMatrix = Eigen::Map<const Eigen::MatrixXf, 0, Eigen::OuterStride<>>;

/// With E = D^-1/2 O D^-1/2, a lagging solve leaves at most |E|^2 of what an exact one would gain, and from
/// |E| = 1 on it may do harm.
constexpr float kLargestLag = 0.75F;
/// Beside the largest of D, a smaller one would be lost in the rounding of O.
constexpr float kLeastLaggingDiagonal = 0x1p-14F;

bool is_nearly_diagonal(const PaddedMatrix& off_diagonal, const Eigen::ArrayXf& diagonal) {
  if (!(diagonal.minCoeff() > kLeastLaggingDiagonal * diagonal.maxCoeff())) return false;
  // Power iteration approaches |E| from below. A direction that does harm would never shrink, and 99 times in
  // 100 a random start has more of it than this.
  const float enough = 0.01F / std::sqrt(static_cast<float>(diagonal.size()));
  const Eigen::ArrayXf scales = diagonal.sqrt().inverse();
  Eigen::VectorXf v(diagonal.size());
  for (Offset i = 0; i < v.size(); ++i) v[i] = to_normal(draw(0, i));
  for (v.normalize(); v.norm() > enough;) {
    const float before = v.norm();
    const Eigen::VectorXf scaled = scales * v.array();
    v = scales * (off_diagonal * scaled).array();
    if (!(v.norm() <= kLargestLag * before)) return false;
  }
  return true;
}

}  // namespace

Eigenbasis::Eigenbasis(Backend& backend, int stride, Precision precision)
    : backend_(backend),
      precision_(precision),
      matrices_(backend, Offset{2} * stride * stride),
      on_host_(matrices_.size()),
      spectrum_(backend, stride) {}

void Eigenbasis::find(Communicator& ranks, std::span<const double> gram, int size, Lacking lacking) {
  const Profiled profiled("eigenvectors");
  Eigensystem eigen = backend_.diagonalize(gram, size, precision_);
  // Eigenvectors are not unique, and hosts may differ, so all ranks take the first one's.
  ranks.broadcast(std::as_writable_bytes(std::span(eigen.values)), 0);
  ranks.broadcast(std::as_writable_bytes(std::span(eigen.vectors)), 0);
  // Mixed precision's eigenvalues are too coarse to tell which they are, and get a floor instead.
  if (lacking == Lacking::kDropped && precision_ != Precision::kMixed) drop_lacking_directions(eigen);
  vectors_ = std::move(eigen.vectors);
  upload_vectors(size);
  upload_values(std::move(eigen.values));
  lags_ = false;
}

std::span<float> Eigenbasis::turned(std::span<const double> gram, int size) {
  const auto stride = static_cast<int>(spectrum_.size());
  const std::span<float> matrix(on_host_.data(), on_host_.size() / 2);
  pad_square(gram.data(), size, matrix.data(), stride);
  products_.reserve(backend_, 2 * matrix.size());
  products_.upload(matrix);
  const Rows whole{products_.data(), stride, size, stride};
  const Rows half_turned{whole[stride], stride, size, stride};
  const Rows transposed_basis{matrices_.data() + matrix.size(), stride, size, stride};
  backend_.rotate(whole, into(), half_turned, Precision::kFp32);
  backend_.rotate(transposed_basis, half_turned.data, whole, Precision::kFp32);
  backend_.download(matrix.data(), whole.data, matrix.size_bytes());
  return matrix;
}

bool Eigenbasis::keep(Communicator& ranks, std::span<const double> gram, int size, float least_ridge) {
  if (vectors_.empty()) return false;
  const auto stride = static_cast<Offset>(spectrum_.size());
  const std::span<float> matrix = turned(gram, size);
  std::vector<float> diagonal(size);
  for (Offset i = 0; i < size; ++i) diagonal[i] = std::exchange(matrix[i * stride + i], 0.0F);
  // Hosts may differ, so the first rank decides.
  lags_ = any_rank(ranks, ranks.rank() == 0 && std::ranges::max(diagonal) > 0 &&
                              is_nearly_diagonal({matrix.data(), size, size, Eigen::OuterStride<>(stride)},
                                                 Eigen::ArrayXf::Map(diagonal.data(), size) + least_ridge));
  if (!lags_) return false;
  for (float& element : matrix) element = -element;
  products_.upload(matrix);
  upload_values(std::move(diagonal));
  return true;
}

void Eigenbasis::start_from(std::span<const float> vectors, int size) {
  vectors_.assign(vectors.begin(), vectors.end());
  upload_vectors(size);
}

void Eigenbasis::upload_vectors(Offset size) {
  const auto stride = static_cast<Offset>(spectrum_.size());
  float* back = &on_host_[stride * stride];
  pad_square(vectors_.data(), size, back, stride);
  transpose_square(back, stride, on_host_.data());
  matrices_.upload(on_host_);
}

void Eigenbasis::upload_values(std::vector<float> values) {
  // Along a direction that the factors lack, a 16-bit table holds only its rounding, which a row must not
  // fit.
  const float mean = std::reduce(values.begin(), values.end()) / static_cast<float>(values.size());
  const float floor = precision_ == Precision::kMixed ? 0x1p-12F * mean : 0;
  for (float& value : values) value = std::max({value, floor, 0.0F});
  least_eigenvalue_ = std::ranges::min(values);
  values.resize(spectrum_.size(), least_eigenvalue_);
  spectrum_.upload(values);
}

}  // namespace halfstep
