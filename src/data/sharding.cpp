#include "data/sharding.hpp"

#include <limits>

#include "base/fail.hpp"
#include "data/renumber.hpp"

namespace halfstep {
namespace {

Ids united(Communicator& ranks, const Ids& ids) {
  Ids all;
  for (int root = 0; root < ranks.size(); ++root)
    all = Ids::united(all, Ids(broadcast_text(ranks, ids.lines(), root)));
  return all;
}

}  // namespace

void share_ids(Communicator& ranks, Interactions& data) {
  if (ranks.size() == 1) return;
  Ids users = united(ranks, data.users);
  renumber(data, std::move(users), united(ranks, data.items));
}

std::vector<Index> send_to_runs_of_users(Communicator& ranks, Interactions& data) {
  if (ranks.size() == 1) return {0, data.users.size()};
  Array<Offset> ends = count_over_ranks(ranks, std::ssize(data.entries), data.users.size(),
                                        [&](Offset i) { return data.entries[i].user; });
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Index> cuts{0};
  for (int rank = 1; rank <= ranks.size(); ++rank) {
    const Offset share = ends.empty() ? 0 : ends.back() * rank / ranks.size();
    cuts.push_back(static_cast<Index>(std::ranges::upper_bound(ends, share) - ends.begin()));
  }
  data.entries = send_to_owners(ranks, std::move(data.entries), [&](const Entry& entry) {
    return std::ranges::upper_bound(cuts, entry.user) - cuts.begin() - 1;
  });
  return cuts;
}

Layout::Layout(std::span<const Offset> counts, int rank, int ranks) : slot_of(counts.size()) {
  const Offset padded = round_up<Offset>(std::ssize(counts), ranks);
  if (padded > std::numeric_limits<Index>::max())
    refuse("{} ids are too many for {} ranks", counts.size(), ranks);
  slots = static_cast<Index>(padded);
  block = slots / ranks;
  first_slot = rank * block;

  const Offset longest = std::ranges::max(counts);
  Buckets by_length(std::ssize(counts), static_cast<Index>(longest + 1),
                    [&](Offset row) { return longest - counts[row]; });
  own_rows.assign(block, -1);
  by_length.fill([&](Offset row, Offset place) {
    const Offset round = place / ranks;
    const Offset owner = round % 2 == 0 ? place % ranks : ranks - 1 - place % ranks;
    slot_of[row] = static_cast<Index>(owner * block + round);
    if (owner == rank) own_rows[round] = static_cast<Index>(row);
  });
  if (own_rows.back() < 0) own_rows.pop_back();

  // Each further chunk costs the tail of a kernel, which only a large exchange repays.
  const int count = ranks == 1 || slots < (1 << 15) || block < 64 ? 1 : block < (1 << 18) ? 2 : 4;
  const auto cut = [&](int i) {
    return static_cast<Index>(Offset{block} * i * i * i / (count * count * count));
  };
  for (int i = count; i > 0; --i)
    chunks.push_back({cut(i - 1), cut(i) - cut(i - 1), std::min(cut(i), own_count()) - cut(i - 1)});
}

std::vector<Index> Layout::table_rows() const {
  std::vector<Index> rows = slot_of;
  parallel_for(chunks.size() > 1 ? rows.size() : 0, kEntryBlock, [&](std::size_t row) {
    const Index place = slot_of[row] % block;
    const Chunk& chunk = *std::ranges::find_if(chunks, [&](const Chunk& own) { return own.first <= place; });
    rows[row] = chunk.first * (slots / block) + slot_of[row] / block * chunk.size + place - chunk.first;
  });
  return rows;
}

}  // namespace halfstep
