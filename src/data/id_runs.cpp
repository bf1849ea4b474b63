#include "data/id_runs.hpp"

#include <optional>
#include <ranges>

#include "base/huge_pages.hpp"
#include "base/random.hpp"
#include "comm/runs.hpp"

namespace halfstep {
namespace {

/// A rank draws so many ids, and as many entries. A run's weight is then within a few percent of its share.
constexpr Offset kSamples = 1024;
/// In entries: an id, with its factors, takes about as much of a host's memory.
constexpr double kWeightOfId = 8;

/// The first id of a run, or none if it is empty.
using Start = std::optional<std::string>;

/// An id that stands for `weight` of the whole.
struct SampledId {
  std::string_view id;
  double weight;
};

std::vector<SampledId> draw_samples(int rank, const Ids& ids, std::span<const Entry> entries) {
  std::vector<SampledId> samples;
  // One from each of equal stretches, at random, since ranks that have the same ids must not draw the same.
  const auto draw_from = [&](Offset count, double weight, const auto& row_of) {
    const Offset stretches = std::min(count, kSamples);
    for (Offset stretch = 0; stretch < stretches; ++stretch) {
      const Offset begin = count * stretch / stretches;
      const Offset size = count * (stretch + 1) / stretches - begin;
      const auto chosen = static_cast<Offset>(draw(rank, stretch) % size);
      samples.push_back({ids[row_of(begin + chosen)], weight * static_cast<double>(size)});
    }
  };
  draw_from(ids.size(), kWeightOfId, [](Offset row) { return static_cast<Index>(row); });
  draw_from(std::ssize(entries), 1, [&](Offset i) { return entries[i].user; });
  return samples;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size() + 1))
    lines.push_back(text.substr(0, text.find('\n')));
  return lines;
}

/// The first id of each of `runs` runs, one a line. The last runs may get none.
std::string choose_starts(std::span<const char> lines, std::span<const double> weights, int runs) {
  std::vector<SampledId> samples;
  for (const std::string_view id : split_lines({lines.data(), lines.size()}))
    samples.push_back({id, weights[samples.size()]});
  std::ranges::sort(samples, Ids::precedes, &SampledId::id);
  const double share = std::accumulate(weights.begin(), weights.end(), 0.0) / runs;
  std::string starts;
  double before = 0;
  int run = 0;
  for (const auto& [id, weight] : samples) {
    for (; run < runs && before >= share * run; ++run) starts.append(id).push_back('\n');
    before += weight;
  }
  return starts;
}

/// Ids before the first start go with rank 0.
std::vector<Index> cut_at(const Ids& ids, std::span<const Start> starts) {
  std::vector<Index> cuts(starts.size() + 1, ids.size());
  const auto rows = std::views::iota(Index{0}, ids.size());
  for (std::size_t rank = starts.size() - 1; rank > 0; --rank) {
    const Start& start = starts[rank];
    const auto is_before = [&](Index row) { return Ids::precedes(ids[row], start.value()); };
    cuts[rank] = start ? static_cast<Index>(std::ranges::partition_point(rows, is_before) - rows.begin())
                       : cuts[rank + 1];
  }
  cuts[0] = 0;
  return cuts;
}

}  // namespace

std::vector<Index> balanced_cuts(Communicator& ranks, const Ids& ids, std::span<const Entry> entries) {
  Array<char> lines;
  Array<double> weights;
  for (const auto& [id, weight] : draw_samples(ranks.rank(), ids, entries)) {
    lines.insert(lines.end(), id.begin(), id.end());
    lines.push_back('\n');
    weights.push_back(weight);
  }
  lines = concatenate_on_first(ranks, std::move(lines));
  weights = concatenate_on_first(ranks, std::move(weights));
  const std::string chosen = broadcast_text(ranks, choose_starts(lines, weights, ranks.size()), 0);
  std::vector<Start> starts(ranks.size());
  std::ranges::copy(split_lines(chosen), starts.begin());
  return cut_at(ids, starts);
}

std::vector<Index> cuts_like(Communicator& ranks, const Ids& ids, const Ids& run) {
  const std::string own = run.slice(0, std::min(run.size(), 1)).lines();
  std::vector<Start> starts(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const std::string line = broadcast_text(ranks, own, rank);
    if (!line.empty()) starts[rank] = line.substr(0, line.size() - 1);
  }
  return cut_at(ids, starts);
}

IdUnion send_ids(Communicator& ranks, Ids ids, std::span<const Index> cuts) {
  if (ranks.size() == 1) return {std::move(ids)};
  std::vector<Offset> offsets;
  for (const Index cut : cuts)
    offsets.push_back(cut < ids.size() ? ids[cut].data() - ids.lines().data() : std::ssize(ids.lines()));
  const std::vector<Offset> arrivals = arrival_offsets(ranks, offsets);
  Array<char> lines(arrivals.back());
  // A temporary takes the ids, so that they are gone before the union is made.
  ranks.all_to_all({std::as_bytes(std::span(Ids(std::move(ids)).lines())).data(), offsets},
                   {std::as_writable_bytes(std::span(lines)).data(), arrivals});
  std::vector<std::string_view> sets(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank)
    sets[rank] = {lines.data() + arrivals[rank], lines.data() + arrivals[rank + 1]};
  return unite(sets);
}

Ids join_runs(Communicator& ranks, Ids run) {
  if (ranks.size() == 1) return run;
  const std::vector<Offset> cuts = cuts_of_runs<Offset>(ranks, std::ssize(run.lines()));
  auto lines = on_huge_pages<std::string>(cuts.back());
  std::ranges::copy(run.lines(), lines.begin() + cuts[ranks.rank()]);
  for (int rank = 0; rank < ranks.size(); ++rank) {
    ranks.broadcast(std::as_writable_bytes(std::span(lines).subspan(cuts[rank], cuts[rank + 1] - cuts[rank])),
                    rank);
  }
  return Ids(std::move(lines));
}

}  // namespace halfstep
