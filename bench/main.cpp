// The GPU measurements of run.py. Each argument is one, and gives one line of JSON:
//
//     als:SHAPE:FEEDBACK:FACTORS              an iteration. FEEDBACK is explicit, biases or implicit
//     check:SHAPE:FEEDBACK:FACTORS            the same, with the unfused baseline and the gather floor
//     objective:SHAPE:FEEDBACK:FACTORS:WHICH  an iteration. WHICH is plain, nonnegative, genres or tags
//     top:SHAPE:FEEDBACK:FACTORS              the top 10 of every user
//     alike:USERS:ITEMS:FACTORS               the same, of random items that all have one norm
//     shards:SHAPE:FEEDBACK:FACTORS:RANKS     each rank's iteration alone
//     fetches:SHAPE:FEEDBACK:FACTORS:RANKS    the bytes that a rank would receive, with sharded tables
//     large:entries|factors:FEEDBACK:FACTORS  the error with more than 2^31 of them
//     nmf:SHAPE|SIZE:BETA:FACTORS             an iteration on ratings, or on a dense square
//     sparse:SHAPE:users|items:FACTORS        SpMM and SDDMM, ours and cuSPARSE's, with those as the rows
//     dense:ROWS:DEPTH:COLUMNS                a product on the CPU
//     polar:SIZE:float|double                 a whole decomposition
//
// A shape's name may end in /10, for a tenth of its entries.

#include <fmt/format.h>

#include <sstream>

#include "als/objective.hpp"
#include "base/fail.hpp"
#include "halfstep/generate.hpp"
#include "measurements.hpp"

namespace halfstep::bench {
namespace {

Shape shape_named(const std::string& name) {
  for (const Shape& shape : kShapes) {
    if (name == shape.name) return shape;
    if (name == std::string(shape.name) + "/10") return shape.with_entries(shape.entries / 10);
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

/// Keeps the last shape's data for the next request.
class Bench {
 public:
  std::string measure(const std::string& request) {
    std::array<std::string, 5> words;
    std::istringstream stream(request);
    for (std::string& word : words) std::getline(stream, word, ':');
    const auto& [kind, shape, variant, size, last] = words;
    if (kind == "polar") return measure_polar(std::stoi(shape), variant == "double");
    if (kind == "alike") return measure_alike(std::stoi(shape), std::stoi(variant), std::stoi(size));
    if (kind == "dense") return measure_dense_product(std::stoi(shape), std::stoi(variant), std::stoi(size));
    if (kind == "nmf" && std::isdigit(shape[0]) != 0)
      return measure_dense_nmf(std::stoi(shape), std::stoi(size), std::stod(variant));
    const TrainOptions options = options_for(variant, std::stoi(size));
    if (kind == "large") return measure_large(shape, options);
    load(shape);
    if (kind == "nmf") return measure_sparse_nmf(ratings_, std::stoi(size), std::stod(variant));
    if (kind == "sparse")
      return measure_sparse_products(variant == "items" ? ratings_.own.transposed() : ratings_.own,
                                     std::stoi(size));
    if (kind == "objective") return measure_objective(data_, options, last);
    if (kind == "top") return measure_top(data_, options);
    if (kind == "fetches") return count_fetches(ratings_, options, std::stoi(last));
    if (kind == "shards") return measure_shards(ratings_, options, std::stoi(last));
    return measure_als(ratings_, options, kind == "check");
  }

 private:
  void load(const std::string& shape) {
    if (std::exchange(loaded_, shape) == shape) return;
    const char* seed = std::getenv("HALFSTEP_BENCH_SEED");
    data_ = generate(shape_named(shape), seed != nullptr ? std::stoull(seed) : 0);
    Context gpu({.device = Device::kCuda});
    ratings_ = merge_ratings(gpu, data_, {});
  }

  std::string loaded_;
  Interactions data_;
  Ratings ratings_;
};

}  // namespace
}  // namespace halfstep::bench

int main(int argc, char** argv) try {
  halfstep::bench::Bench bench;
  for (const char* request : std::span(argv, argc).subspan(1)) {
    fmt::print("{{\"request\": \"{}\", {}}}\n", request, bench.measure(request));
    std::fflush(stdout);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "halfstep_bench: %s\n", error.what());
  return 1;
}
