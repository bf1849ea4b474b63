#include "als/memory_plan.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "device/backend.hpp"

namespace halfstep {
namespace {

std::string bytes_text(double bytes) { return fmt::format("{:.0f} bytes ({:.3g} GB)", bytes, bytes / 1e9); }

}  // namespace

MemoryBudget::MemoryBudget(Context& context, const JobSize& size) : context_(context), size_(size) {
  Communicator& ranks = context.communicator();
  std::size_t room = 0;
  collectively(ranks, [&] { room = context.backend().room(); });
  const bool gpu = context.device() == Device::kCuda;
  const std::size_t host = std::min(context.host_memory(), gpu ? SIZE_MAX : context.options().memory_limit);
  device_ = static_cast<double>(std::ranges::min(gather_values(ranks, room)));
  host_ = static_cast<double>(std::ranges::min(gather_values(ranks, host)));
}

std::vector<Plan> MemoryBudget::candidates() const {
  const Placement wanted = context_.options().placement;
  std::vector<Plan> plans{{Placement::kResident, Home::kDevice},
                          {Placement::kStreamed, Home::kHost},
                          {Placement::kSharded, Home::kDevice},
                          {Placement::kSharded, Home::kHost}};
  std::erase_if(plans, [&](const Plan& plan) {
    if (wanted != Placement::kAuto) return plan.placement != wanted;
    // On the CPU the host is the device, so streaming saves nothing.
    return context_.device() == Device::kCpu && plan.rows == Home::kHost;
  });
  return plans;
}

std::string MemoryBudget::obstacle(const TrainOptions& resolved, Offset ranks, const Plan& plan) const {
  const Needs needs = RankShare(context_, size_, resolved, ranks).needs(plan);
  const bool gpu = context_.device() == Device::kCuda;
  const std::size_t limit = context_.options().memory_limit;
  // Batches get at least an eighth of the device. The last resort always fits, since any array can lie on the
  // host.
  const double on_device = plan.placement == Placement::kResident ? needs.device : needs.device * 8 / 7;
  if (gpu && on_device > device_ && !(plan.sharded() && plan.rows == Home::kHost)) {
    return fmt::format("{} on each rank's GPU, and {} are {}", bytes_text(on_device), bytes_text(device_),
                       limit != SIZE_MAX ? "free within --memory-limit" : "free");
  }
  if (needs.host <= host_) return {};
  const bool by_limit = !gpu && host_ == static_cast<double>(limit);
  return fmt::format("{} on each rank's host, and {} are {}", bytes_text(needs.host), bytes_text(host_),
                     by_limit ? "allowed by --memory-limit" : "a rank's share of the memory there");
}

std::string MemoryBudget::refusal(const TrainOptions& resolved) const {
  constexpr Offset kMostRanks = Offset{1} << 12;
  const std::vector<Plan> plans = candidates();
  Offset enough = context_.ranks();
  const auto fits = [&](const Plan& plan) { return obstacle(resolved, enough, plan).empty(); };
  while (enough <= kMostRanks && std::ranges::none_of(plans, fits)) ++enough;

  const RankShare share(context_, size_, resolved, context_.ranks());
  const Plan least = std::ranges::min(plans, {}, [&](const Plan& plan) {
    return context_.device() == Device::kCuda ? share.needs(plan).device : share.needs(plan).host;
  });
  const bool asked = context_.options().placement != Placement::kAuto;
  return fmt::format("{}the job needs {}; {}",
                     asked ? fmt::format("with --placement {}, ", name_of(least.placement)) : "",
                     obstacle(resolved, context_.ranks(), least),
                     enough <= kMostRanks ? fmt::format("{} ranks would do, with as much each", enough)
                                          : "no number of ranks would do");
}

MemoryBudget::Choice MemoryBudget::choose(const TrainOptions& resolved) const {
  std::string reason =
      context_.options().placement == Placement::kAuto ? "since everything fits" : "as asked";
  for (Plan plan : candidates()) {
    const std::string name = name_of(plan.placement);
    if (const std::string lacking = obstacle(resolved, context_.ranks(), plan); !lacking.empty()) {
      if (context_.options().placement == Placement::kAuto && !plan.sharded())
        reason = fmt::format("since {} needs {}", name, lacking);
      continue;
    }
    if (plan.placement != Placement::kResident)
      RankShare(context_, size_, resolved, context_.ranks()).size_batches(device_, plan);
    return {plan, fmt::format("{}{}, {}", name,
                              plan.sharded() && plan.rows == Home::kHost ? " from the host" : "", reason)};
  }
  throw Agreed<InputError>(refusal(resolved));
}

}  // namespace halfstep
