#include "data/shard.hpp"

#include <optional>

#include "base/exact_sum.hpp"
#include "data/sharding.hpp"
#include "data/sorting.hpp"

namespace halfstep {
namespace {

struct Sizes {
  float least = INFINITY;
  float largest = 0;

  Sizes& operator+=(const Sizes& other) {
    return *this = {std::min(least, other.least), std::max(largest, other.largest)};
  }
};

Sizes sizes_of(std::span<const Entry> entries) {
  return parallel_sum<Sizes>(entries.size(), kEntryBlock, [&](std::size_t i) {
    return Sizes{std::abs(entries[i].value), std::abs(entries[i].value)};
  });
}

}  // namespace

Shard::Shard(Backend& backend, Axis axis, Layout own, const Layout& other, std::span<const Entry> entries,
             Home home)
    : layout(std::move(own)),
      columns(other.rows()),
      offsets(layout.own_count() + Offset{1}),
      magnitudes(layout.own_count()) {
  const bool in_place =
      home == Home::kDevice && sorts_at_once(backend, std::ssize(entries), layout.own_count());
  if (!in_place) {
    slots = Buffer<Index>(backend, entries.size(), home);
    values = Buffer<float>(backend, entries.size(), home);
  }
  const CsrShape shape{
      .axis = axis, .rows = layout.own_count(), .columns = columns, .ids_a_row = layout.ranks()};
  const auto take = [&](SortedRun run) {
    Csr& sorted = run.matrix;
    run.copy_offsets(backend, offsets);
    std::ranges::copy(backend.row_magnitudes(sorted.view()), magnitudes.begin() + run.first_row);
    backend.to_slots(sorted.columns, other.dealing());
    if (in_place) {
      slots = std::move(sorted.columns);
      values = std::move(sorted.values);
    } else {
      backend.copy(slots.data() + run.first_entry, sorted.columns.data(), sorted.columns.bytes());
      backend.copy(values.data() + run.first_entry, sorted.values.data(), sorted.values.bytes());
    }
  };
  in_place ? take({0, 0, backend.compress(entries, shape)}) : sort_into_rows(backend, entries, shape, take);
}

void Shard::move_to(Home home) {
  slots.move_to(home);
  values.move_to(home);
}

float largest_value_of(std::span<const Entry> entries) { return sizes_of(entries).largest; }

Shards make_shards(Backend& backend, Communicator& ranks, const Layout& users, const Layout& items,
                   Array<Entry> entries, Home home) {
  const Offset count = sum_values<Offset>(ranks, std::ssize(entries));
  const Sizes sizes = sum_values(ranks, sizes_of(entries));

  // The entries go to the owners of their users, and from there on to the owners of their items.
  const auto shard_of = [&](Axis axis, Index Entry::* id, const Layout& own, const Layout& other) {
    entries = send_to_owners(ranks, std::move(entries),
                             [&](const Entry& entry) { return own.owner_of(entry.*id); });
    std::optional<Shard> shard;
    collectively(ranks, [&] { shard.emplace(backend, axis, own, other, entries, home); });
    return std::move(*shard);
  };
  Shard by_user = shard_of(Axis::kUsers, &Entry::user, users, items);
  Shard by_item = shard_of(Axis::kItems, &Entry::item, items, users);

  const auto own_magnitude = parallel_sum<ExactSum<double>>(
      by_user.magnitudes.size(), kEntryBlock, [&](std::size_t row) { return by_user.magnitudes[row]; });
  const double mean_magnitude = sum_values(ranks, own_magnitude).value() / static_cast<double>(count);
  return {std::move(by_user), std::move(by_item), count, sizes.largest, mean_magnitude, sizes.least};
}

}  // namespace halfstep
