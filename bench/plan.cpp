// What training would plan for each GPU of a job with sharded tables, as a line of JSON. It needs no GPU.
//
//     halfstep_plan USERS ITEMS ENTRIES FEEDBACK FACTORS RANKS GPU_BYTES

#include <fmt/format.h>

#include "als/batches.hpp"
#include "als/memory_needs.hpp"
#include "als/objective.hpp"
#include "base/fail.hpp"

namespace halfstep::bench {
namespace {

void print_plan(const std::vector<std::string>& words) {
  if (words.size() != 7) refuse("it takes USERS ITEMS ENTRIES FEEDBACK FACTORS RANKS GPU_BYTES");
  const JobSize size{std::stoll(words[0]), std::stoll(words[1]), std::stoll(words[2])};
  const TrainOptions options{.feedback = named<Feedback>(words[3]), .factors = std::stoi(words[4])};
  if (!options.feedback) refuse("FEEDBACK must be explicit or implicit");
  const double room = std::stod(words[6]);
  Context cpu({.device = Device::kCpu, .threads = 1});
  const RankShare share(cpu, size, options, std::stoll(words[5]), Device::kCuda);
  Plan plan{Placement::kSharded, Home::kDevice};
  share.size_batches(room, plan);
  const Needs needs = share.needs(plan);
  const int stride = stride_for(options.factors);
  fmt::print(
      R"({{"device_bytes": {:.0f}, "host_bytes": {:.0f}, "resident_bytes": {:.0f}, "batch_bytes": {}, )"
      R"("entry_bytes": {}, "row_bytes": {}, "fetched_rows": {}, "common_rows": {}, )"
      R"("fetched_row_bytes": {}}}{})",
      needs.device, needs.host, share.needs({}).device, plan.batch_bytes, batch_bytes(1, 0, stride),
      batch_bytes(0, 1, stride), plan.fetched_rows, plan.most_common_rows(),
      stride * element_bytes(Storage::kFloat16), '\n');
}

}  // namespace
}  // namespace halfstep::bench

int main(int argc, char** argv) try {
  halfstep::bench::print_plan({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "halfstep_plan: %s\n", error.what());
  return 1;
}
