#include "data/id_union.hpp"

#include <ranges>

#include "data/spell_ids.hpp"

namespace halfstep {
namespace {

/// About so much of all the sets' text is merged by one thread at a time.
constexpr std::size_t kMergedBytes = std::size_t{1} << 20;

std::string_view first_line(std::string_view lines) { return lines.substr(0, lines.find('\n')); }

/// The id whose line has this byte.
std::string_view line_at(std::string_view lines, std::size_t byte) {
  return first_line(lines.substr(byte == 0 ? 0 : lines.rfind('\n', byte - 1) + 1));
}

/// The bytes of the lines whose ids precede `id`.
std::size_t bytes_before(std::string_view lines, std::string_view id) {
  const auto bytes = std::views::iota(std::size_t{0}, lines.size());
  const auto is_before = [&](std::size_t byte) { return Ids::precedes(line_at(lines, byte), id); };
  return std::ranges::partition_point(bytes, is_before) - bytes.begin();
}

/// The ids at which each stretch but the first starts, from evenly spaced samples of every set.
std::vector<std::string_view> choose_splitters(std::span<const std::string_view> sets) {
  const std::size_t spacing = ceil_div(kMergedBytes, sets.size());
  std::vector<std::string_view> samples;
  for (const std::string_view lines : sets) {
    for (std::size_t byte = spacing; byte < lines.size(); byte += spacing)
      samples.push_back(line_at(lines, byte));
  }
  std::ranges::sort(samples, Ids::precedes);
  std::vector<std::string_view> splitters;
  for (std::size_t i = sets.size(); i < samples.size(); i += sets.size()) splitters.push_back(samples[i]);
  return splitters;
}

/// An IdUnion of what the sets have between two splitters.
struct MergedStretch {
  MergedStretch() = default;

  explicit MergedStretch(std::vector<std::string_view> sets) : rows(sets.size()) {
    struct Head {
      std::string_view id;
      std::size_t set;
    };
    const auto later = [](const Head& a, const Head& b) { return Ids::precedes(b.id, a.id); };
    std::vector<Head> heap;
    const auto advance = [&](std::size_t set) {
      if (sets[set].empty()) return;
      heap.push_back({first_line(sets[set]), set});
      sets[set].remove_prefix(heap.back().id.size() + 1);
      std::ranges::push_heap(heap, later);
    };
    for (std::size_t set = 0; set < sets.size(); ++set) advance(set);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, later);
      const auto [id, set] = heap.back();
      heap.pop_back();
      if (ids.empty() || ids.back() != id) ids.push_back(id);
      rows[set].push_back(static_cast<Index>(ids.size() - 1));
      advance(set);
    }
  }

  std::vector<std::string_view> ids;
  std::vector<std::vector<Index>> rows;
};

}  // namespace

IdUnion unite(std::span<const std::string_view> sets) {
  const std::vector<std::string_view> splitters = choose_splitters(sets);
  const Offset count = std::ssize(splitters) + 1;
  std::vector<MergedStretch> stretches(count);
  const std::vector<Offset> first_rows = starts_of(count, [&](Offset stretch) {
    std::vector<std::string_view> parts;
    for (std::string_view lines : sets) {
      if (stretch + 1 < count) lines = lines.substr(0, bytes_before(lines, splitters[stretch]));
      parts.push_back(lines.substr(stretch > 0 ? bytes_before(lines, splitters[stretch - 1]) : 0));
    }
    stretches[stretch] = MergedStretch(std::move(parts));
    return stretches[stretch].ids.size();
  });

  IdUnion all{spell_ids(count, [&](Offset stretch,
                                   const auto& add) { std::ranges::for_each(stretches[stretch].ids, add); }),
              std::vector<Array<Index>>(sets.size())};
  parallel_for(sets.size(), 1, [&](std::size_t set) {
    std::size_t size = 0;
    for (const MergedStretch& stretch : stretches) size += stretch.rows[set].size();
    all.rows[set].reserve(size);
    for (Offset stretch = 0; stretch < count; ++stretch) {
      for (const Index row : stretches[stretch].rows[set])
        all.rows[set].push_back(static_cast<Index>(first_rows[stretch] + row));
    }
  });
  return all;
}

}  // namespace halfstep
