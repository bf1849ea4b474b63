#pragma once

#include "base/parallel.hpp"
#include "query/served.hpp"

namespace halfstep {

/// Rows of one table of factors, each against a whole side of the model. What it points to has been checked.
struct Ranking {
  Axis among;
  int width;
  /// How many lists the whole question has. That, and not this part of it, decides where they are made.
  Offset subjects;
  /// The side's rows count as if they had length 1.
  bool by_direction = false;
  /// What is added to the score of each of the side's rows, or empty. -infinity keeps one out.
  std::span<const float> offsets;

  std::span<const float> table;
  std::span<const Index> queries;
  /// These have a list for each row of the table.
  RowListsView excluded;
  std::optional<RowListsView> candidates;
};

/// A list for each query.
Lists rank(Served& served, const Ranking& ranking);

/// Adds baseline_of(list) to each list's scores.
template <class BaselineOf>
void add_baselines(Lists& lists, const BaselineOf& baseline_of) {
  parallel_for(lists.size(), kRowBlock, [&](Offset list) {
    const auto baseline = static_cast<float>(baseline_of(list));
    for (ScoredItem& slot : std::span(lists.slots).subspan(list * lists.width, lists.width))
      slot.score += baseline;
  });
}

}  // namespace halfstep
