#include <fmt/format.h>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "halfstep/halfstep.hpp"
#include "measurements.hpp"
#include "memory_watch.hpp"

namespace halfstep::bench {
namespace {

template <class T>
HostMatrix<T> uniform_square(Offset size) {
  HostMatrix<T> matrix{size, size, Array<T>(size * size)};
  parallel_for(size * size, kEntryBlock,
               [&](Offset i) { matrix.values[i] = static_cast<T>(1 - to_uniform(draw(0, i))); });
  return matrix;
}

template <class X>
std::string time_nmf(const X& x, int factors, double beta) {
  Context gpu({.device = Device::kCuda});
  MemoryWatch memory;
  std::size_t peak = 0;
  std::vector<Iteration> history;
  const Nmf<float> result =
      nmf<float>(gpu, x, {.factors = factors, .beta = beta, .iterations = kIterations, .tolerance = 0},
                 {.on_iteration = [&](const NmfIteration& step) {
                   if (step.iteration == 1) peak = memory.stop();
                   history.push_back({.seconds = step.seconds});
                 }});
  return fmt::format(R"("ms": {:.3f}, "peak_bytes": {}, "objective": {:.9g})", median_seconds(history) * 1e3,
                     peak, result.objective);
}

template <class T>
std::string time_polar(Offset size) {
  Context gpu({.device = Device::kCuda});
  const Matrix<T> a(gpu, uniform_square<T>(size));
  const Matrix<T> q(gpu, size, size);
  const Matrix<T> h(gpu, size, size);
  PolarReport report;
  std::vector<Iteration> runs(5);
  for (Iteration& run : runs) {
    const Stopwatch watch;
    report = polar<T>(gpu, a, q, h);
    wait(gpu);
    run.seconds = watch.seconds();
  }
  return fmt::format(R"("ms": {:.1f}, "iterations": {}, "residual": {:.2g}, "orthogonality": {:.2g})",
                     median_seconds(runs) * 1e3, report.iterations, report.residual, report.orthogonality);
}

}  // namespace

std::string measure_dense_nmf(Offset size, int factors, double beta) {
  return time_nmf(uniform_square<float>(size), factors, beta);
}

std::string measure_sparse_nmf(const Ratings& ratings, int factors, double beta) {
  return time_nmf(ratings.own, factors, beta);
}

std::string measure_polar(Offset size, bool in_double) {
  return in_double ? time_polar<double>(size) : time_polar<float>(size);
}

}  // namespace halfstep::bench
