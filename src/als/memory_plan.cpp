#include "als/memory_plan.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "device/backend.hpp"

namespace halfstep {

MemoryBudget::MemoryBudget(Context& context, Communicator& ranks) : context_(context) {
  using Bound = MemoryRoom::Bound;
  const std::size_t limit = context.options().memory_limit;
  collectively(ranks, [&] {
    device_ = {static_cast<double>(context.backend().room()),
               limit != SIZE_MAX ? Bound::kFreeWithinLimit : Bound::kFree};
  });
  host_ = MemoryRoom::left_on_host(context);
  if (context.device() == Device::kCpu && static_cast<double>(limit) <= host_.bytes)
    host_ = {static_cast<double>(limit), Bound::kMemoryLimit};
  for (MemoryRoom* room : {&device_, &host_})
    *room = std::ranges::min(gather_values(ranks, *room), {}, &MemoryRoom::bytes);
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

std::string MemoryBudget::obstacle(const RankShare& share, const Plan& plan) const {
  const Needs needs = share.needs(plan);
  // Batches get at least an eighth of the device. The last resort always fits, since any array can lie on the
  // host.
  const double on_device = plan.placement == Placement::kResident ? needs.device : needs.device * 8 / 7;
  if (context_.device() == Device::kCuda && !(plan.sharded() && plan.rows == Home::kHost)) {
    if (std::string lack = device_.lack(on_device, "each rank's GPU"); !lack.empty()) return lack;
  }
  return host_.lack(needs.host, "each rank's host");
}

std::string MemoryBudget::advice(const JobSize& size, const TrainOptions& resolved) const {
  constexpr Offset kMostRanks = Offset{1} << 12;
  const std::vector<Plan> plans = candidates();
  for (Offset ranks = context_.ranks(); ranks <= kMostRanks; ++ranks) {
    const RankShare share(context_, size, resolved, ranks);
    if (std::ranges::any_of(plans, [&](const Plan& plan) { return obstacle(share, plan).empty(); }))
      return fmt::format("{} ranks would do, with as much each", ranks);
  }
  return "no number of ranks would do";
}

std::string MemoryBudget::refusal(const JobSize& size, const TrainOptions& resolved) const {
  const RankShare share(context_, size, resolved, context_.ranks());
  const Plan least = std::ranges::min(candidates(), {}, [&](const Plan& plan) {
    return context_.device() == Device::kCuda ? share.needs(plan).device : share.needs(plan).host;
  });
  const bool asked = context_.options().placement != Placement::kAuto;
  return fmt::format("{}the job needs {}; {}",
                     asked ? fmt::format("with --placement {}, ", name_of(least.placement)) : "",
                     obstacle(share, least), advice(size, resolved));
}

MemoryBudget::Choice MemoryBudget::choose(const JobSize& size, const TrainOptions& resolved) const {
  const RankShare share(context_, size, resolved, context_.ranks());
  std::string reason =
      context_.options().placement == Placement::kAuto ? "since everything fits" : "as asked";
  for (Plan plan : candidates()) {
    const std::string name = name_of(plan.placement);
    if (const std::string lacking = obstacle(share, plan); !lacking.empty()) {
      if (context_.options().placement == Placement::kAuto && !plan.sharded())
        reason = fmt::format("since {} needs {}", name, lacking);
      continue;
    }
    if (plan.placement != Placement::kResident) share.size_batches(device_.bytes, plan);
    return {plan, fmt::format("{}{}, {}", name,
                              plan.sharded() && plan.rows == Home::kHost ? " from the host" : "", reason)};
  }
  throw Agreed<InputError>(refusal(size, resolved));
}

}  // namespace halfstep
