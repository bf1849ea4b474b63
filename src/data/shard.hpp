#pragma once

#include "base/parallel.hpp"
#include "comm/communicator.hpp"
#include "data/id_codes.hpp"
#include "data/layout.hpp"
#include "data/ratings.hpp"
#include "device/backend.hpp"

namespace halfstep {

/// A rank's users or its items, with their entries. Solving changes nothing here.
struct Shard {
  /// `entries` are those of this rank's rows, with positions for both ids.
  Shard(Backend& backend, Axis axis, Layout own, const Layout& other, std::span<const Entry> entries,
        Home home = Home::kDevice);

  void move_to(Home home);

  Layout layout;
  /// The rows of the other side, less those that have features alone.
  Index columns;
  /// The entries' columns, as the other side's slots. A row has them in the order of their positions, so that
  /// it is summed in the same order on any number of ranks.
  Buffer<Index> slots;
  Buffer<float> values;
  /// On the host: where each row's entries start, and the sum of the sizes of its values.
  Array<Offset> offsets;
  Array<double> magnitudes;
};

/// Both sides of a job's data. Any number of models can be trained on them.
struct Shards {
  [[nodiscard]] const Shard& operator[](Axis axis) const { return axis == Axis::kUsers ? users : items; }

  Shard users;
  Shard items;
  /// Over all ranks: the number of entries, and the largest and the mean size of their values.
  Offset entries;
  float largest_value;
  double mean_magnitude;
  /// The least size of a value, before any weights by degree.
  float least_value = 0;
};

/// This rank's ratings, with positions for ids and encode(value) for values.
template <class Encode>
Array<Entry> positioned(const Ratings& ratings, const Layout& users, const Layout& items,
                        const Encode& encode) {
  const HostSparse<float>& own = ratings.own;
  Array<Entry> entries(own.values.size());
  parallel_for(ratings.own_users(), kRowBlock, [&](Index row) {
    const Index user = users.position_of(ratings.first_user + row);
    for (Offset i = own.offsets[row]; i < own.offsets[row + 1]; ++i) {
      items.foresee(own.indices[std::min(i + 2 * kFetchAhead, std::ssize(entries) - 1)]);
      entries[i] = {user, items.position_of(own.indices[i]), encode(own.values[i])};
    }
  });
  return entries;
}

float largest_value_of(std::span<const Entry> entries);

/// Every rank calls it, with any part of the positioned() entries.
Shards make_shards(Backend& backend, Communicator& ranks, const Layout& users, const Layout& items,
                   Array<Entry> entries, Home home);

template <class Encode>
Shards make_shards(Backend& backend, Communicator& ranks, const Ratings& ratings, const Encode& encode,
                   Home home = Home::kDevice) {
  const Layout users(ranks, ratings.user_counts);
  const Layout items(ratings.item_counts, ranks.rank(), ranks.size());
  return make_shards(backend, ranks, users, items, positioned(ratings, users, items, encode), home);
}

}  // namespace halfstep
