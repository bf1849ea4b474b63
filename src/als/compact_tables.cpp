#include "als/compact_tables.hpp"

#include <ranges>

namespace halfstep {

CompactTables::CompactTables(Backend& backend, const Shard& shard, const Dealing& fixed, int stride,
                             const Plan& plan)
    : backend_(backend), shard_(shard), fixed_(fixed), stride_(stride), plan_(plan), common_(addresses()) {
  const Offset entries = shard.offsets.back();
  const Offset most = std::clamp<Offset>(entries / 16, kEntryBlock, Offset{1} << 24);
  Array<Index> piece;
  for (Offset first = 0; first < entries; first += most) {
    piece.resize(std::min(most, entries - first));
    read_addresses(first, piece);
    common_.add(piece);
  }
  common_.count();
  all_common_ = common_.size() <= plan.fetched_rows;
  if (all_common_) return;
  // The longest row that could fit at all should fit beside the common rows, since the kernels read the table
  // of a larger batch from the host.
  const auto rows = std::views::iota(Index{0}, shard.layout.own_count());
  const auto length_of = [&](Index row) { return shard.offsets[row + 1] - shard.offsets[row]; };
  const auto fitting =
      std::ranges::partition_point(rows, [&](Index row) { return length_of(row) > plan.fetched_rows; });
  keep_longest(std::min(plan.most_common_rows(),
                        plan.fetched_rows - (fitting == rows.end() ? 0 : length_of(*fitting))));
}

void CompactTables::read_addresses(Offset first, std::span<Index> addresses) const {
  if (addresses.empty()) return;
  backend_.download(addresses.data(), shard_.slots.data() + first, addresses.size_bytes());
  parallel_for(addresses.size(), kEntryBlock,
               [&](std::size_t i) { addresses[i] = fixed_.address_of(addresses[i]); });
}

// Every shard has its longest rows first.
void CompactTables::keep_longest(Offset most) {
  const Index shard_rows = fixed_.shard_rows();
  const auto fit = [&](Index row) {
    Offset count = 0;
    for (Offset first = 0; first < addresses(); first += shard_rows)
      count += common_.members_below(first + row + 1) - common_.members_below(first);
    return count <= most;
  };
  const auto rows = std::views::iota(Index{0}, shard_rows);
  const auto kept = std::ranges::partition_point(rows, fit) - rows.begin();
  const Array<Index> touched = common_.members();
  common_ = BitSet(addresses());
  common_.add(touched, [&](Index address) { return address % shard_rows < kept; });
  common_.count();
}

WantedRows CompactTables::wanted(const BitSet& addresses) const {
  WantedRows wanted{addresses.members(), {}};
  parallel_for(wanted.rows.size(), kEntryBlock,
               [&](std::size_t i) { wanted.rows[i] %= fixed_.shard_rows(); });
  for (Offset rank = 0; rank <= fixed_.ranks; ++rank)
    wanted.starts.push_back(addresses.members_below(rank * fixed_.shard_rows()));
  return wanted;
}

CompactBatch CompactTables::batch_from(Index first) const {
  const Index last = end_of_batch(shard_, first, shard_.layout.own_count(), stride_, plan_);
  const Array<Offset>& offsets = shard_.offsets;
  const Offset room = plan_.fetched_rows - common_.size();
  Index end = first;
  Array<Index> columns;
  columns.reserve(offsets[last] - offsets[first]);
  BitSet others(addresses());
  // Each step takes the rows that would fit even if every entry touched a new row. Steps shrink, and so pay
  // less.
  while (end < last && (end == first || others.size() < room - room / 32)) {
    const Offset reach = all_common_ ? offsets[last] : offsets[end] + room - others.size();
    const auto fitting = std::upper_bound(&offsets[end], &offsets[last] + 1, reach) - offsets.data() - 1;
    const auto next = std::max(static_cast<Index>(fitting), first + 1);
    if (next <= end) break;
    columns.resize(offsets[next] - offsets[first]);
    const std::span more = std::span(columns).subspan(offsets[end] - offsets[first]);
    read_addresses(offsets[end], more);
    others.add(more, [&](Index address) { return !common_.contains(address); });
    end = next;
  }

  others.count();
  const auto first_other = static_cast<Index>(common_.size());
  parallel_for(columns.size(), kEntryBlock, [&](std::size_t i) {
    const Index address = columns[i];
    columns[i] = common_.contains(address) ? common_.members_below(address)
                                           : first_other + others.members_below(address);
  });
  return {end, std::move(columns), wanted(others)};
}

}  // namespace halfstep
