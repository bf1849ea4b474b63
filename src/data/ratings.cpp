#include "data/ratings.hpp"

#include <bit>
#include <limits>

#include "base/exact_sum.hpp"
#include "base/fail.hpp"
#include "base/random.hpp"
#include "comm/runs.hpp"
#include "data/id_runs.hpp"
#include "data/renumber.hpp"
#include "data/sharding.hpp"
#include "data/sorting.hpp"
#include "device/backend.hpp"

namespace halfstep {
namespace {

float merged_value(std::span<float> repeats, Duplicates rule) {
  // Sorted, so that the sum does not depend on the order of the input.
  std::ranges::sort(repeats);
  if (rule == Duplicates::kMax) return repeats.back();
  const double sum = std::accumulate(repeats.begin(), repeats.end(), 0.0);
  return static_cast<float>(rule == Duplicates::kMean ? sum / static_cast<double>(repeats.size()) : sum);
}

void sort_users(Backend& backend, Array<Entry> entries, Ratings& ratings) {
  HostSparse<float>& own = ratings.own;
  own.offsets.resize(own.rows + 1);
  own.indices.resize(entries.size());
  own.values.resize(entries.size());
  const CsrShape shape{Axis::kUsers, ratings.first_user, ratings.own_users(),
                       static_cast<Index>(own.columns)};
  sort_into_rows(backend, entries, shape, [&](const SortedRun& run) {
    const Csr& sorted = run.matrix;
    // The entries need not stay beside a copy of them all.
    if (sorted.values.size() == entries.size()) entries = Array<Entry>();
    run.copy_offsets(backend, own.offsets);
    if (sorted.values.size() == 0) return;
    backend.download(&own.indices[run.first_entry], sorted.columns.data(), sorted.columns.bytes());
    backend.download(&own.values[run.first_entry], sorted.values.data(), sorted.values.bytes());
  });
}

struct Dropped {
  Offset duplicates = 0;
  Offset zeros = 0;

  Dropped& operator+=(const Dropped& other) {
    duplicates += other.duplicates;
    zeros += other.zeros;
    return *this;
  }
};

/// Merges one row toward its start, and returns what that took away.
Dropped merge_row(Ratings& ratings, Index row, const MergeRules& rules) {
  Dropped dropped;
  Offset kept = ratings.own.offsets[row];
  const Offset end = ratings.own.offsets[row + 1];
  for (Offset first = kept, last = first; first < end; first = last) {
    const Index item = ratings.own.indices[first];
    while (last < end && ratings.own.indices[last] == item) ++last;
    float value = ratings.own.values[first];
    if (last - first > 1) {
      if (rules.duplicates == Duplicates::kError) {
        refuse("user '{}' has item '{}' {} times; --duplicates sum, mean or max merges them",
               ratings.users[row], ratings.items[item], last - first);
      }
      value = merged_value(std::span(ratings.own.values).subspan(first, last - first), rules.duplicates);
      dropped.duplicates += last - first - 1;
    }
    if (rules.drop_zeros && value == 0) {
      ++dropped.zeros;
    } else {
      ratings.own.indices[kept] = item;
      ratings.own.values[kept++] = value + 0.0F;  // -0 is 0
    }
  }
  return dropped;
}

Dropped merge_rows(Ratings& ratings, const MergeRules& rules) {
  Array<Offset> lengths(ratings.own_users());
  const auto dropped = parallel_sum<Dropped>(ratings.own_users(), kRowBlock, [&](Index row) {
    const Dropped own = merge_row(ratings, row, rules);
    lengths[row] = ratings.own.offsets[row + 1] - ratings.own.offsets[row] - own.duplicates - own.zeros;
    return own;
  });
  if (dropped.duplicates + dropped.zeros == 0) return dropped;

  Array<Offset> offsets(lengths.size() + 1);
  offsets[0] = 0;
  std::partial_sum(lengths.begin(), lengths.end(), offsets.begin() + 1);
  const auto close_gaps = [&]<class T>(Array<T>& cells) {
    Array<T> kept(offsets.back());
    parallel_for(ratings.own_users(), 16 * kRowBlock, [&](Index row) {
      std::copy_n(cells.data() + ratings.own.offsets[row], lengths[row], kept.data() + offsets[row]);
    });
    cells = std::move(kept);
  };
  close_gaps(ratings.own.indices);
  close_gaps(ratings.own.values);
  ratings.own.offsets = std::move(offsets);
  return dropped;
}

/// Removes the ids whose count is 0, and returns the new rows of the others.
Array<Index> keep_used(Ids& ids, Array<Offset>& counts) {
  Array<Index> rows = keep_ids(ids, [&](Index row) { return counts[row] > 0; });
  std::erase(counts, 0);
  return rows;
}

void drop_unused_ids(Ratings& ratings) {
  keep_used(ratings.users, ratings.user_counts);
  ratings.own.offsets.erase(std::unique(ratings.own.offsets.begin(), ratings.own.offsets.end()),
                            ratings.own.offsets.end());
  const Array<Index> new_row = keep_used(ratings.items, ratings.item_counts);
  ratings.own.rows = std::ssize(ratings.own.offsets) - 1;
  ratings.own.columns = ratings.items.size();
  parallel_for(ratings.own.indices.size(), kEntryBlock,
               [&](std::size_t i) { ratings.own.indices[i] = new_row[ratings.own.indices[i]]; });
}

/// What one pass over the merged entries finds.
struct Totals {
  ExactSum<double> value;
  std::uint64_t fingerprint = 0;
  ValueRange range;

