#pragma once

// Non-negative matrix factorization, X ~ W H, in float or double. docs/stages.md has the mathematics.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "halfstep/interactions.hpp"
#include "halfstep/matrix.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

struct NmfIteration {
  /// Counts from 1.
  int iteration = 0;
  double seconds = 0;
  /// The divergence of X from W H after it.
  double objective = 0;
  /// Each relative to the objective before, or to the factor's Frobenius norm.
  double objective_change = 0;
  double w_change = 0;
  double h_change = 0;
};

enum class NmfStop : std::uint8_t { kIterations, kSeconds, kTolerance, kFactorTolerance };
template <>
inline constexpr std::array kNames<NmfStop> = {"iterations", "seconds", "tolerance", "factor_tolerance"};

template <class T>
struct NmfSetup {
  /// Starting factors, in place of those that the options would make.
  std::optional<HostMatrix<T>> w;
  std::optional<HostMatrix<T>> h;
  /// Fits W alone, to the H above. So that no row depends on the others, all start alike, and the options'
  /// tolerances do not stop it. It warns if it ends above `tolerance`.
  bool fixed_h = false;
  /// To stop it, throw.
  std::function<void(const NmfIteration&)> on_iteration = [](const NmfIteration&) {};
};

template <class T>
struct Nmf {
  HostMatrix<T> w;
  HostMatrix<T> h;
  /// Of these factors.
  double objective = 0;
  NmfStop stop = NmfStop::kIterations;
  std::vector<NmfIteration> history;
  std::vector<std::string> warnings;
};

/// With Absent::kMissing, a dense matrix's NaNs are its absent cells.
template <class T>
Nmf<T> nmf(Context& context, const HostMatrix<T>& x, const NmfOptions& options,
           const NmfSetup<T>& setup = {});
template <class T>
Nmf<T> nmf(Context& context, const HostSparse<T>& x, const NmfOptions& options,
           const NmfSetup<T>& setup = {});

template <class T>
struct NmfModel {
  Nmf<T> factors;
  Model model;
};

/// Of users x items, on this rank alone. Repeated pairs are summed, or averaged if absent cells are missing.
template <class T>
NmfModel<T> nmf(Context& context, Interactions data, const NmfOptions& options,
                const NmfSetup<T>& setup = {});

struct NmfSize {
  Offset rows;
  Offset columns;
  /// Empty for a dense matrix.
  std::optional<Offset> entries;
};

/// What nmf() allocates on the device beside X itself, all of it before the first iteration.
template <class T>
std::size_t nmf_workspace_bytes(Context& context, const NmfSize& size, const NmfOptions& options);

}  // namespace halfstep
