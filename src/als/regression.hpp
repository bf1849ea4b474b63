#pragma once

// The fit from a side's features to its factors and biases: W = (F'OF + ridge I)^-1 F'OX.
// Every rank gathers X and makes the whole fit, with the rows in the order of their positions. W therefore
// depends on nothing but X, and a checkpoint needs no more than that.

#include "als/factors.hpp"
#include "data/side_features.hpp"
#include "device/matrix_kernels.hpp"
#include "halfstep/algebra.hpp"

namespace halfstep {

/// Every rank makes every call.
class Regression {
 public:
  /// All that it is given, but the options, must outlive it.
  Regression(Context& context, const SideFeatures& features, const Layout& layout,
             const TrainOptions& options);

  /// The rows of this rank's shard that have entries, which come first.
  [[nodiscard]] Index own_warm_rows() const { return own_warm_rows_; }

  void fit(Exchange& exchange, const Factors& side);
  /// W'f of the last fit for each row of the shard, and 0 for one without entries.
  void predict(Factors& prior);
  /// The definition, with the last fit's weights.
  [[nodiscard]] Features fitted() const;

 private:
  void invert_on_host(double ridge);
  void solve_by_cg();

  Context& context_;
  Algebra<float> algebra_;
  const SideFeatures& features_;
  int factors_;
  bool biased_;
  bool nonnegative_;
  Index own_warm_rows_ = 0;
  /// F'O.
  HostSparse<float> weighed_;
  std::unique_ptr<SparseProduct> times_f_;
  std::unique_ptr<SparseProduct> times_weighed_;
  /// Where each position lies among the ranks' shards, and the position of each row of this rank's.
  Matrix<Index> addresses_;
  Matrix<Index> own_positions_;
  /// The shards one after another, and a row for each position that has entries.
  Matrix<float> shards_;
  Matrix<float> rows_;
  /// These have a row for each feature.
  Matrix<float> weights_;
  Matrix<float> residual_;
  /// With few features, the inverse. Otherwise the rest is set, for CG.
  Matrix<float> inverse_;
  Matrix<float> ridges_;
  Matrix<float> diagonal_;
  Matrix<float> direction_;
  Matrix<float> product_;
  Matrix<float> scaled_;
};

}  // namespace halfstep
