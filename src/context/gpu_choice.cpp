#include "context/gpu_choice.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"

namespace halfstep {

GpuChoice choose_gpus(std::span<const RankView> ranks, const ContextOptions& options) {
  if (options.device == Device::kCpu) return {{}, "as asked", false};
  std::vector<std::vector<int>> usable(ranks.size());
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const RankView& view = ranks[rank];
    for (int gpu = 0; gpu < std::ssize(view.gpus); ++gpu) {
      if (!view.gpus[gpu].empty()) usable[rank].push_back(gpu);
    }
    if (!usable[rank].empty()) continue;
    const std::string reason =
        ranks.size() == 1 ? view.no_gpu_reason
                          : fmt::format("{} (says rank {} on {})", view.no_gpu_reason, rank, view.host);
    if (options.device == Device::kCuda) refuse("--device cuda needs a GPU: {}", reason);
    GpuChoice cpus{.reason = "since there is no GPU to use: " + reason};
    if (std::ranges::any_of(ranks, &RankView::meant_to_have_one))
      cpus.warning = fmt::format(
          "a GPU is present or granted, but the work goes to CPUs: {}. If that is meant, pass --device cpu",
          reason);
    return cpus;
  }

  GpuChoice choice;
  std::map<std::string, std::size_t> ranks_on_host;
  std::map<std::string, std::size_t> owner_of;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const RankView& view = ranks[rank];
    choice.gpus.push_back(usable[rank][ranks_on_host[view.host]++ % usable[rank].size()]);
    const auto [owner, is_first] = owner_of.emplace(view.gpus[choice.gpus.back()], rank);
    if (!is_first && !options.share_gpu) {
      refuse(
          "ranks {} and {} would share a GPU on {}; start one rank for each GPU, or pass --share-gpu to test "
          "on one",
          owner->second, rank, view.host);
    }
    choice.shared = choice.shared || !is_first;
  }
  return choice;
}

}  // namespace halfstep
