// The GPU measurements of run.py. Each argument is one, and gives one line of JSON:
//
//     als:SHAPE:FEEDBACK:FACTORS     an iteration. FEEDBACK is explicit, biases or implicit
//     check:SHAPE:FEEDBACK:FACTORS   the same, with the unfused baseline and the gather floor
//     top:SHAPE:FEEDBACK:FACTORS     the top 10 of every user
//
// A shape's name may end in /10, for a tenth of its entries.

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <sstream>
#include <thread>

#include "als/als.hpp"
#include "core/fail.hpp"
#include "core/stopwatch.hpp"
#include "halfstep/halfstep.hpp"
#include "unfused.hpp"

namespace halfstep::bench {
namespace {

constexpr int kIterations = 10;

Shape shape_named(const std::string& name) {
  for (Shape shape : kShapes) {
    if (name == shape.name) return shape;
    if (name != std::string(shape.name) + "/10") continue;
    shape.entries /= 10;
    shape.user_skew.cap /= 10;
    shape.item_skew.cap /= 10;
    return shape;
  }
  refuse("there is no shape {}", name);
}

/// The peers' objectives: cumf_als's for explicit feedback, and that of `implicit` for implicit.
TrainOptions options_for(const std::string& feedback, int factors) {
  TrainOptions options{
      .factors = factors, .regularization = 0.048, .bias = feedback == "biases", .cg = {6, 0}};
  if (feedback == "implicit") {
    options = {Feedback::kImplicit, factors, kIterations, 0.01, Ridge::kPlain, Confidence::kRaw, 1.0};
    options.cg = {3, 0};
  }
  return resolve_feedback(options, ValueKind::kRating);
}

/// The most memory in use on the whole GPU, CUDA's own included, sampled every millisecond.
class MemoryWatch {
 public:
  std::size_t stop() {
    sampler_ = {};
    sample();
    return peak_;
  }

 private:
  void sample() {
    std::size_t free = 0;
    std::size_t total = 0;
    if (cudaMemGetInfo(&free, &total) == cudaSuccess) peak_ = std::max(peak_, total - free);
  }

  std::size_t peak_ = 0;
  std::jthread sampler_{[this](const std::stop_token& token) {
    for (; !token.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1))) sample();
  }};
};

std::pair<Side, Side> factors_of(Context& gpu, const Als& als) {
  return {als.shard(Axis::kUsers).collect(gpu.communicator()),
          als.shard(Axis::kItems).collect(gpu.communicator())};
}

std::string measure_als(const Ratings& ratings, const TrainOptions& options, bool check) {
  Context gpu({.device = Device::kCuda});
  MemoryWatch memory;
  std::optional<Als> als(std::in_place, gpu, ratings, options);
  const auto start = check ? factors_of(gpu, *als) : std::pair<Side, Side>();
  std::vector<Iteration> history{als->iterate()};
  const std::size_t peak =
      memory.stop();  // sampling would disturb the timing, and later iterations allocate nothing
  while (history.size() < kIterations) history.push_back(als->iterate());
  std::string fields = fmt::format(R"("ms": {:.3f}, "peak_bytes": {}, "reported_loss": {:.9g})",
                                   median_seconds(history) * 1e3, peak, history.back().loss);
  if (!check) return fields;

  const auto end = factors_of(gpu, *als);
  const Objective objective = als->objective();
  als.reset();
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

void run(std::span<char*> requests) {
  const char* seed = std::getenv("HALFSTEP_BENCH_SEED");
  std::string loaded;
  Interactions data;
  Ratings ratings;
  for (const std::string request : requests) {
    std::array<std::string, 4> words;
    std::istringstream stream(request);
    for (std::string& word : words) std::getline(stream, word, ':');
    const auto& [kind, shape, feedback, factors] = words;
    if (std::exchange(loaded, shape) != shape) {
      data = generate(shape_named(shape), seed != nullptr ? std::stoull(seed) : 0);
      Context gpu({.device = Device::kCuda});
      ratings = merge_ratings(gpu, data, {});
    }
    const TrainOptions options = options_for(feedback, std::stoi(factors));
    const std::string fields =
        kind == "top" ? measure_top(data, options) : measure_als(ratings, options, kind == "check");
    fmt::print("{{\"request\": \"{}\", {}}}\n", request, fields);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace halfstep::bench

int main(int argc, char** argv) try {
  halfstep::bench::run(std::span(argv, argc).subspan(1));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "halfstep_bench: %s\n", error.what());
  return 1;
}
