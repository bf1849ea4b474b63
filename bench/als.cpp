#include <fmt/format.h>

#include <numeric>

#include "base/parallel.hpp"
#include "base/random.hpp"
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

std::string time_lists(Context& gpu, const Model& model) {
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
  return time_lists(gpu, train(gpu, data, options));
}

std::string measure_alike(Index users, Index items, int factors) {
  // Rows of 1 and -1 all have the same norm, so no item can be skipped.
  const auto side_of = [&](Index rows, std::uint64_t seed) {
    Side side{Ids::numbered(rows), Array<float>(Offset{rows} * factors)};
    parallel_for(side.factors.size(), kEntryBlock, [&](std::size_t i) {
      const float x = to_normal(draw(seed, i));
      side.factors[i] = seed == 0 ? x : std::copysign(1.0F, x);
    });
    return side;
  };
  const Model model{.options = {.feedback = Feedback::kImplicit, .factors = factors, .bias = false},
                    .users = side_of(users, 0),
                    .items = side_of(items, 1),
                    .seen_offsets = Array<Offset>(Offset{users} + 1, 0)};
  Context gpu({.device = Device::kCuda});
  return time_lists(gpu, model);
}

}  // namespace halfstep::bench
