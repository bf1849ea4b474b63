#include "halfstep/ids.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/fail.hpp"

namespace halfstep {

Ids::Ids(std::string lines) : lines_(std::move(lines)) {
  if (!lines_.empty() && lines_.back() != '\n') refuse("the last id has no line end");
  for (std::size_t end = lines_.find('\n'); end != std::string::npos; end = lines_.find('\n', end + 1)) {
    if (size() == std::numeric_limits<Index>::max()) refuse("there are more than {} ids", size());
    ends_.push_back(end);
    if (size() > 1 && !precedes((*this)[size() - 2], (*this)[size() - 1]))
      refuse("id {} is out of order", size());
  }
}

Ids Ids::numbered(Index count) {
  std::string lines;
  for (Index row = 0; row < count; ++row) lines.append(std::to_string(row)).push_back('\n');
  return Ids(std::move(lines));
}

Ids Ids::united(const Ids& first, const Ids& second) {
  std::string lines;
  for (Index i = 0, j = 0; i < first.size() || j < second.size();) {
    const bool from_first = j == second.size() || (i < first.size() && !precedes(second[j], first[i]));
    const std::string_view id = from_first ? first[i++] : second[j];
    if (j < second.size() && second[j] == id) ++j;
    lines.append(id).push_back('\n');
  }
  return Ids(std::move(lines));
}

std::string_view Ids::operator[](Index row) const {
  const std::size_t begin = row == 0 ? 0 : ends_[row - 1] + 1;
  return {lines_.data() + begin, ends_[row] - begin};
}

std::optional<Index> Ids::find(std::string_view id) const {
  const auto rows = std::views::iota(Index{0}, size());
  const auto found =
      std::ranges::partition_point(rows, [&](Index row) { return precedes((*this)[row], id); });
  return found != rows.end() && (*this)[*found] == id ? std::optional(*found) : std::nullopt;
}

Index Ids::row_of(std::string_view id, const char* what) const {
  const std::optional<Index> row = find(id);
  if (!row) throw UnknownId(fmt::format("the model has no {} {}", what, shown(id)));
  return *row;
}

Ids Ids::slice(Index begin, Index end) const {
  const auto start = [&](Index row) { return row == 0 ? 0 : ends_[row - 1] + 1; };
  return Ids(lines_.substr(start(begin), start(end) - start(begin)));
}

std::vector<Index> Ids::rows_in(const Ids& other) const {
  std::vector<Index> rows(size(), -1);
  for (Index i = 0, j = 0; i < size(); ++i) {
    while (j < other.size() && precedes(other[j], (*this)[i])) ++j;
    if (j < other.size() && other[j] == (*this)[i]) rows[i] = j;
  }
  return rows;
}

}  // namespace halfstep
