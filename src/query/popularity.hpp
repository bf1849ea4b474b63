#pragma once

#include <span>
#include <vector>

#include "halfstep/query.hpp"

namespace halfstep {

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
