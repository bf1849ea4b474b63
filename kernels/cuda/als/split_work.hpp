#pragma once

#include "kernels/cuda/als/wave.hpp"
#include "kernels/cuda/backend.hpp"

namespace halfstep::cuda {

/// Solves rows by split CG, for a table of either storage and any number of factors.
/// They go in as many waves as it takes to stay within scratch_bytes(), which changes no row's result.
class SplitWork {
 public:
  /// Of the first `rows` of those that have these offsets.
  SplitWork(CudaBackend& gpu, std::span<const Offset> offsets, Index rows, int factors);

  void solve(const RowProblem& problem);

  /// Bounds on what it takes of the GPU's scratch space while it solves, and on what it keeps.
  static double scratch_bytes(double entries, double rows, int factors);
  static double plan_bytes(double entries);

 private:
  void solve(const RowProblem& problem, const Wave& wave, int* unfinished);

  CudaBackend& gpu_;
  /// They lack their places in the scratch space.
  std::vector<Wave> waves_;
  Buffer<Index> first_piece_;
  Buffer<Piece> turns_;
};

}  // namespace halfstep::cuda
