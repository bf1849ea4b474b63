#include "halfstep/ids.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/fail.hpp"
#include "data/id_union.hpp"
#include "data/unknown_id.hpp"

namespace halfstep {
namespace {

/// How many of the ids precede `id`.
Index count_before(const Ids& ids, std::string_view id) {
  const auto rows = std::views::iota(Index{0}, ids.size());
  const auto found =
      std::ranges::partition_point(rows, [&](Index row) { return Ids::precedes(ids[row], id); });
  return static_cast<Index>(found - rows.begin());
}

/// A row of each of two sets.
using Cut = std::pair<Index, Index>;

/// Cuts two sets at the same ids, from their starts to their ends, so that threads can merge what lies
/// between neighbouring cuts. That is at most kEntryBlock ids of either, however they interleave.
std::vector<Cut> cut_alike(const Ids& first, const Ids& second) {
  std::vector<Cut> cuts{{0, 0}, {first.size(), second.size()}};
  for (Offset row = kEntryBlock; row < first.size(); row += kEntryBlock)
    cuts.emplace_back(row, count_before(second, first[row]));
  for (Offset row = kEntryBlock; row < second.size(); row += kEntryBlock)
    cuts.emplace_back(count_before(first, second[row]), row);
  std::ranges::sort(cuts);
  return cuts;
}

}  // namespace

Ids::Ids(std::string lines) : lines_(std::move(lines)) {
  if (!lines_.empty() && lines_.back() != '\n') refuse("the last id has no line end");
  constexpr Offset kStretchBytes = 1 << 20;
  const Blocks blocks(std::ssize(lines_), kStretchBytes);
  const auto bytes_of = [&](Offset block) {
    return std::string_view(lines_).substr(blocks.begin(block), kStretchBytes);
  };
  const std::vector<Offset> first_rows =
      starts_of(blocks.size(), [&](Offset block) { return std::ranges::count(bytes_of(block), '\n'); });
  constexpr Index kMost = std::numeric_limits<Index>::max();
  if (first_rows.back() > kMost) refuse("there are more than {} ids", kMost);

  ends_.resize(first_rows.back());
  parallel_for(blocks.size(), 1, [&](Offset block) {
    const std::string_view bytes = bytes_of(block);
    Offset row = first_rows[block];
    for (std::size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n', end + 1))
      ends_[row++] = blocks.begin(block) + end;
  });
  parallel_for(size(), kEntryBlock, [&](Index row) {
    if (row > 0 && !precedes((*this)[row - 1], (*this)[row])) refuse("id {} is out of order", row + 1);
  });
}

Ids Ids::numbered(Index count) {
  return spell_each(std::max(count, 0),
                    [](Offset row, const auto& add) { add(text_of(fmt::format_int(row))); });
}

Ids Ids::united(const Ids& first, const Ids& second) {
  return unite(std::array<std::string_view, 2>{first.lines(), second.lines()}).ids;
}

std::string_view Ids::operator[](Index row) const {
  const std::size_t begin = row == 0 ? 0 : ends_[row - 1] + 1;
  return {lines_.data() + begin, ends_[row] - begin};
}

std::optional<Index> Ids::find(std::string_view id) const {
  const Index row = count_before(*this, id);
  return row < size() && (*this)[row] == id ? std::optional(row) : std::nullopt;
}

Index Ids::row_of(std::string_view id, const char* what) const {
  const std::optional<Index> row = find(id);
  if (!row) throw UnknownId(unknown_id_text(id, what, find(as_float_id(id)).has_value()));
  return *row;
}

Ids Ids::slice(Index begin, Index end) const {
  const auto start = [&](Index row) { return row == 0 ? 0 : ends_[row - 1] + 1; };
  return Ids(lines_.substr(start(begin), start(end) - start(begin)));
}

std::vector<Index> Ids::rows_in(const Ids& other) const {
  auto rows = on_huge_pages<std::vector<Index>>(size());
  const std::vector<Cut> cuts = cut_alike(*this, other);
  parallel_for(cuts.size() - 1, 1, [&](std::size_t part) {
    const auto [end, other_end] = cuts[part + 1];
    for (auto [i, j] = cuts[part]; i < end; ++i) {
      while (j < other_end && precedes(other[j], (*this)[i])) ++j;
      rows[i] = j < other_end && other[j] == (*this)[i] ? j++ : -1;
    }
  });
  return rows;
}

}  // namespace halfstep
