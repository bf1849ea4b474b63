#include "context/memory_room.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "base/fail.hpp"
#include "device/backend.hpp"

namespace halfstep {
namespace {

/// In the order of MemoryRoom::Bound.
constexpr std::array kBoundWords{"a rank's share of the memory there", "allowed by ulimit -v",
                                 "allowed by --memory-limit",          "free",
                                 "free within --memory-limit",         "left for data by ulimit -v"};

std::string bytes_text(double bytes) { return fmt::format("{:.0f} bytes ({:.3g} GB)", bytes, bytes / 1e9); }

}  // namespace

MemoryRoom MemoryRoom::on_host(const Context& context) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  if (limit.rlim_cur < context.host_memory())
    return {static_cast<double>(limit.rlim_cur), Bound::kAddressSpace};
  return {static_cast<double>(context.host_memory()), Bound::kShareOfHost};
}

MemoryRoom MemoryRoom::left_on_host(const Context& context) {
  // The stack and the heap of a thread that is yet to start, to write the model.
  constexpr double kOfThread = 72 << 20;
  const MemoryRoom whole = on_host(context);
  if (whole.bound != Bound::kAddressSpace) return whole;
  double mapped = 0;
  double resident = 0;
  double of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  const double idle = (mapped - resident + of_files) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return {std::max(whole.bytes - idle - kOfThread * ceil_div(context.threads(), 4), 0.0),
          Bound::kLeftOfAddressSpace};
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
