#include "data/sharding.hpp"

#include "comm/runs.hpp"
#include "data/id_runs.hpp"

namespace halfstep {

void share_ids(Communicator& ranks, Interactions& data, Axis axis) {
  if (ranks.size() == 1) return;
  Ids& ids = axis == Axis::kUsers ? data.users : data.items;
  Ids all = join_runs(ranks, send_ids(ranks, ids, balanced_cuts(ranks, ids)).ids);
  const std::vector<Index> rows = ids.rows_in(all);
  Index Entry::* const id = axis == Axis::kUsers ? &Entry::user : &Entry::item;
  parallel_for(data.entries.size(), kEntryBlock,
               [&](std::size_t i) { data.entries[i].*id = rows[data.entries[i].*id]; });
  ids = std::move(all);
}

void send_users(Communicator& ranks, Interactions& data, std::span<const Index> cuts) {
  if (ranks.size() == 1) return;
  IdUnion users = send_ids(ranks, std::move(data.users), cuts);
  data.users = std::move(users.ids);

  // An entry travels with its user's place among those that were sent to the same rank.
  Buckets owners(std::ssize(data.entries), ranks.size(),
                 [&](Offset i) { return run_of(cuts, data.entries[i].user); });
  Array<Entry> grouped(data.entries.size());
  const bool timed = !any_rank(ranks, data.times.size() != data.entries.size());
  Array<double> times(timed ? data.times.size() : 0);
  owners.fill([&](Offset i, Offset place) {
    if (timed) times[place] = data.times[i];
    grouped[place] = data.entries[i];
    grouped[place].user -= cuts[run_of(cuts, data.entries[i].user)];
  });
  data.entries = Array<Entry>();
  data.times = Array<double>();
  data.entries = exchange(ranks, std::move(grouped), owners.offsets());
  if (timed) data.times = exchange(ranks, std::move(times), owners.offsets());
  const std::vector<Offset> arrivals = arrival_offsets(ranks, owners.offsets());
  for (int sender = 0; sender < ranks.size(); ++sender) {
    parallel_for(arrivals[sender + 1] - arrivals[sender], kEntryBlock, [&](Offset i) {
      Index& user = data.entries[arrivals[sender] + i].user;
      user = users.rows[sender][user];
    });
  }
}

void even_out_entries(Communicator& ranks, Interactions& data) {
  const std::vector<Offset> starts = cuts_of_runs<Offset>(ranks, std::ssize(data.entries));
  const Buckets users(std::ssize(data.entries), data.users.size(),
                      [&](Offset i) { return data.entries[i].user; });
  const auto ends = std::span(users.offsets()).subspan(1);
  std::vector<Index> cuts{0};
  for (int rank = 1; rank <= ranks.size(); ++rank) {
    const Offset share = starts.back() * rank / ranks.size() - starts[ranks.rank()];
    cuts.push_back(static_cast<Index>(std::ranges::upper_bound(ends, share) - ends.begin()));
  }
  send_users(ranks, data, cuts);
}

}  // namespace halfstep
