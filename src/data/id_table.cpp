#include "data/id_table.hpp"

#include <cstring>

#include "halfstep/interactions.hpp"

namespace halfstep {
namespace {

using TextLength = std::uint16_t;
static_assert(kLongestId <= std::numeric_limits<TextLength>::max());

constexpr std::size_t kFewestCells = 16;

}  // namespace

template <class Id>
Id IdTable<Id>::Cell::id() const {
  if constexpr (std::is_integral_v<Id>) {
    return key;
  } else {
    TextLength length = 0;
    std::memcpy(&length, key, sizeof(length));
    return {key + sizeof(length), length};
  }
}

template <class Id>
std::size_t IdTable<Id>::Partition::probe(std::size_t at, std::uint32_t hash) const {
  const std::size_t mask = cells.size() - 1;
  at &= mask;
  while (cells[at].code != 0 && cells[at].hash != hash) at = (at + 1) & mask;
  return at;
}

template <class Id>
void IdTable<Id>::Partition::grow(Slabs& slabs) {
  const std::size_t count = std::max(2 * cells.size(), kFewestCells);
  std::shared_ptr<Cell[]> larger = slabs.take<Cell>(count);
  std::fill_n(larger.get(), count, Cell{});
  const std::size_t mask = count - 1;
  for (const Cell& cell : cells) {
    if (cell.code == 0) continue;
    std::size_t at = cell.hash & mask;
    while (larger[at].code != 0) at = (at + 1) & mask;
    larger[at] = cell;
  }
  cells = {larger.get(), count};
  cell_memory = std::move(larger);
}

template <class Id>
IdTable<Id>::Key IdTable<Id>::keep([[maybe_unused]] Partition& partition, Id id) {
  if constexpr (std::is_integral_v<Id>) {
    return id;
  } else {
    const auto length = static_cast<TextLength>(id.size());
    const std::size_t bytes = sizeof(length) + length;
    if (partition.room.size() < bytes) {
      // Room for about as many texts again, but not so much that the unused ends add up.
      constexpr std::size_t kMostRoom = 1 << 16;
      const std::size_t room = std::min((partition.size + 1) * bytes, kMostRoom);
      partition.room = {partition.texts.emplace_back(text_slabs_.take<char>(room)).get(), room};
    }
    char* const key = partition.room.data();
    std::memcpy(key, &length, sizeof(length));
    std::ranges::copy(id, key + sizeof(length));
    partition.room = partition.room.subspan(bytes);
    return key;
  }
}

template <class Id>
IdCode IdTable<Id>::code_of(Partition& partition, const IdQuery<Id>& query) {
  std::size_t at = partition.probe(query.hash, query.hash);
  for (; partition.cells[at].code != 0; at = partition.probe(at + 1, query.hash)) {
    if (partition.cells[at].id() == query.id) return partition.cells[at].code;
  }
  if (partition.next_code % CodeIssuer::kLot == 0) partition.next_code = issuer_.take_lot();
  const IdCode code = partition.next_code++;
  partition.cells[at] = {keep(partition, query.id), query.hash, code};
  if (3 * ++partition.size > 2 * partition.cells.size()) partition.grow(cell_slabs_);
  return code;
}

/// A pipeline: a query's cell is fetched, kFetchAhead steps later the text that the cell points to, and after
/// as many again the query is answered.
template <class Id>
void IdTable<Id>::answer(Partition& partition, std::span<const IdQuery<Id>> queries,
                         std::span<IdCode> codes) {
  if (partition.cells.empty()) partition.grow(cell_slabs_);
  const auto query_at = [&](Offset i) { return i >= 0 && i < std::ssize(queries) ? &queries[i] : nullptr; };
  for (Offset i = -2 * kFetchAhead; i < std::ssize(queries); ++i) {
    if (const IdQuery<Id>* query = query_at(i + 2 * kFetchAhead))
      __builtin_prefetch(&partition.cells[query->hash & (partition.cells.size() - 1)]);
    if constexpr (!std::is_integral_v<Id>) {
      if (const IdQuery<Id>* query = query_at(i + kFetchAhead)) {
        const Cell& cell = partition.cells[partition.probe(query->hash, query->hash)];
        if (cell.code != 0) {
          // A text may straddle two cache lines. One of another length only wastes a fetch.
          __builtin_prefetch(cell.key);
          __builtin_prefetch(cell.key + query->id.size());
        }
        __builtin_prefetch(query->id.data());
      }
    }
    if (const IdQuery<Id>* query = query_at(i)) codes[query->place] = code_of(partition, *query);
  }
}

template <class Id>
void IdTable<Id>::look_up(std::span<const IdQuery<Id>> queries, std::span<IdCode> codes) {
  if (queries.empty()) return;
  const auto partition_of = [](const IdQuery<Id>& query) { return query.hash >> (32 - kPartitionBits); };
  std::array<std::size_t, kPartitions + 1> starts{};
  for (const IdQuery<Id>& query : queries) ++starts[partition_of(query) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Array<IdQuery<Id>> grouped(queries.size());
  std::array ends = starts;
  for (const IdQuery<Id>& query : queries) grouped[ends[partition_of(query)]++] = query;

  // Threads start at different partitions and pass over busy ones, so that none queues behind another.
  std::vector<std::uint32_t> waiting;
  for (std::uint32_t turn = 0; turn < kPartitions; ++turn) {
    const std::uint32_t partition = (partition_of(queries.back()) + turn) % kPartitions;
    if (starts[partition] < ends[partition]) waiting.push_back(partition);
  }
  const auto answer_group = [&](std::uint32_t partition) {
    answer(partitions_[partition], {grouped.data() + starts[partition], grouped.data() + ends[partition]},
           codes);
  };
  while (!waiting.empty()) {
    const std::size_t answered = std::erase_if(waiting, [&](std::uint32_t partition) {
      const std::unique_lock lock(partitions_[partition].lock, std::try_to_lock);
      if (lock) answer_group(partition);
      return lock.owns_lock();
    });
    if (answered > 0) continue;
    const std::scoped_lock lock(partitions_[waiting.back()].lock);
    answer_group(waiting.back());
    waiting.pop_back();
  }
}

template class IdTable<std::uint64_t>;
template class IdTable<std::string_view>;

}  // namespace halfstep
