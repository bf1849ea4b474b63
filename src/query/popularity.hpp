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

/// Whether the user had no entries in training, as an empty row of a matrix, and so has nothing to rank by.
bool is_blank(const Model& model, Index user);
std::vector<std::string> warnings_of_blank_users(Offset count);

/// The baseline recommender: items by how many users they were trained on, which is their score.
class Popularity {
 public:
  /// `counts` has one for each item.
  explicit Popularity(std::span<const Offset> counts, const ListOptions& options);
  static Array<Offset> counts_of(Communicator& ranks, const Model& model);

  /// Fills one of the lists, without the ascending `seen` items.
  void fill(std::span<const Index> seen, Lists& lists, Offset list) const;

 private:
  std::vector<ScoredItem> order_;
};

}  // namespace halfstep
