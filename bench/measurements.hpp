#pragma once

// Each measurement returns the fields of a JSON object.

#include <string>

#include "data/ratings.hpp"

namespace halfstep::bench {

inline constexpr int kIterations = 10;

/// With `check`, also the unfused baseline and the gather floor.
std::string measure_als(const Ratings& ratings, const TrainOptions& options, bool check);
/// `objective` is plain, nonnegative, or with item features genres or tags.
std::string measure_objective(Interactions data, TrainOptions options, const std::string& objective);
std::string measure_alike(Index users, Index items, int factors);
std::string measure_top(const Interactions& data, const TrainOptions& options);
/// Each of `ranks` ranks' work alone, with what it would exchange and when.
std::string measure_shards(const Ratings& ratings, const TrainOptions& options, int ranks);
/// What each of `ranks` ranks would receive in an iteration with sharded tables, counted from its plan.
std::string count_fetches(const Ratings& ratings, const TrainOptions& options, int ranks);
/// The error of an iteration against float64, with more than 2^31 "entries" or "factors".
std::string measure_large(const std::string& what, TrainOptions options);

/// Of a square matrix of uniform numbers, or of the ratings.
std::string measure_dense_nmf(Offset size, int factors, double beta);
std::string measure_sparse_nmf(const Ratings& ratings, int factors, double beta);
std::string measure_polar(Offset size, bool in_double);

std::string measure_sparse_products(const HostSparse<float>& host, int factors);
/// On one thread of the CPU.
std::string measure_dense_product(Offset rows, Offset depth, Offset columns);

}  // namespace halfstep::bench
