#include "als/eigenbasis.hpp"

#include <numeric>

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

}  // namespace

Eigenbasis::Eigenbasis(Backend& backend, int stride, Precision precision)
    : backend_(backend),
      precision_(precision),
      matrices_(backend, Offset{2} * stride * stride),
      spectrum_(backend, stride) {}

void Eigenbasis::find(Communicator& ranks, std::span<const double> gram, int size, Lacking lacking) {
  Eigensystem eigen = backend_.diagonalize(gram, size, precision_);
  // Eigenvectors are not unique, and hosts may differ, so all ranks take the first one's.
  ranks.broadcast(std::as_writable_bytes(std::span(eigen.values)), 0);
  ranks.broadcast(std::as_writable_bytes(std::span(eigen.vectors)), 0);
  // Mixed precision's eigenvalues are too coarse to tell which they are, and get a floor instead.
  if (lacking == Lacking::kDropped && precision_ != Precision::kMixed) drop_lacking_directions(eigen);
  upload_vectors(eigen.vectors, size);
  upload_values(std::move(eigen.values));
}

void Eigenbasis::upload_vectors(std::span<const float> vectors, Offset size) {
  const auto stride = static_cast<Offset>(spectrum_.size());
  std::vector<float> both(matrices_.size());
  for (Offset j = 0; j < size; ++j) {
    for (Offset i = 0; i < size; ++i) both[j * stride + i] = vectors[i * size + j];
    std::copy_n(&vectors[j * size], size, &both[(stride + j) * stride]);
  }
  matrices_.upload(both);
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
