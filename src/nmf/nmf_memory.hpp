#pragma once

#include "halfstep/nmf.hpp"

namespace halfstep {

/// Whether the rows and columns have ids, and so become a model too.
enum class Named : std::uint8_t { kNo, kYes };

/// Throws InputError unless NMF has room for an X of this size, on the host and on the device.
template <class T>
void check_nmf_room(Context& context, const NmfSize& size, const NmfOptions& options,
                    Named named = Named::kNo);

}  // namespace halfstep
