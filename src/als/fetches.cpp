#include "als/fetches.hpp"

#include "als/compact_tables.hpp"
#include "comm/collectives.hpp"

namespace halfstep {
namespace {

/// Tells each owner what this rank wants of it, and learns the same of the others.
Fetch agree_on_fetch(Backend& backend, Communicator& ranks, WantedRows wanted, Home home) {
  std::vector<Offset> asked_at = wanted.starts;
  const Offset own_begin = asked_at[ranks.rank()];
  const Offset own_count = asked_at[ranks.rank() + 1] - own_begin;
  Fetch fetch{.received_at = std::move(wanted.starts)};
  collectively(ranks, [&] {
    fetch.own = Buffer<Index>(backend, std::span(wanted.rows).subspan(own_begin, own_count), home);
  });
  wanted.rows.erase(wanted.rows.begin() + own_begin, wanted.rows.begin() + own_begin + own_count);
  for (int rank = ranks.rank(); rank < ranks.size(); ++rank) asked_at[rank + 1] -= own_count;

  const Array<Index> sent = exchange(ranks, std::move(wanted.rows), asked_at, &fetch.sent_at);
  collectively(ranks, [&] { fetch.sent = Buffer<Index>(backend, sent, home); });
  return fetch;
}

}  // namespace

Fetches Fetches::plan(Backend& backend, Communicator& ranks, const Shard& shard, const Dealing& fixed,
                      int stride, const Plan& plan) {
  Fetches fetches;
  collectively(ranks, [&] { fetches.columns = Buffer<Index>(backend, shard.slots.size(), plan.rows); });
  const CompactTables tables(backend, shard, fixed, stride, plan);
  fetches.common = agree_on_fetch(backend, ranks, tables.common(), plan.rows);
  Index first = 0;
  do {
    CompactBatch batch = tables.batch_from(first);
    backend.upload(fetches.columns.data() + shard.offsets[first], batch.columns.data(),
                   batch.columns.size() * sizeof(Index));
    fetches.batches.push_back({first, batch.end - first, {{first, batch.end - first}}});
    first = batch.end;
    fetches.of_batch.push_back(agree_on_fetch(backend, ranks, std::move(batch.wanted), plan.rows));
  } while (any_rank(ranks, first < shard.layout.own_count()));
  return fetches;
}

Offset Fetches::received_rows() const {
  const auto received = [](const Fetch& fetch) {
    return fetch.rows() - static_cast<Offset>(fetch.own.size());
  };
  Offset rows = received(common);
  for (const Fetch& fetch : of_batch) rows += received(fetch);
  return rows;
}

}  // namespace halfstep
