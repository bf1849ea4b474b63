#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "halfstep/array.hpp"

namespace halfstep {

/// The ids of all users or all items: distinct texts, where an id's place is its row.
/// Shorter ids come first and equally long ones in byte order, which puts plain integers in numeric order.
class Ids {
 public:
  Ids() = default;
  /// Takes one id a line, each ended by '\n'. Throws InputError unless they are distinct and in order.
  explicit Ids(std::string lines);

  /// "0", "1", ... for data that comes as a matrix.
  static Ids numbered(Index count);
  /// Every id of either set.
  static Ids united(const Ids& first, const Ids& second);
  static bool precedes(std::string_view first, std::string_view second) {
    return first.size() != second.size() ? first.size() < second.size() : first < second;
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(ends_.size()); }
  [[nodiscard]] std::string_view operator[](Index row) const;
  [[nodiscard]] std::optional<Index> find(std::string_view id) const;
  /// Throws UnknownId if it is not here. `what` is "user" or "item".
  [[nodiscard]] Index row_of(std::string_view id, const char* what) const;
  /// Those of rows [begin, end).
  [[nodiscard]] Ids slice(Index begin, Index end) const;
  /// For each id here, its row in `other`, or -1.
  [[nodiscard]] std::vector<Index> rows_in(const Ids& other) const;
  [[nodiscard]] const std::string& lines() const { return lines_; }

  bool operator==(const Ids&) const = default;

 private:
  std::string lines_;
  Array<std::size_t> ends_;
};

}  // namespace halfstep
