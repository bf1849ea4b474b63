#include "als/moving_rows.hpp"

namespace halfstep {
namespace {

/// All ranks' pieces of a turn may be bound for one rank, so they share a budget.
Offset rows_in_piece(int ranks, Offset row_bytes) {
  constexpr Offset kBytesOfTurn = Offset{32} << 20;
  constexpr Offset kFewestBytes = Offset{1} << 20;
  // Each row also takes a few numbers for its place, which narrow rows would otherwise multiply.
  constexpr Offset kBytesOfPlace = 64;
  const Offset bytes = std::max(kBytesOfTurn / ranks, kFewestBytes);
  return ceil_div(bytes, row_bytes + kBytesOfPlace);
}

/// Calls visit(rows, on_device, on_host) for each piece of the shard, with its rows' numbers and a copy of
/// it. All ranks make the same number of calls, so a piece may be empty.
template <class Visit>
void each_piece(Backend& backend, int rank, const Layout& layout, const Rows& shard, const Visit& visit) {
  const Offset most = rows_in_piece(layout.ranks(), shard.stride * Offset{sizeof(float)});
  const auto pieces = ceil_div<Offset>(layout.slots() / layout.ranks(), most);
  Array<float> piece;
  for (Offset turn = 0; turn < pieces; ++turn) {
    // Rows of one length lie in the order of their ids, so the same piece of every shard belongs mostly to
    // one run. Each rank therefore starts at another.
    const Offset first = (turn + pieces * rank / layout.ranks()) % pieces * most;
    const std::span<const Index> rows = layout.own_rows().subspan(first, std::min(most, shard.count - first));
    float* const on_device = shard.data + first * shard.stride;
    piece.resize(rows.size() * shard.stride);
    if (!rows.empty()) backend.download(piece.data(), on_device, std::span(piece).size_bytes());
    visit(rows, on_device, std::span(piece));
  }
}

}  // namespace

Array<float> collect_run(Backend& backend, Communicator& ranks, const Layout& layout, const Rows& shard) {
  const std::span<const Index> cuts = layout.cuts();
  const int own = ranks.rank();
  const Offset width = shard.factors;
  Array<float> run((cuts[own + 1] - cuts[own]) * width);
  const auto put = [&](Index row, const float* from) {
    std::copy_n(from, width, &run[(row - cuts[own]) * width]);
  };

  each_piece(backend, own, layout, shard, [&](std::span<const Index> rows, float*, std::span<float> piece) {
    // Rows of this rank's own run make a last bucket, which is not sent: they go straight to their places.
    Buckets receivers(std::ssize(rows), ranks.size() + 1, [&](Offset i) {
      const int receiver = run_of(cuts, rows[i]);
      return receiver == own ? ranks.size() : receiver;
    });
    const auto offsets = std::span(receivers.offsets()).first(cuts.size());
    Array<Index> moved_rows(offsets.back());
    Array<float> moved(offsets.back() * width);
    receivers.fill([&](Offset i, Offset place) {
      if (place >= offsets.back()) return put(rows[i], &piece[i * shard.stride]);
      moved_rows[place] = rows[i];
      std::copy_n(&piece[i * shard.stride], width, &moved[place * width]);
    });
    moved_rows = exchange(ranks, std::move(moved_rows), offsets);
    moved = exchange_rows(ranks, std::move(moved), offsets, width);
    parallel_for(std::ssize(moved_rows), kRowBlock, [&](Offset i) { put(moved_rows[i], &moved[i * width]); });
  });
  return run;
}

void overwrite_shard(Backend& backend, Communicator& ranks, const Layout& layout, const Rows& shard,
                     const std::function<const float*(Index)>& row_of) {
  // A row travels with one more number, which tells whether it was given.
  const Offset width = shard.factors;
  const auto write = [&](Index i, float* to) {
    const float* const from = row_of(i);
    to[width] = from != nullptr ? 1 : 0;
    from != nullptr ? std::copy_n(from, width, to) : std::fill_n(to, width, 0.0F);
  };
  const auto overwrite = [&](std::span<const Index> rows, float* on_device, std::span<float> piece) {
    const Array<float> given = fetch_rows<float>(ranks, layout, rows, width + 1, write);
    parallel_for(std::ssize(rows), kRowBlock, [&](Offset i) {
      const float* const row = &given[i * (width + 1)];
      if (row[width] != 0) std::copy_n(row, width, &piece[i * shard.stride]);
    });
    if (!rows.empty()) backend.upload(on_device, piece.data(), piece.size_bytes());
  };
  each_piece(backend, ranks.rank(), layout, shard, overwrite);
}

}  // namespace halfstep
