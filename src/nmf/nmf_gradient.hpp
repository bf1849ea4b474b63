#pragma once

#include "halfstep/nmf.hpp"
#include "kernels/common/cell_operations.hpp"
#include "linalg/workspace.hpp"

namespace halfstep {

/// H is kept as its transpose, so that both factors have a row for each of their rows or columns of X, and
/// either can be `own` in X ~ own other'.
enum class Factor : std::uint8_t { kW, kH };

/// X on the device, dense or sparse.
template <class T>
struct NmfMatrix {
  View<T> dense;
  const SparseMatrix<T>* sparse = nullptr;
  /// Of the cells that count.
  double mean = 0;
  double squared_norm = 0;

  [[nodiscard]] View<T> dense_for(Factor own) const { return own == Factor::kW ? dense : dense.transposed(); }
  [[nodiscard]] SparseView<T> sparse_for(Factor own) const {
    return own == Factor::kW ? sparse->view() : sparse->transposed();
  }
  /// product = X other, or X' other.
  void multiply(Algebra<T>& algebra, Factor own, View<T> other, View<T> product) const {
    sparse != nullptr ? algebra.multiply(sparse_for(own), other, product)
                      : algebra.multiply(dense_for(own), other, product);
  }
};

/// All that NMF keeps on the device beside X. What a problem does not need is empty.
template <class T>
struct NmfBuffers {
  NmfBuffers(Workspace<T>& space, const MatrixKernels<T>& kernels, const NmfSize& size,
             const NmfOptions& options);

  [[nodiscard]] View<T> factor(Factor own) const { return own == Factor::kW ? w : h; }
  [[nodiscard]] View<T> other(Factor own) const { return own == Factor::kW ? h : w; }

  View<T> w, h;
  /// With rows for either factor.
  View<T> upper, lower;
  /// factors x factors, one row of factors, and a cell that stands for every zero of a sparse X.
  View<T> gram, sums, zero;
  /// The weights of a sparse X's entries.
  View<T> entry_upper, entry_lower;
  /// For a pass over all cells: the fused kernel's workspace, or else the weights of one tile.
  View<T> fused, tile_upper, tile_lower;
};

/// The two parts of the divergence's gradient in one factor, by the cheapest way that the beta and X allow.
template <class T>
class NmfGradient {
 public:
  NmfGradient(Context& context, const NmfMatrix<T>& x, const NmfBuffers<T>& buffers,
              const NmfOptions& options);

  /// Sets `upper` and `lower`, and at beta 2 the buffers' `gram`. For W it also returns the divergence.
  double take(Factor own);

  View<T> upper, lower;

 private:
  double over_entries(Factor own);
  double over_all_cells(Factor own, View<T> x);
  double over_tiles(Factor own, View<T> x);
  double at_beta_two(Factor own);

  Algebra<T> algebra_;
  MatrixKernels<T>& kernels_;
  const NmfMatrix<T>& x_;
  const NmfBuffers<T>& buffers_;
  Absent absent_;
  Divergence<T> divergence_;
};

/// The iterations, on an X that has been checked. They may change its values.
template <class T>
Nmf<T> run_nmf(Context& context, NmfMatrix<T> x, const NmfSize& size, const NmfOptions& options,
               const NmfSetup<T>& setup);

/// Fills W and H from the leading singular vectors of X (Boutsidis and Gallopoulos 2008).
template <class T>
void start_by_nndsvd(Context& context, const NmfMatrix<T>& x, const NmfBuffers<T>& buffers,
                     std::uint64_t seed);

}  // namespace halfstep
