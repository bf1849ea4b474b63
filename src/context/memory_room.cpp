#include "context/memory_room.hpp"

#include <sys/resource.h>

#include <array>

#include "base/fail.hpp"
#include "device/backend.hpp"

namespace halfstep {
namespace {

/// In the order of MemoryRoom::Bound.
constexpr std::array kBoundWords{"a rank's share of the memory there", "allowed by ulimit -v",
                                 "allowed by --memory-limit", "free", "free within --memory-limit"};

std::string bytes_text(double bytes) { return fmt::format("{:.0f} bytes ({:.3g} GB)", bytes, bytes / 1e9); }

}  // namespace

MemoryRoom MemoryRoom::on_host(const Context& context) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  if (limit.rlim_cur < context.host_memory())
    return {static_cast<double>(limit.rlim_cur), Bound::kAddressSpace};
  return {static_cast<double>(context.host_memory()), Bound::kShareOfHost};
}

std::string MemoryRoom::lack(double needed, std::string_view place) const {
  if (needed <= bytes) return {};
  return fmt::format("{} on {}, and {} are {}", bytes_text(needed), place, bytes_text(bytes),
                     kBoundWords.at(static_cast<std::size_t>(bound)));
}

void check_room(Context& context, std::string_view work, std::initializer_list<Held> phases) {
  const bool gpu = context.device() == Device::kCuda;
  Held most;
  for (const auto& [device, host] : phases)
    most = {std::max(most.device, device), std::max(most.host, gpu ? host : host + device)};
  std::string lack = MemoryRoom::on_host(context).lack(most.host, "the host");
  if (gpu && lack.empty())
    lack = MemoryRoom{static_cast<double>(context.backend().free_bytes())}.lack(most.device, "the GPU");
  if (!lack.empty()) refuse("{} needs {}", work, lack);
}

}  // namespace halfstep
