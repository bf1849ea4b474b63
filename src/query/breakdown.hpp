#pragma once

// What a mean over users hides: which items are listed, and who is served well.
// Every rank calls what takes a Communicator, and comes to the same.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "query/metrics.hpp"

namespace halfstep {

/// How often each item is in the first k places of a list.
Array<Offset> count_listed(Communicator& ranks, const Lists& lists, int k, Index items);
/// Each item was listed so often, and trained on by so many of the model's `users`.
Exposure exposure_of(std::span<const Offset> listed, std::span<const Offset> trained, Index users);

/// Cuts the users at the quartiles of their training `entries`. Those with equally many stay together.
std::vector<ActivityGroup> group_by_activity(Communicator& ranks, std::span<const Index> entries,
                                             const UserScores& of_model, const UserScores& of_baseline);

/// In UserMetrics. The first k goes unnamed.
std::string column_name(const RankingMetric& metric, std::optional<int> k);
void add_columns(UserMetrics& table, const UserScores& scores, std::optional<int> k);

}  // namespace halfstep
