#pragma once

#include "data/ratings.hpp"
#include "device/matrix.hpp"

namespace halfstep {

/// The column of a catalogue that has the data's ids. A table may have an `id` and a `sku`, and only the data
/// tells which it uses. Every rank calls it, with a catalogue of as many columns.
/// Throws InputError if the ids may as well be those of an index without a name.
std::string choose_id_column(Communicator& ranks, const Catalogue& catalogue, const Ratings& ratings,
                             Axis axis);

}  // namespace halfstep
