// Checks each kind of input to NMF, and puts it on the device.

#include <tuple>
#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"
#include "nmf/nmf_gradient.hpp"
#include "nmf/nmf_memory.hpp"

namespace halfstep {
namespace {

struct Moments {
  double sum = 0;
  double squares = 0;

  Moments& operator+=(const Moments& other) { return *this = {sum + other.sum, squares + other.squares}; }
};

/// Refuses the first value that NMF cannot take. where(i) names the place of value i.
template <class T, class Where>
Moments check_values(const Array<T>& values, double beta, const Where& where) {
  return parallel_sum<Moments>(std::ssize(values), kEntryBlock, [&](Offset i) {
    const double value = values[i];
    if (!(value >= 0 && std::isfinite(value)))
      refuse("NMF needs finite numbers that are not negative, and {} is {}", where(i), values[i]);
    if (value == 0 && beta <= 0)
      refuse("at --beta {} the divergence of a zero is undefined, and {} is 0", beta, where(i));
    return Moments{value, value * value};
  });
}

std::string cell_name(Offset row, Offset column) {
  return fmt::format("row {}, column {} (counting from 0)", row, column);
}

/// name(row, column) names a cell.
template <class T, class Name>
Nmf<T> sparse_nmf(Context& context, const HostSparse<T>& x, NmfOptions options, const NmfSetup<T>& setup,
                  Named named, const Name& name) {
  const NmfSize size{x.rows, x.columns, std::ssize(x.values)};
  // Where no cell is absent, this way needs no divergence of a zero.
  if (options.beta <= 0 && size.entries == x.rows * x.columns) options.absent = Absent::kMissing;
  check_nmf_room<T>(context, size, options, named);
  const SparseMatrix<T> matrix(context, x);
  const Moments moments = check_values(x.values, options.beta, [&](Offset i) {
    return name(std::ranges::upper_bound(x.offsets, i) - x.offsets.begin() - 1, x.indices[i]);
  });
  const bool zeros = options.absent == Absent::kZero;
  if (zeros && options.beta <= 0)
    refuse(
        "at --beta {} the divergence of a zero is undefined, and absent cells are zeros; --absent missing "
        "leaves them out",
        options.beta);
  const auto cells = static_cast<double>(zeros ? x.rows * x.columns : *size.entries);
  return run_nmf<T>(context, {{}, &matrix, ratio(moments.sum, cells), moments.squares}, size, options, setup);
}

template <class T>
HostSparse<T> without_nans(View<T> x) {
  HostSparse<T> sparse{x.rows, x.columns, {0}, {}, {}};
  for (Offset i = 0; i < x.rows; ++i) {
    for (Offset j = 0; j < x.columns; ++j) {
      if (std::isnan(x(i, j))) continue;
      sparse.indices.push_back(static_cast<Index>(j));
      sparse.values.push_back(x(i, j));
    }
    sparse.offsets.push_back(std::ssize(sparse.values));
  }
  return sparse;
}

/// Missing cells make it a model of ratings, and zeros a model for ranking.
template <class T>
Model model_of(Ratings ratings, Array<Index> seen_items, const Nmf<T>& result, const NmfOptions& options,
               Duplicates duplicates) {
  Model model;
  model.nmf = options;
  model.options = {.feedback = options.absent == Absent::kMissing ? Feedback::kExplicit : Feedback::kImplicit,
                   .factors = options.factors,
                   .iterations = options.iterations,
                   .regularization = 1e-20,
                   .bias = false,
                   .duplicates = duplicates,
                   .seed = options.seed};
  model.users = {std::move(ratings.users), {result.w.values.begin(), result.w.values.end()}, {}};
  model.items = {std::move(ratings.items), Array<float>(result.h.values.size()), {}};
  const View<T> items = result.h.view().transposed();
  for (Offset i = 0; i < items.size(); ++i) model.items.factors[i] = static_cast<float>(items[i]);
  model.seen_offsets = std::move(ratings.own.offsets);
  model.seen_items = std::move(seen_items);
  model.data = ratings.summary;
  for (const NmfIteration& step : result.history)
    model.history.push_back({step.iteration, step.seconds, step.objective});
  return model;
}

}  // namespace

template <class T>
Nmf<T> nmf(Context& context, const HostMatrix<T>& x, const NmfOptions& options, const NmfSetup<T>& setup) {
  if (options.absent == Absent::kMissing &&
      std::ranges::any_of(x.values, [](T value) { return std::isnan(value); }))
    return nmf(context, without_nans(x.view()), options, setup);
  const ThreadScope threads(context.threads());
  const NmfSize size{x.view().rows, x.columns, {}};
  check_nmf_room<T>(context, size, options);
  const Moments moments =
      check_values(x.values, options.beta, [&](Offset i) { return cell_name(i / x.columns, i % x.columns); });
  const Matrix<T> matrix(context, x);
  return run_nmf<T>(context,
                    {matrix, nullptr, moments.sum / static_cast<double>(matrix.size()), moments.squares},
                    size, options, setup);
}

template <class T>
Nmf<T> nmf(Context& context, const HostSparse<T>& x, const NmfOptions& options, const NmfSetup<T>& setup) {
  const ThreadScope threads(context.threads());
  return sparse_nmf(context, x, options, setup, Named::kNo, cell_name);
}

template <class T>
NmfModel<T> nmf(Context& context, Interactions data, const NmfOptions& options, const NmfSetup<T>& setup) {
  const ThreadScope threads(context.threads());
  validate(options);
  const std::shared_ptr<Communicator> alone = single_rank();
  check_entries(data);
  const Duplicates duplicates = options.absent == Absent::kMissing ? Duplicates::kMean : Duplicates::kSum;
  const std::pair prepared(data.preparation, data.dropped);
  Ratings ratings = merge_ratings(context.backend(), *alone, std::move(data), {duplicates});
  HostSparse<T> x{ratings.users.size(),
                  ratings.items.size(),
                  ratings.own.offsets,
                  std::move(ratings.own.indices),
                  {ratings.own.values.begin(), ratings.own.values.end()}};
  Nmf<T> result = sparse_nmf(context, x, options, setup, Named::kYes, [&](Offset user, Index item) {
    return fmt::format("the value of user {} and item {}", shown(ratings.users[static_cast<Index>(user)]),
                       shown(ratings.items[item]));
  });
  Model model = model_of(std::move(ratings), std::move(x.indices), result, options, duplicates);
  std::tie(model.preparation, model.dropped) = prepared;
  return {std::move(result), std::move(model)};
}

template Nmf<float> nmf(Context&, const HostMatrix<float>&, const NmfOptions&, const NmfSetup<float>&);
template Nmf<double> nmf(Context&, const HostMatrix<double>&, const NmfOptions&, const NmfSetup<double>&);
template Nmf<float> nmf(Context&, const HostSparse<float>&, const NmfOptions&, const NmfSetup<float>&);
template Nmf<double> nmf(Context&, const HostSparse<double>&, const NmfOptions&, const NmfSetup<double>&);
template NmfModel<float> nmf(Context&, Interactions, const NmfOptions&, const NmfSetup<float>&);
template NmfModel<double> nmf(Context&, Interactions, const NmfOptions&, const NmfSetup<double>&);

}  // namespace halfstep
