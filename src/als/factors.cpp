#include "als/factors.hpp"

#include "base/bucket.hpp"
#include "base/random.hpp"
#include "comm/collectives.hpp"

namespace halfstep {
namespace {

/// Moves rows from the ranks that train them to the ranks whose runs they fall in.
/// `shard` has `stride` numbers for each of this rank's rows, of which the result keeps `width`.
Array<float> to_runs(Communicator& ranks, const Layout& layout, std::span<const Index> cuts,
                     Array<float> shard, Offset stride, Offset width) {
  std::vector<Index> shard_rows;
  std::vector<Offset> offsets{0};
  for (int rank = 0; rank < ranks.size(); ++rank) {
    for (Index row = cuts[rank]; row < cuts[rank + 1]; ++row) {
      const Index position = layout.position_of(row);
      if (layout.owner_of(position) == ranks.rank()) shard_rows.push_back(layout.shard_row_of(position));
    }
    offsets.push_back(std::ssize(shard_rows) * width);
  }
  Array<float> sent(offsets.back());
  parallel_for(std::ssize(shard_rows), kRowBlock,
               [&](Offset i) { std::copy_n(&shard[shard_rows[i] * stride], width, &sent[i * width]); });
  shard = Array<float>();
  Array<float> received = exchange(ranks, std::move(sent), offsets);

  // Each sender's rows ascend, so those of a single one are in order already.
  if (ranks.size() == 1) return received;
  const Index first = cuts[ranks.rank()];
  Array<float> run(received.size());
  Buckets senders(cuts[ranks.rank() + 1] - first, ranks.size(), [&](Offset i) {
    return layout.owner_of(layout.position_of(static_cast<Index>(first + i)));
  });
  senders.fill(
      [&](Offset i, Offset arrival) { std::copy_n(&received[arrival * width], width, &run[i * width]); });
  return run;
}

}  // namespace

Factors::Factors(Backend& backend, const Layout& layout, int factors, bool biased, Home home)
    : backend_(backend),
      layout_(layout),
      biased_(biased),
      factors_(backend, Offset{layout.own_count()} * stride_for(factors), home),
      biases_(backend, biased ? layout.own_count() : 0, home),
      rows_{factors_.data(), layout.own_count(), factors, stride_for(factors)} {
  factors_.zero();
  biases_.zero();
}

void Factors::randomize(const Ids& ids, std::uint64_t key) {
  Array<std::uint64_t> keys(rows_.count);
  parallel_for(rows_.count, kRowBlock,
               [&](Index row) { keys[row] = hash_text(key, ids[layout_.own_rows()[row]]); });
  backend_.fill_normal(rows_, keys, 0.1F / std::sqrt(static_cast<float>(rows_.factors)));
}

void Factors::assign(const Ids& ids, const Side& from) {
  const std::vector<Index> sources = ids.rows_in(from.ids);
  Array<float> factors = factors_.download();
  Array<float> biases = biases_.download();
  parallel_for(rows_.count, kRowBlock, [&](Index row) {
    const Offset source = sources[layout_.own_rows()[row]];
    if (source < 0) return;
    std::copy_n(&from.factors[source * rows_.factors], rows_.factors, &factors[Offset{row} * rows_.stride]);
    if (biased_ && !from.bias.empty()) biases[row] = from.bias[source];
  });
  factors_.upload(factors);
  biases_.upload(biases);
}

void Factors::measure(Communicator& ranks) {
  summary = sum_values(ranks, backend_.summarize({.solved = rows_, .solved_bias = biases_.data()}));
}

Side Factors::collect(Communicator& ranks, std::vector<Index> cuts) const {
  while (std::ssize(cuts) <= ranks.size())
    cuts.push_back(static_cast<Index>(layout_.rows() * std::ssize(cuts) / ranks.size()));
  Side run;
  run.factors = to_runs(ranks, layout_, cuts, factors_.download(), rows_.stride, rows_.factors);
  if (biased_) run.bias = to_runs(ranks, layout_, cuts, biases_.download(), 1, 1);
  return run;
}

}  // namespace halfstep
