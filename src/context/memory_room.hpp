#pragma once

// The memory that a rank may count on, and the words for its lack. Nothing here involves another rank.

#include <initializer_list>
#include <string>
#include <string_view>

#include "halfstep/context.hpp"

namespace halfstep {

/// Bytes are doubles here, since a header may claim more than 64 bits can count.
struct MemoryRoom {
  enum class Bound : std::uint8_t {
    kShareOfHost,
    kAddressSpace,
    kMemoryLimit,
    kFree,
    kFreeWithinLimit,
    kLeftOfAddressSpace
  };

  /// Context::host_memory(), or the process's limit on its address space if that is less.
  static MemoryRoom on_host(const Context& context);
  /// The same for a job that has read its data, and so has started its threads. Under ulimit -v, it is less
  /// by what is mapped and holds no data: libraries, stacks and the threads' heaps.
  static MemoryRoom left_on_host(const Context& context);

  /// "N bytes on `place`, and M are ...", or nothing if there is room.
  [[nodiscard]] std::string lack(double needed, std::string_view place) const;

  double bytes = 0;
  Bound bound = Bound::kFree;
};

/// What some work holds at one time. The CPU's device is the host, so there the two add up.
struct Held {
  double device = 0;
  double host = 0;
};

/// Throws InputError, which names the `work`, unless each of its phases fits.
/// Call it before the work has put anything on the device.
void check_room(Context& context, std::string_view work, std::initializer_list<Held> phases);

}  // namespace halfstep
