#pragma once

// A rank's share of a model is a Model with all the items and a run of the users.
// Every rank makes every call.

#include "comm/communicator.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// Whether to keep the seen items, or only to check them. Their offsets are kept either way.
enum class SeenItems : std::uint8_t { kLoad, kVerify };

/// Each rank reads about equally many users. If any finds a fault, all throw InputError.
Model load_share(Communicator& ranks, const std::filesystem::path& folder, SeenItems seen);

/// Checks every file on this rank alone, and keeps nothing. Throws as load_share() does.
void verify_model(const std::filesystem::path& folder);

/// Moves users between the ranks' shares, so that one who is in a rank's `run` is in its share.
/// They leave their seen items behind, unless those are to be kept.
void move_users_like(Communicator& ranks, Model& share, const Ids& run, SeenItems seen = SeenItems::kVerify);

void drop_users(Model& share);

}  // namespace halfstep
