#pragma once

#include <span>
#include <string>
#include <vector>

#include "halfstep/query.hpp"

namespace halfstep {

/// Of those ids that `items` have.
std::vector<Index> rows_among(const Ids& items, const std::vector<std::string>& ids);
/// For each item, whether the options let it be listed.
std::vector<bool> listed_items(std::size_t items, const ListOptions& options);

/// The baseline recommender: items by how many users they were trained on, which is their score.
class Popularity {
 public:
  /// `counts` has one for each item.
  explicit Popularity(std::span<const Offset> counts, const ListOptions& options);
  /// Of these ascending items alone.
  static Popularity among(std::span<const Offset> counts, std::span<const Index> items);
  static Array<Offset> counts_of(Communicator& ranks, std::span<const Index> seen_items, Index items);

  /// Fills one of the lists, without the ascending `seen` items, or those whose `mask` is not 0.
  void fill(std::span<const Index> seen, Lists& lists, Offset list, std::span<const float> mask = {}) const;

 private:
  Popularity() = default;
  void sort(std::span<const Offset> counts);

  std::vector<ScoredItem> order_;
};

}  // namespace halfstep
