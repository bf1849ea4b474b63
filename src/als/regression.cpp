#include "als/regression.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"

namespace halfstep {
namespace {

/// The normal matrix is inverted if it is no larger than this, and forming it takes no more products.
constexpr Offset kMostInvertedFeatures = 1024;
constexpr double kMostProductsToInvert = 2e10;
/// A category's features add up to the constant, so the rows over the ridge are about the matrix's condition.
/// An inverse would multiply float32's rounding by that, and CG does not.
constexpr double kLargestConditionToInvert = 1e4;
/// The prior is a soft pull, so its fit need not be sharp.
constexpr int kMostSteps = 100;
constexpr double kTolerance = 1e-3;

/// F'O. O is 1, or for ratings the root of a row's length, scaled to a mean of 1.
HostSparse<float> weighed_transpose(const SideFeatures& features, Feedback feedback) {
  HostSparse<float> weighed = features.warm.transposed();
  if (feedback == Feedback::kImplicit) return weighed;
  const auto root_of = [&](Offset row) { return std::sqrt(static_cast<double>(features.lengths[row])); };
  const double mean = parallel_sum<double>(features.warm.rows, kEntryBlock, root_of) /
                      static_cast<double>(features.warm.rows);
  parallel_for(weighed.values.size(), kEntryBlock, [&](std::size_t i) {
    weighed.values[i] *= static_cast<float>(root_of(weighed.indices[i]) / mean);
  });
  return weighed;
}

bool suits_inverting(const HostSparse<float>& f, double ridge) {
  const auto products = parallel_sum<double>(
      f.rows, kEntryBlock, [&](Offset row) { return std::pow(f.offsets[row + 1] - f.offsets[row], 2); });
  return f.columns <= kMostInvertedFeatures && products <= kMostProductsToInvert &&
         static_cast<double>(f.rows) <= kLargestConditionToInvert * ridge;
}

}  // namespace

Regression::Regression(Context& context, const SideFeatures& features, const Layout& layout,
                       const TrainOptions& options)
    : context_(context),
      algebra_(context),
      features_(features),
      factors_(options.factors),
      biased_(options.bias),
      nonnegative_(options.nonnegative),
      weighed_(weighed_transpose(features, options.feedback.value())),
      times_f_(context.backend().plan_product(features.warm)),
      times_weighed_(context.backend().plan_product(weighed_)) {
  const HostSparse<float>& f = features.warm;
  const Dealing& dealing = layout.dealing();
  HostMatrix<Index> addresses{f.rows, 1, Array<Index>(f.rows)};
  for (Index position = 0; position < f.rows; ++position)
    addresses.values[position] =
        dealing.owner_of(position) * dealing.shard_rows() + dealing.shard_row_of(position);
  HostMatrix<Index> positions{layout.own_count(), 1, Array<Index>(layout.own_count())};
  for (Index row = 0; row < layout.own_count(); ++row) {
    positions.values[row] = dealing.position_of(context.rank(), row);
    own_warm_rows_ += positions.values[row] < f.rows ? 1 : 0;
  }
  addresses_ = {context, addresses};
  own_positions_ = {context, positions};

  const Offset width = factors_ + (biased_ ? 1 : 0);
  shards_ = {context, layout.slots(), width};
  algebra_.fill(0, shards_);
  rows_ = {context, f.rows, width};
  weights_ = {context, f.columns, width};
  residual_ = {context, f.columns, width};
  if (suits_inverting(f, options.feature_regularization)) {
    invert_on_host(options.feature_regularization);
    return;
  }
  for (Matrix<float>* matrix : {&direction_, &product_, &scaled_}) *matrix = {context, f.columns, width};
  HostMatrix<float> ridges{f.columns, 1,
                           Array<float>(f.columns, static_cast<float>(options.feature_regularization))};
  ridges.values.back() = 0;
  HostMatrix<float> diagonal = ridges;
  const HostSparse<float> plain = f.transposed();
  parallel_for(f.columns, kRowBlock, [&](Offset feature) {
    const Offset begin = plain.offsets[feature];
    diagonal.values[feature] += static_cast<float>(
        std::inner_product(plain.values.data() + begin, plain.values.data() + plain.offsets[feature + 1],
                           weighed_.values.data() + begin, 0.0));
  });
  for (Matrix<float>* matrix : {&ridges_, &diagonal_}) *matrix = {context, f.columns, 1};
  upload(context, diagonal.view(), View<float>(diagonal_));
  // CG divides by both, so the ridges are kept as their reciprocals, and the constant's as 0, which gives 0.
  for (float& ridge : ridges.values) ridge = ridge > 0 ? 1 / ridge : 0;
  upload(context, ridges.view(), View<float>(ridges_));
}

void Regression::invert_on_host(double ridge) {
  const HostSparse<float>& f = features_.warm;
  Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(f.columns, f.columns);
  parallel_for(f.columns, 1, [&](Offset feature) {
    for (Offset entry = weighed_.offsets[feature]; entry < weighed_.offsets[feature + 1]; ++entry) {
      const Index row = weighed_.indices[entry];
      for (Offset i = f.offsets[row]; i < f.offsets[row + 1]; ++i)
        normal(f.indices[i], feature) += double{weighed_.values[entry]} * f.values[i];
    }
  });
  normal.diagonal().head(f.columns - 1).array() += ridge;
  const Eigen::LDLT<Eigen::MatrixXd> factorised(normal);
  HostMatrix<float> inverse{f.columns, f.columns, Array<float>(f.columns * f.columns)};
  parallel_for(f.columns, 16, [&](Offset row) {
    Eigen::VectorXf::Map(&inverse.values[row * f.columns], f.columns) =
        factorised.solve(Eigen::VectorXd::Unit(f.columns, row)).cast<float>();
  });
  inverse_ = {context_, inverse};
}

void Regression::fit(Exchange& exchange, const Factors& side) {
  const Rows& own = side.rows();
  const Offset shard_rows = side.layout().dealing().shard_rows();
  if (own.count > 0) {
    const Offset first = context_.rank() * shard_rows;
    algebra_.copy({own.data, own.count, factors_, own.stride}, shards_.block(first, 0, own.count, factors_));
    if (biased_)
      algebra_.copy({side.biases().data, own.count, 1}, shards_.block(first, factors_, own.count, 1));
  }
  exchange.start_all_gather(reinterpret_cast<std::byte*>(shards_.data),
                            shard_rows * shards_.columns * sizeof(float));
  exchange.finish();
  algebra_.gather(shards_, addresses_, rows_);
  times_weighed_->multiply(rows_, residual_);
  inverse_.size() > 0 ? algebra_.multiply(inverse_, residual_, weights_) : solve_by_cg();
}

// All of W is one vector of unknowns, so that a step is two sparse products and two sums.
void Regression::solve_by_cg() {
  const auto divide_rows = [&](View<float> a, View<float> by, View<float> c, float kept) {
    const std::vector<Offset> shape{a.rows, a.columns};
    algebra_.divide({a, shape}, {by, {a.rows, 1}}, {c, shape}, 1, kept);
  };
  algebra_.fill(0, weights_);
  algebra_.fill(0, direction_);
  double first_size = 0;
  double size = 0;
  for (int step = 0; step < kMostSteps; ++step) {
    divide_rows(residual_, diagonal_, scaled_, 0);
    const double before = std::exchange(size, algebra_.dot(residual_, scaled_));
    if (step == 0) first_size = size;
    if (!(size > kTolerance * kTolerance * first_size)) break;
    algebra_.add(1, scaled_, step > 0 ? static_cast<float>(size / before) : 0, direction_, direction_);
    times_f_->multiply(direction_, rows_);
    times_weighed_->multiply(rows_, product_);
    divide_rows(direction_, ridges_, product_, 1);
    const auto length = static_cast<float>(size / algebra_.dot(direction_, product_));
    if (!(length > 0 && std::isfinite(length))) break;
    algebra_.add(1, weights_, length, direction_, weights_);
    algebra_.add(1, residual_, -length, product_, residual_);
  }
}

void Regression::predict(Factors& prior) {
  const Rows& own = prior.rows();
  if (own.count == 0) return;
  times_f_->multiply(weights_, rows_);
  const View<float> means{own.data, own.count, factors_, own.stride};
  algebra_.gather(rows_.block(0, 0, rows_.rows, factors_), own_positions_, means);
  if (nonnegative_) algebra_.clip(0, INFINITY, means, means);
  if (biased_) algebra_.gather(rows_.column(factors_), own_positions_, {prior.biases().data, own.count, 1});
}

Features Regression::fitted() const {
  Features features = features_.definition;
  const HostMatrix<float> all = download(context_, View<float>(weights_));
  for (Offset row = 0; row < all.rows; ++row) {
    const float* own = &all.values[row * all.columns];
    features.weights.insert(features.weights.end(), own, own + factors_);
    if (biased_) features.bias_weights.push_back(own[factors_]);
  }
  return features;
}

}  // namespace halfstep
