#include "query/ranking.hpp"

#include <bit>

#include "base/profiled.hpp"
#include "device/backend.hpp"

namespace halfstep {
namespace {

void rank_on_host(const Served& served, const Ranking& ranking, Lists& lists) {
  const StoredSide& side = served.model.side(ranking.among);
  cpu::Scan shared{.table = side.factors.unchecked(), .offsets = ranking.offsets};
  if (ranking.by_direction) shared.scales = served.inverse_norms(ranking.among);
  if (!ranking.candidates) {
    shared.table = side.factors.all();
    shared.sketch = served.sketch(ranking.among, std::ssize(ranking.queries));
  }
  parallel_for(lists.size(), ranking.candidates ? 16 : 1, [&](Offset list) {
    const Offset row = ranking.queries[list];
    cpu::Scan own = shared;
    own.query = ranking.table.subspan(row * side.width, side.width);
    own.excluded = ranking.excluded[row];
    if (ranking.candidates) {
      own.candidates = (*ranking.candidates)[row];
      for (const Index candidate : *own.candidates) std::ignore = side.row(candidate);
    }
    cpu::scan(own, std::span(lists.slots).subspan(list * lists.width, lists.width));
  });
}

/// The spans part(0), ..., part(count - 1), each padded with zeros up to end_of(i). Lists for everyone are of
/// rows that lie like that already. Others are copied together in `room`.
template <class T, class Part, class End>
std::span<const T> joined(Index count, const Part& part, const End& end_of, Array<T>& room) {
  const T* start = part(0).data();
  bool in_place = true;
  for (Index i = 0; i < count && in_place; ++i) {
    const Offset begin = i == 0 ? 0 : end_of(i - 1);
    in_place = part(i).data() - start == begin && begin + std::ssize(part(i)) == end_of(i);
  }
  if (in_place) return {start, static_cast<std::size_t>(end_of(count - 1))};
  room.resize(end_of(count - 1));
  parallel_for(count, kRowBlock, [&](Index i) {
    std::fill(std::ranges::copy(part(i), room.data() + (i == 0 ? 0 : end_of(i - 1))).out,
              room.data() + end_of(i), T{});
  });
  return room;
}

/// Rows row_of(0), row_of(1), ... of a table, in the shape of `rows`.
template <class RowOf>
std::span<const float> padded(std::span<const float> table, const RowOf& row_of, const Rows& rows,
                              Array<float>& room) {
  return joined(
      rows.count, [&](Index i) { return table.subspan(Offset{row_of(i)} * rows.factors, rows.factors); },
      [&](Index i) { return Offset{i + 1} * rows.stride; }, room);
}

/// The device's copy of the side, which stays there.
Rows side_on(Backend& backend, DeviceTables& tables, const Served& served, const Ranking& ranking) {
  const StoredSide& side = served.model.side(ranking.among);
  Rows rows{nullptr, side.rows(), side.width, round_up(side.width, kStrideMultiple)};
  Buffer<float>& kept = tables[{ranking.among, ranking.by_direction}];
  if (kept.size() == 0) {
    std::span<const float> table = side.factors.all();
    Array<float> directions(ranking.by_direction ? table.size() : 0);
    if (ranking.by_direction) {
      const std::span<const float> scales = served.inverse_norms(ranking.among);
      parallel_for(Offset{rows.count}, kRowBlock, [&](Offset row) {
        for (Offset i = row * side.width; i < (row + 1) * side.width; ++i)
          directions[i] = table[i] * scales[row];
      });
      table = directions;
    }
    Array<float> room;
    kept = Buffer<float>(backend, padded(table, std::identity(), rows, room));
  }
  rows.data = kept.data();
  return rows;
}

/// A batch of queries on the device, with the items that they exclude.
class QueryBatch {
 public:
  QueryBatch(Backend& backend, const Ranking& ranking, const Rows& items, Offset most_queries)
      : backend_(backend),
        ranking_(ranking),
        numbers_(backend, most_queries * items.stride),
        excluded_offsets_(backend, most_queries + 1),
        rows_{numbers_.data(), 0, items.factors, items.stride} {}

