#pragma once

#include <filesystem>

#include "halfstep/model.hpp"

namespace halfstep {

/// Factors whose dot products alone are a model's scores. With biases they have two more columns: a user has
/// (bias + mean, 1) and an item (1, bias).
struct PlainFactors {
  int factors = 0;
  Array<float> users;
  Array<float> items;
};

PlainFactors plain_factors(const Model& model);

/// Writes an .npz that `implicit`'s AlternatingLeastSquares.load opens,
/// with `user_ids` and `item_ids` as bytes.
void export_implicit(const Model& model, const std::filesystem::path& path);

}  // namespace halfstep
