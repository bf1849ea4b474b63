#include <fmt/format.h>

#include <numeric>

#include "base/stopwatch.hpp"
#include "halfstep/halfstep.hpp"
#include "measurements.hpp"
#include "memory_watch.hpp"
#include "tests/support/sharded.hpp"
#include "unfused.hpp"

namespace halfstep::bench {
namespace {

std::pair<Side, Side> factors_of(Context& gpu, const Als& als) {
  return {als.factors(Axis::kUsers).collect(gpu.communicator()),
          als.factors(Axis::kItems).collect(gpu.communicator())};
}

}  // namespace

std::string measure_als(const Ratings& ratings, const TrainOptions& options, bool check) {
  Context gpu({.device = Device::kCuda});
  MemoryWatch memory;
  std::optional<test::ShardedAls> own(std::in_place, gpu, ratings, options);
  Als& als = own->als;
  const auto start = check ? factors_of(gpu, als) : std::pair<Side, Side>();
  std::vector<Iteration> history{als.iterate()};
  const std::size_t peak =
      memory.stop();  // sampling would disturb the timing, and later iterations allocate nothing
  while (history.size() < kIterations) history.push_back(als.iterate());
  std::string fields = fmt::format(R"("ms": {:.3f}, "peak_bytes": {}, "reported_loss": {:.9g})",
                                   median_seconds(history) * 1e3, peak, history.back().loss);
  if (!check) return fields;

  const auto end = factors_of(gpu, als);
  const Objective objective(own->options, ratings.summary.mean_value);
  own.reset();
  UnfusedAls baseline(gpu, ratings, objective, options.factors);
  baseline.assign(end.first, end.second);
  const double loss = baseline.loss();
  baseline.assign(start.first, start.second);
  for (Iteration& iteration : history) iteration.seconds = baseline.iterate(options.cg.steps);
  return fields +
         fmt::format(R"(, "loss": {:.9g}, "unfused_loss": {:.9g}, "unfused_ms": {:.1f}, "floor_ms": {:.3f})",
                     loss, baseline.loss(), median_seconds(history) * 1e3, baseline.gather_floor() * 1e3);
}

std::string measure_top(const Interactions& data, const TrainOptions& options) {
  Context gpu({.device = Device::kCuda});
  const Model model = train(gpu, data, options);
  std::vector<Index> everyone(model.users.ids.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  std::vector<Iteration> runs(5);
  for (Iteration& run : runs) {
    const Stopwatch watch;
    recommend(gpu, model, everyone);
    run.seconds = watch.seconds();
  }
  return fmt::format(R"("ms": {:.1f})", median_seconds(runs) * 1e3);
}

}  // namespace halfstep::bench
