#include "als/shard.hpp"

#include "base/random.hpp"

namespace halfstep {
namespace {

/// Moves per-row data from the ranks that train the rows to the ranks whose runs of rows they fall in.
/// `own` has a row of `stride` for each own slot; the result has `width` for each row of this rank's run.
Array<float> to_runs(Communicator& ranks, const Layout& layout, std::span<const Index> cuts, Array<float> own,
                     Offset stride, Offset width) {
  std::vector<Index> places;
  std::vector<Offset> offsets{0};
  for (int rank = 0; rank < ranks.size(); ++rank) {
    for (Index row = cuts[rank]; row < cuts[rank + 1]; ++row) {
      const Index place = layout.slot_of[row] - layout.first_slot;
      if (place >= 0 && place < layout.block) places.push_back(place);
    }
    offsets.push_back(std::ssize(places) * width);
  }
  Array<float> sent(offsets.back());
  parallel_for(std::ssize(places), kRowBlock,
               [&](Offset i) { std::copy_n(&own[places[i] * stride], width, &sent[i * width]); });
  own = Array<float>();
  if (ranks.size() == 1) return sent;

  const Array<float> received = exchange(ranks, std::move(sent), offsets);
  const Index first = cuts[ranks.rank()];
  Array<float> run(received.size());
  Buckets senders(cuts[ranks.rank() + 1] - first, ranks.size(),
                  [&](Offset i) { return layout.slot_of[first + i] / layout.block; });
  senders.fill(
      [&](Offset i, Offset place) { std::copy_n(&received[place * width], width, &run[i * width]); });
  return run;
}

}  // namespace

Shard::Shard(Backend& backend, Layout own_layout, Axis own_axis, const Layout& other,
             std::span<const Entry> entries)
    : layout(std::move(own_layout)),
      axis(own_axis),
      columns(static_cast<Index>(other.slot_of.size())),
      matrix(backend.compress(entries, {axis, layout.first_slot, layout.own_count(), other.slots})),
      offsets(matrix.offsets.download()),
      magnitudes(backend.row_magnitudes(matrix.view())) {}

void Shard::prepare(Backend& backend, const Objective& objective, int factor_count, Storage storage) {
  const Index count = layout.own_count();
  Array<RowTerms> row_terms(count);
  parallel_for(count, kEntryBlock, [&](Index row) {
    row_terms[row] = objective.row_terms(offsets[row + 1] - offsets[row], magnitudes[row], columns);
  });
  terms = Buffer<RowTerms>(backend, row_terms);
  for (const Chunk& chunk : layout.chunks)
    solvers.push_back(
        backend.plan_rows(std::span(offsets).subspan(chunk.first, chunk.own + 1), factor_count, storage));
  results = Buffer<RowResult>(backend, count);
  results.zero();
  rows = {nullptr, count, factor_count, stride_for(factor_count)};
  rows.data = factors.reserve(backend, rows.elements());
  biased = objective.biased;
  bias = Buffer<float>(backend, biased ? count : 0);
  bias.zero();
}

void Shard::randomize(Backend& backend, const Ids& ids, std::uint64_t seed) {
  const std::uint64_t side_key = draw(seed, static_cast<std::uint64_t>(axis));
  Array<std::uint64_t> keys(rows.count);
  parallel_for(rows.count, kRowBlock,
               [&](Index place) { keys[place] = hash_text(side_key, ids[layout.own_rows[place]]); });
  backend.fill_normal(rows, keys, 0.1F / std::sqrt(static_cast<float>(rows.factors)));
}

void Shard::assign(const Side& from, std::span<const Index> source_rows) {
  Array<float> own_factors = factors.download();
  Array<float> own_bias = bias.download();
  parallel_for(rows.count, kRowBlock, [&](Index place) {
    const Offset source = source_rows[layout.own_rows[place]];
    if (source < 0) return;
    std::copy_n(&from.factors[source * rows.factors], rows.factors,
                &own_factors[Offset{place} * rows.stride]);
    if (!own_bias.empty() && !from.bias.empty()) own_bias[place] = from.bias[source];
  });
  factors.upload(own_factors);
  bias.upload(own_bias);
}

Side Shard::collect(Communicator& ranks, std::vector<Index> cuts) const {
  while (std::ssize(cuts) <= ranks.size())
    cuts.push_back(static_cast<Index>(layout.slot_of.size() * cuts.size() / ranks.size()));
  Side run;
  run.factors = to_runs(ranks, layout, cuts, factors.download(), rows.stride, rows.factors);
  if (biased) run.bias = to_runs(ranks, layout, cuts, bias.download(), 1, 1);
  return run;
}

}  // namespace halfstep
