// The rotation R that brings Y R closest to the older Z is the polar factor of Y'Z (Schonemann 1966).

#include "linalg/align.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "halfstep/algebra.hpp"

namespace halfstep {
namespace {

/// Rows go to the device so many at a time, and in double,
/// so that scores change by no more than their storing rounds.
constexpr Offset kBatchRows = 1 << 15;

/// Rows of the same items: among this rank's factors, and in the older model.
struct SharedItems {
  std::vector<Index> own;
  std::vector<Index> older;
};

Matrix<double> upload_rows(Context& context, const Array<float>& table, Offset factors,
                           std::span<const Index> rows) {
  HostMatrix<double> host{std::ssize(rows), factors, Array<double>(rows.size() * factors)};
  for (Offset i = 0; i < host.rows; ++i)
    std::copy_n(&table[rows[i] * factors], factors, &host.values[i * factors]);
  return {context, host};
}

double sum_of_cosines(const Model& part, const Model& older, const SharedItems& shared) {
  const Offset factors = part.options.factors;
  double total = 0;
  for (std::size_t i = 0; i < shared.own.size(); ++i) {
    const float* y = &part.items.factors[shared.own[i] * factors];
    const float* z = &older.items.factors[shared.older[i] * factors];
    const auto dot = [&](const float* a, const float* b) {
      return std::inner_product(a, a + factors, b, 0.0);
    };
    if (const double lengths = std::sqrt(dot(y, y) * dot(z, z)); lengths > 0) total += dot(y, z) / lengths;
  }
  return total;
}

HostMatrix<double> cross_product(Context& context, const Model& part, const Model& older,
                                 const SharedItems& shared) {
  const Offset factors = part.options.factors;
  Algebra<double> algebra(context);
  const Matrix<double> sum(context, factors, factors);
  algebra.fill(0, sum);
  for (Offset first = 0; first < std::ssize(shared.own); first += kBatchRows) {
    const Offset count = std::min(kBatchRows, std::ssize(shared.own) - first);
    algebra.multiply(
        upload_rows(context, part.items.factors, factors, std::span(shared.own).subspan(first, count))
            .transposed(),
        upload_rows(context, older.items.factors, factors, std::span(shared.older).subspan(first, count)),
        sum, 1, 1);
  }
  return download(context, sum);
}

void rotate(Context& context, Array<float>& table, View<double> rotation) {
  Algebra<double> algebra(context);
  const Offset factors = rotation.rows;
  for (auto first = table.begin(); first != table.end();) {
    const Offset count = std::min(kBatchRows, (table.end() - first) / factors);
    const Matrix<double> rows(context, {count, factors, {first, first + count * factors}});
    const Matrix<double> turned(context, count, factors);
    algebra.multiply(rows, rotation, turned);
    first = std::ranges::copy(download(context, turned).values, first).out;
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
  result.cosine_before = sum_values(ranks, sum_of_cosines(part, older, shared)) / result.shared_items;

  HostMatrix<double> cross = cross_product(context, part, older, shared);
  ranks.all_reduce(cross.values);
  const Matrix<double> found(context, factors, factors);
  polar<double>(context, Matrix<double>(context, cross), found);
  HostMatrix<double> agreed = download(context, found);
  ranks.broadcast(std::as_writable_bytes(std::span(agreed.values)), 0);
  const Matrix<double> rotation(context, agreed);
  rotate(context, part.users.factors, rotation);
  rotate(context, part.items.factors, rotation);
  result.cosine_after = sum_values(ranks, sum_of_cosines(part, older, shared)) / result.shared_items;
  return result;
}

Alignment align(Context& context, Model& model, const Model& older) {
  for (const Model* own : {static_cast<const Model*>(&model), &older}) {
    if (own->kind() == ModelKind::kNmf)
      refuse("a model of kind nmf cannot be aligned: a rotation would not keep its factors non-negative");
    if (own->kind() == ModelKind::kSequence)
      refuse("a model of kind sequence cannot be aligned: its network is tied to its factors");
  }
  if (model.options.factors != older.options.factors)
    refuse("the models have {} and {} factors", model.options.factors, older.options.factors);
  return align_parts(context, *single_rank(), model, older);
}

}  // namespace halfstep