  Totals& operator+=(const Totals& other) {
    value += other.value;
    fingerprint += other.fingerprint;
    range += other.range;
    return *this;
  }
};

/// A user's entries are on one rank and in one order, so only the users' sums need to be added exactly.
Totals totals_of(Communicator& ranks, const Ratings& ratings) {
  constexpr Offset kRows = 16 * kRowBlock;
  const HostSparse<float>& own = ratings.own;
  Array<std::uint64_t> item_keys(ratings.items.size());
  parallel_for(ratings.items.size(), kRowBlock,
               [&](Index item) { item_keys[item] = hash_text(0, ratings.items[item]); });
  const Offset last = std::ssize(own.indices) - 1;
  return sum_values(ranks, parallel_sum<Totals>(ceil_div(own.rows, kRows), 1, [&](Offset block) {
                      Totals totals;
                      for (Offset row = block * kRows; row < std::min((block + 1) * kRows, own.rows); ++row) {
                        const std::uint64_t user_key = hash_text(1, ratings.users[static_cast<Index>(row)]);
                        double sum = 0;
                        for (Offset i = own.offsets[row]; i < own.offsets[row + 1]; ++i) {
                          __builtin_prefetch(&item_keys[own.indices[std::min(i + 2 * kFetchAhead, last)]]);
                          const float value = own.values[i];
                          sum += value;
                          totals.range += {value, value};
                          totals.fingerprint += scramble((user_key ^ item_keys[own.indices[i]]) +
                                                         std::bit_cast<std::uint32_t>(value));
                        }
                        totals.value += sum;
                      }
                      return totals;
                    }));
}

}  // namespace

void check_entries(const Interactions& data) {
  parallel_for(data.entries.size(), kEntryBlock, [&](std::size_t i) {
    const Entry& entry = data.entries[i];
    if (entry.user < 0 || entry.user >= data.users.size() || entry.item < 0 ||
        entry.item >= data.items.size()) {
      refuse("entry {} is of user {} and item {}, outside the {} x {} ids", i, entry.user, entry.item,
             data.users.size(), data.items.size());
    }
    if (!(std::abs(entry.value) <= kLargestValue))
      refuse("the value of entry {} {}", i, value_fault(entry.value));
  });
}

void deal_users(Communicator& ranks, Interactions& data, Times times) {
  if (times == Times::kDrop) data.times = Array<double>();
  collectively(ranks, [&] { check_entries(data); });
  share_ids(ranks, data, Axis::kItems);
  send_users(ranks, data, balanced_cuts(ranks, data.users, data.entries));
  constexpr Index kMost = std::numeric_limits<Index>::max();
  if (sum_values<Offset>(ranks, data.users.size()) > kMost)
    throw Agreed<InputError>(fmt::format("there are more than {} ids", kMost));
}

void deal_users_like(Communicator& ranks, Interactions& data, const Ids& run) {
  data.times = Array<double>();
  collectively(ranks, [&] { check_entries(data); });
  share_ids(ranks, data, Axis::kItems);
  send_users(ranks, data, cuts_like(ranks, data.users, run));
}

Ratings merge_ratings(Backend& backend, Communicator& ranks, Interactions data, const MergeRules& rules) {
  const bool keeps_ids = any_rank(ranks, data.keeps_ids);

  Ratings ratings;
  ratings.users = std::move(data.users);
  ratings.items = std::move(data.items);
  ratings.own.rows = ratings.users.size();
  ratings.own.columns = ratings.items.size();
  Dropped dropped;
  collectively(ranks, [&] {
    sort_users(backend, std::move(data.entries), ratings);
    data = {};
    dropped = merge_rows(ratings, rules);
  });
  dropped = sum_values(ranks, dropped);

  ratings.user_counts.resize(ratings.users.size());
  parallel_for(ratings.own.rows, kEntryBlock, [&](Offset row) {
    ratings.user_counts[row] = ratings.own.offsets[row + 1] - ratings.own.offsets[row];
  });
  ratings.item_counts = count_over_ranks(ranks, std::ssize(ratings.own.indices), ratings.items.size(),
                                         [&](Offset i) { return ratings.own.indices[i]; });
  if (dropped.zeros > 0 && !keeps_ids) drop_unused_ids(ratings);
  // Until now each rank has counted its users from 0, since those of the ranks before it might yet be
  // dropped.
  ratings.first_user = cuts_of_runs(ranks, ratings.own_users())[ranks.rank()];

  const Offset entries = sum_values<Offset>(ranks, std::ssize(ratings.own.values));
  collectively(ranks, [&] {
    if (entries == 0)
      refuse("there is nothing to train on: {}", dropped.zeros > 0 ? "every value is 0" : "no entries");
  });
  const Totals totals = totals_of(ranks, ratings);
  ratings.summary = {.entries = entries,
                     .duplicates = dropped.duplicates,
                     .zeros = dropped.zeros,
                     .mean_value = totals.value.value() / static_cast<double>(entries),
                     .fingerprint = totals.fingerprint,
                     .range = totals.range};
  return ratings;
}

}  // namespace halfstep
