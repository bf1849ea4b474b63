#include "model/model_share.hpp"

#include "comm/runs.hpp"
#include "data/id_runs.hpp"

namespace halfstep {
namespace {

/// Sends those of users [cuts[r], cuts[r + 1]) to rank r.
void move_seen_items(Communicator& ranks, Model& share, std::span<const Index> cuts) {
  Array<Offset>& offsets = share.seen_offsets;
  std::vector<Offset> item_cuts;
  for (const Index cut : cuts) item_cuts.push_back(offsets[cut]);
  share.seen_items = exchange(ranks, std::move(share.seen_items), item_cuts);
  Array<Offset> counts(offsets.size() - 1);
  std::adjacent_difference(offsets.begin() + 1, offsets.end(), counts.begin());
  counts = exchange_rows(ranks, std::move(counts), cuts, 1);
  offsets.assign(counts.size() + 1, 0);
  std::partial_sum(counts.begin(), counts.end(), offsets.begin() + 1);
}

}  // namespace

void move_users_like(Communicator& ranks, Model& share, const Ids& run, SeenItems seen) {
  Side& users = share.users;
  const std::vector<Index> cuts = cuts_like(ranks, users.ids, run);
  if (seen == SeenItems::kLoad) {
    move_seen_items(ranks, share, cuts);
  } else {
    share.seen_offsets = Array<Offset>();
    share.seen_items = Array<Index>();
  }
  // The senders' ids are in order, so their union is in the order in which their factors arrive.
  users.ids = send_ids(ranks, std::move(users.ids), cuts).ids;
  users.factors = exchange_rows(ranks, std::move(users.factors), cuts, share.options.factors);
  if (share.options.bias) users.bias = exchange_rows(ranks, std::move(users.bias), cuts, 1);
}

void drop_users(Model& share) {
  share.users = {};
  share.seen_offsets = Array<Offset>{0};
  share.seen_items = Array<Index>();
}

}  // namespace halfstep
