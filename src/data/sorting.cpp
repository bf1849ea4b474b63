#include "data/sorting.hpp"

#include "base/bucket.hpp"

namespace halfstep {
namespace {

/// Rows are counted in so many bins, whose counters stay in the cache.
constexpr Offset kBins = 1 << 14;
/// Below this, a further run costs more than sorting in the host's memory.
constexpr double kLeastRoom = 1 << 16;

double bytes_to_sort(const Backend& backend, Offset entries, Offset rows) {
  // Beside its offset, a row has room for what take() works out for it.
  return backend.footprint({.entries = static_cast<double>(entries), .factors = 1}).compressing +
         16 * static_cast<double>(rows);
}

double room_of(const Backend& backend) {
  return std::max(0.9 * static_cast<double>(backend.room()), kLeastRoom);
}

/// The first row of each run, and the end of the last. A run has as many bins as fit, and at least one.
std::vector<Index> cut_into_runs(const Backend& backend, std::span<const Entry> entries,
                                 const CsrShape& shape, Offset bin_rows) {
  const auto bins = static_cast<Index>(ceil_div<Offset>(shape.rows, bin_rows));
  const Buckets counted(std::ssize(entries), bins,
                        [&](Offset i) { return shape.row_of(entries[i]) / static_cast<Index>(bin_rows); });
  const double room = room_of(backend);
  std::vector<Index> cuts{0};
  for (Index first = 0, end = 1; first < bins; first = end++) {
    const auto fits = [&](Index last) {
      return bytes_to_sort(backend, counted.offsets()[last] - counted.offsets()[first],
                           (last - first) * bin_rows) <= room;
    };
    // Never all of them, so that a run which does not fit is narrower than the matrix.
    while (end < bins - (first == 0 ? 1 : 0) && fits(end + 1)) ++end;
    cuts.push_back(static_cast<Index>(std::min<Offset>(end * bin_rows, shape.rows)));
  }
  return cuts;
}

}  // namespace

void SortedRun::copy_offsets(Memory& memory, Array<Offset>& whole) const {
  const std::span own(&whole[first_row], matrix.offsets.size());
  memory.download(own.data(), matrix.offsets.data(), own.size_bytes());
  parallel_for(first_entry > 0 ? own.size() : 0, kEntryBlock, [&](std::size_t i) { own[i] += first_entry; });
}

bool sorts_at_once(const Backend& backend, Offset entries, Index rows) {
  return rows <= 1 || bytes_to_sort(backend, entries, rows) <= room_of(backend);
}

void sort_into_rows(Backend& backend, std::span<const Entry> entries, const CsrShape& shape,
                    const std::function<void(SortedRun)>& take) {
  if (sorts_at_once(backend, std::ssize(entries), shape.rows))
    return take({0, 0, backend.compress(entries, shape)});

  const auto bin_rows = static_cast<Index>(ceil_div<Offset>(shape.rows, kBins));
  const std::vector<Index> cuts = cut_into_runs(backend, entries, shape, bin_rows);
  std::vector<Index> run_of_bin;
  for (Index run = 0; run + 1 < std::ssize(cuts); ++run)
    run_of_bin.resize(ceil_div<Offset>(cuts[run + 1], bin_rows), run);
  Buckets runs(std::ssize(entries), static_cast<Index>(cuts.size() - 1),
               [&](Offset i) { return run_of_bin[shape.row_of(entries[i]) / bin_rows]; });
  Array<Entry> grouped(entries.size());
  runs.fill([&](Offset i, Offset sorted) { grouped[sorted] = entries[i]; });

  for (std::size_t run = 0; run + 1 < cuts.size(); ++run) {
    const Offset first_entry = runs.offsets()[run];
    CsrShape narrower = shape;
    narrower.first_row += cuts[run] * shape.ids_a_row;
    narrower.rows = cuts[run + 1] - cuts[run];
    sort_into_rows(
        backend, std::span(grouped).subspan(first_entry, runs.offsets()[run + 1] - first_entry), narrower,
        [&](SortedRun sorted) {
          take({cuts[run] + sorted.first_row, first_entry + sorted.first_entry, std::move(sorted.matrix)});
        });
  }
}

}  // namespace halfstep
