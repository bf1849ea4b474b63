#pragma once

// Rows between the two orders of a side: runs, in the order of the ids, and shards. Every rank makes every
// call.

#include "base/bucket.hpp"
#include "comm/runs.hpp"
#include "data/layout.hpp"
#include "device/backend.hpp"

namespace halfstep {

/// This rank's run of Layout::cuts(), without padding, from the ranks' shards on their devices.
Array<float> collect_run(Backend& backend, Communicator& ranks, const Layout& layout, const Rows& shard);
/// The other way. row_of(i) gives the numbers for row Layout::first_row() + i, or null to leave it as it is.
void overwrite_shard(Backend& backend, Communicator& ranks, const Layout& layout, const Rows& shard,
                     const std::function<const float*(Index)>& row_of);

/// `width` elements for each of `rows`. A rank that has the row's id gives them, in write(i, elements),
/// where i counts from Layout::first_row().
template <class T, class Write>
Array<T> fetch_rows(Communicator& ranks, const Layout& layout, std::span<const Index> rows, Offset width,
                    const Write& write) {
  const auto answer = [&](std::span<const Index> asked) {
    Array<T> elements(asked.size() * width);
    parallel_for(std::ssize(asked), kRowBlock,
                 [&](Offset i) { write(asked[i] - layout.first_row(), &elements[i * width]); });
    return elements;
  };
  if (layout.is_whole()) return answer(rows);

  Buckets holders(std::ssize(rows), ranks.size(), [&](Offset i) { return run_of(layout.cuts(), rows[i]); });
  Array<Index> asked(rows.size());
  Array<Offset> places(rows.size());
  holders.fill([&](Offset i, Offset place) { asked[places[i] = place] = rows[i]; });
  asked = exchange(ranks, std::move(asked), holders.offsets());
  const Array<T> answers =
      exchange_rows(ranks, answer(asked), arrival_offsets(ranks, holders.offsets()), width);
  Array<T> elements(answers.size());
  parallel_for(std::ssize(rows), kRowBlock,
               [&](Offset i) { std::copy_n(&answers[places[i] * width], width, &elements[i * width]); });
  return elements;
}

}  // namespace halfstep
