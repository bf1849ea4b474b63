#include "data/sharding.hpp"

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

}  // namespace halfstep
