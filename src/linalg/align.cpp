// The rotation R that brings Y R closest to the older Z is the polar factor of Y'Z (Schonemann 1966).

#include "linalg/align.hpp"

#include <cmath>

#include "base/exact_sum.hpp"
#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "halfstep/algebra.hpp"
#include "linalg/gram.hpp"

namespace halfstep {
namespace {

/// Rows go to the device so many at a time.
constexpr Offset kBatchRows = 1 << 12;

/// Rows of the same items: among this rank's factors, and in the older model.
struct SharedItems {
  std::vector<Index> own;
  std::vector<Index> older;
};

double mean_cosine(Communicator& ranks, const Model& part, const Model& older, const SharedItems& shared) {
  const Offset factors = part.options.factors;
  const auto dot = [&](const float* a, const float* b) { return std::inner_product(a, a + factors, b, 0.0); };
  const auto own = parallel_sum<ExactSum<double>>(shared.own.size(), kBatchRows, [&](std::size_t i) {
    const float* y = &part.items.factors[shared.own[i] * factors];
    const float* z = &older.items.factors[shared.older[i] * factors];
    const double lengths = std::sqrt(dot(y, y) * dot(z, z));
    return lengths > 0 ? dot(y, z) / lengths : 0;
  });
  return sum_values(ranks, own).value() / static_cast<double>(sum_values(ranks, shared.own.size()));
}

/// The power of two that brings these rows' largest factor, over all ranks, just below 1.
float scale_of(Communicator& ranks, const Model& model, std::span<const Index> rows) {
  const Offset factors = model.options.factors;
  float largest = 0x1p-100F;
  for (const Index row : rows) {
    for (const float factor : std::span(model.items.factors).subspan(row * factors, factors))
      largest = std::max(largest, std::abs(factor));
  }
  return std::ldexp(1.0F, -1 - std::ilogb(std::ranges::max(gather_values(ranks, largest))));
}

/// A multiple of Y'Z. It is a corner of the Gram matrix of [Y Z], which is the same on any number of ranks.
HostMatrix<double> cross_product(Backend& backend, Communicator& ranks, const Model& part, const Model& older,
                                 const SharedItems& shared) {
  const int factors = part.options.factors;
  const int stride = stride_for(2 * factors);
  const float own_scale = scale_of(ranks, part, shared.own);
  const float older_scale = scale_of(ranks, older, shared.older);
  const auto copy_scaled = [&](const Model& model, Offset row, float scale, float* to) {
    std::ranges::transform(std::span(model.items.factors).subspan(row * factors, factors), to,
                           [&](float factor) { return factor * scale; });
  };
  Gram gram(backend, 2 * factors, Precision::kFp32);
  gram.start(1);
  Array<float> both(kBatchRows * stride, 0.0F);
  Buffer<float> on_device(backend, both.size());
  for (Offset first = 0; first < std::ssize(shared.own); first += kBatchRows) {
    const auto count = static_cast<Index>(std::min(kBatchRows, std::ssize(shared.own) - first));
    for (Offset i = 0; i < count; ++i) {
      copy_scaled(part, shared.own[first + i], own_scale, &both[i * stride]);
      copy_scaled(older, shared.older[first + i], older_scale, &both[i * stride + factors]);
    }
    on_device.upload(both);
    gram.add({on_device.data(), count, 2 * factors, stride});
  }
  gram.finish(ranks);
  const Array<double> whole = gram.download();
  HostMatrix<double> cross{factors, factors, {}};
  for (Offset i = 0; i < factors; ++i)
    std::copy_n(&whole[(2 * i + 1) * factors], factors, std::back_inserter(cross.values));
  return cross;
}

/// In double, so that scores change by no more than their storing rounds. The last batch is multiplied whole
/// too, since a library may order a product's sums by its shape.
void rotate(Context& context, Array<float>& table, View<double> rotation) {
  Algebra<double> algebra(context);
  const Offset factors = rotation.rows;
  HostMatrix<double> batch{kBatchRows, factors, Array<double>(kBatchRows * factors, 0.0)};
  const Matrix<double> rows(context, kBatchRows, factors);
  const Matrix<double> turned(context, kBatchRows, factors);
  for (auto first = table.begin(); first != table.end();) {
    const Offset elements = std::min(std::ssize(batch.values), table.end() - first);
    std::copy_n(first, elements, batch.values.begin());
    upload<double>(context, batch.view(), rows);
    algebra.multiply(rows, rotation, turned);
    first = std::copy_n(download(context, turned).values.begin(), elements, first);
  }
}

}  // namespace

std::string Alignment::summary() const {
  return fmt::format("aligned on {} shared items, whose mean cosine went from {:.3f} to {:.3f}", shared_items,
                     cosine_before, cosine_after);
}

Alignment align_parts(Context& context, Communicator& ranks, Model& part, const Model& older) {
  const Offset factors = part.options.factors;
  const std::vector<Offset> counts = gather_values(ranks, std::ssize(part.items.factors) / factors);
  const Offset first = std::reduce(counts.begin(), counts.begin() + ranks.rank());
  const std::vector<Index> rows = part.items.ids.rows_in(older.items.ids);
  SharedItems shared;
  for (Index i = 0; i < counts[ranks.rank()]; ++i) {
    if (rows[first + i] < 0) continue;
    shared.own.push_back(i);
    shared.older.push_back(rows[first + i]);
  }
  Alignment result{sum_values(ranks, static_cast<Index>(shared.own.size()))};
  collectively(ranks, [&] {
    if (result.shared_items == 0) refuse("the two models have no item in common");
  });
  result.cosine_before = mean_cosine(ranks, part, older, shared);

  const HostMatrix<double> cross = cross_product(context.backend(), ranks, part, older, shared);
  const Matrix<double> found(context, factors, factors);
  polar<double>(context, Matrix<double>(context, cross), found);
  HostMatrix<double> agreed = download(context, found);
  ranks.broadcast(std::as_writable_bytes(std::span(agreed.values)), 0);
  const Matrix<double> rotation(context, agreed);
  rotate(context, part.users.factors, rotation);
  rotate(context, part.items.factors, rotation);
  rotate(context, part.items.unscaled, rotation);
  for (Side* side : {&part.users, &part.items}) {
    if (side->features) rotate(context, side->features->weights, rotation);
    side->basis.clear();
  }
  result.cosine_after = mean_cosine(ranks, part, older, shared);
  return result;
}

Alignment align(Context& context, Model& model, const Model& older) {
  const ThreadScope threads(context.threads());
  for (const Model* own : {static_cast<const Model*>(&model), &older}) {
    if (own->kind() == ModelKind::kNmf)
      refuse("a model of kind nmf cannot be aligned: a rotation would not keep its factors non-negative");
    if (own->kind() == ModelKind::kSequence)
      refuse("a model of kind sequence cannot be aligned: its network is tied to its factors");
  }
  if (model.options.nonnegative)
    refuse("a model of --nonnegative cannot be aligned: a rotation would not keep its factors non-negative");
  if (model.options.factors != older.options.factors)
    refuse("the models have {} and {} factors", model.options.factors, older.options.factors);
  return align_parts(context, *single_rank(), model, older);
}

}  // namespace halfstep
