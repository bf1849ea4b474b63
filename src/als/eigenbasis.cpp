#include "als/eigenbasis.hpp"

#include <numeric>

#include "als/lag_check.hpp"
#include "base/profiled.hpp"
#include "comm/collectives.hpp"
#include "linalg/eigensystem.hpp"
#include "linalg/shapes.hpp"

namespace halfstep {
namespace {

/// Rounding to float32 leaves eigenvalues of about 2^-46 of the largest, and more if few rows are large.
constexpr float kLeastTrueEigenvalue = 0x1p-32F;

/// Without their eigenvectors, the table, the starts and so the solutions are exactly 0 along them.
void drop_lacking_directions(Backend& backend, std::span<float> values, const Rows& vectors) {
  const float largest = std::ranges::max(values);
  for (Offset j = 0; j < std::ssize(values); ++j) {
    if (values[j] >= kLeastTrueEigenvalue * largest) continue;
    backend.zero(vectors[j], vectors.stride * sizeof(float));
    // Any will do that the preconditioner can divide by.
    values[j] = largest;
  }
}

View<float> padded_view(const Rows& square) { return {square.data, square.stride, square.stride}; }

}  // namespace

Eigenbasis::Eigenbasis(Backend& backend, int factors, Precision precision)
    : backend_(backend),
      size_(factors),
      stride_(stride_for(factors)),
      precision_(precision),
      squares_(backend, Offset{kSquares} * stride_ * stride_),
      spectrum_(backend, stride_) {
  squares_.zero();
}

void Eigenbasis::find(Communicator& ranks, const Gram& gram, Lacking lacking) {
  const Profiled profiled("eigenvectors");
  const View<double> matrix{reinterpret_cast<double*>(square(kLag).data), size_, size_};
  const Rows vectors = square(kBack).slice(0, size_);
  gram.write_to(matrix);
  std::vector<float> values = backend_.diagonalize(matrix, precision_, vectors);
  if (ranks.size() > 1) {
    // Eigenvectors are not unique, and hosts may differ, so all ranks take the first one's.
    on_host_.resize(vectors.elements());
    const std::span bytes = std::as_writable_bytes(std::span(on_host_));
    backend_.download(bytes.data(), vectors.data, bytes.size());
    ranks.broadcast(std::as_writable_bytes(std::span(values)), 0);
    ranks.broadcast(bytes, 0);
    backend_.upload(vectors.data, bytes.data(), bytes.size());
  }
  // Mixed precision's eigenvalues are too coarse to tell which they are, and get a floor instead.
  if (lacking == Lacking::kDropped && precision_ != Precision::kMixed)
    drop_lacking_directions(backend_, values, vectors);
  transpose_vectors();
  upload_values(std::move(values));
  lags_ = false;
}

bool Eigenbasis::keep(Communicator& ranks, const Gram& gram, float least_ridge) {
  if (!has_vectors_) return false;
  gram.write_to(padded_view(square(kLag)));
  backend_.rotate(square(kLag), into(), square(kSpare), Precision::kFp32);
  backend_.rotate(square(kBack), square(kSpare).data, square(kLag), Precision::kFp32);
  auto [diagonal, lags] = split_off_lag(backend_, square(kLag), least_ridge, square(kSpare).data);
  // Hosts may differ, so the first rank decides.
  lags_ = any_rank(ranks, ranks.rank() == 0 && lags);
  if (lags_) upload_values(std::move(diagonal));
  return lags_;
}

Array<float> Eigenbasis::vectors() const {
  return has_vectors_ ? download_packed(backend_, square(kBack).slice(0, size_)) : Array<float>();
}

void Eigenbasis::start_from(std::span<const float> vectors) {
  Array<float> padded(square(kBack).elements(), 0.0F);
  for (Offset j = 0; j < size_; ++j)
    std::ranges::copy(vectors.subspan(j * size_, size_), &padded[j * stride_]);
  backend_.upload(square(kBack).data, padded.data(), padded.size() * sizeof(float));
  transpose_vectors();
}

void Eigenbasis::transpose_vectors() {
  map_cells(
      backend_.matrices<float>(), {stride_, stride_},
      cell::Affine<float>{1, 0, 0, padded_view(square(kBack)).transposed(), padded_view(square(kInto))});
  has_vectors_ = true;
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