  void upload(std::span<const Index> queries, CopyQueue& copies) {
    const auto send = [&]<class T>(const Buffer<T>& to, std::span<const T> from) {
      copies.upload(to.data(), from.data(), from.size_bytes());
    };
    rows_.count = static_cast<Index>(queries.size());
    send(numbers_, padded(ranking_.table, [&](Index i) { return queries[i]; }, rows_, host_rows_));
    std::vector<Offset> ends{0};
    for (const Index query : queries) ends.push_back(ends.back() + std::ssize(ranking_.excluded[query]));
    send(excluded_offsets_, std::span<const Offset>(ends));
    if (std::cmp_less(excluded_items_.size(), ends.back()))
      excluded_items_.reserve(backend_, ends.back() * 5 / 4);
    send(excluded_items_, joined(
                              rows_.count, [&](Index i) { return ranking_.excluded[queries[i]]; },
                              [&](Index i) { return ends[i + 1]; }, host_items_));
  }

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] CsrView excluded() const {
    return {excluded_offsets_.data(), excluded_items_.data(), nullptr, rows_.count};
  }

 private:
  Backend& backend_;
  const Ranking& ranking_;
  Buffer<float> numbers_;
  Buffer<Offset> excluded_offsets_;
  Buffer<Index> excluded_items_;
  Rows rows_;
  Array<float> host_rows_;
  Array<Index> host_items_;
};

void rank_on_backend(Backend& backend, const Rows& items, const Ranking& ranking, Lists& lists) {
  const Offset queries = lists.size();
  // A power of two is whole tiles of the GPU's.
  const auto most = static_cast<Offset>(std::bit_floor((1U << 22U) / std::max(items.stride, lists.width)));
  const Offset batch = std::clamp<Offset>(most, 1, std::max<Offset>(queries, 1));
  Buffer<float> offsets(backend, items.count);
  ranking.offsets.empty() ? offsets.zero() : offsets.upload(ranking.offsets);
  // Taking lists back makes the host wait, so it is done only every few batches.
  const Offset held_queries = std::max<Offset>((Offset{1} << 23) / (batch * lists.width), 1) * batch;
  const Buffer<ScoredItem> slots(backend, std::min(queries, held_queries) * lists.width);

  // Each batch is prepared and sent while the device ranks the one before.
  std::array<QueryBatch, 2> batches{
      {{backend, ranking, items, batch}, {backend, ranking, items, std::min(batch, queries - batch)}}};
  const std::unique_ptr<CopyQueue> copies = backend.make_copy_queue();
  for (Offset first = 0; first < queries; first += batch) {
    const Offset count = std::min(batch, queries - first);
    QueryBatch& own = batches.at(first / batch % batches.size());
    own.upload(ranking.queries.subspan(first, count), *copies);
    copies->lead_device();
    copies->follow_device();
    backend.top_items({own.rows(), items, offsets.data(), own.excluded(), lists.width,
                       slots.data() + first % held_queries * lists.width});
    // The host takes its page faults while the device is busy.
    parallel_zero(&lists.slots[first * lists.width], count * lists.width * sizeof(ScoredItem));
    if (const Offset held = first % held_queries + count; held == held_queries || first + count == queries)
      backend.download(&lists.slots[(first + count - held) * lists.width], slots.data(),
                       held * lists.width * sizeof(ScoredItem));
  }
}

}  // namespace

Lists rank(Served& served, const Ranking& ranking) {
  const Profiled profiled("rank");
  Lists lists{ranking.width, Array<ScoredItem>(ranking.queries.size() * ranking.width)};
  if (lists.size() == 0) return lists;
  if (ranking.candidates || served.devices.host_takes(ranking.subjects)) {
    rank_on_host(served, ranking, lists);
  } else {
    served.devices.on_backend([&](Context& context, DeviceTables& tables) {
      Backend& backend = context.backend();
      rank_on_backend(backend, side_on(backend, tables, served, ranking), ranking, lists);
    });
  }
  return lists;
}

}  // namespace halfstep
