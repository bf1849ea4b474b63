#pragma once

#include <memory>

#include "comm/communicator.hpp"
#include "device/matrix.hpp"
#include "halfstep/model.hpp"
#include "model/stored_ids.hpp"

namespace halfstep {

struct StoredSide {
  StoredIds ids;
  StoredArray<float> factors;
  StoredArray<float> bias;
  /// The number of factors.
  int width;

  [[nodiscard]] Index rows() const { return static_cast<Index>(factors.size() / width); }
  [[nodiscard]] std::span<const float> row(Offset row) const {
    return factors.part(row * width, (row + 1) * width);
  }
  [[nodiscard]] float bias_of(Index row) const { return bias.size() > 0 ? bias[row] : 0; }
};

/// A model as queries read it: one in memory, or a folder whose arrays are mapped.
struct OpenModel {
  /// Its own arrays and its users' ids may be absent. It has the items' ids, and any network.
  std::shared_ptr<const Model> facts;
  StoredSide users;
  StoredSide items;
  StoredArray<Offset> seen_offsets;
  StoredArray<Index> seen_items;
  /// The items' Side::solved(), which new users are solved against.
  StoredArray<float> solved_items;

  [[nodiscard]] const StoredSide& side(Axis axis) const { return axis == Axis::kUsers ? users : items; }
  [[nodiscard]] std::span<const Index> seen_by(Index user) const;
  /// Those of all users, one after another.
  [[nodiscard]] std::span<const Index> all_seen() const;
  /// Whether the user had no entries in training, as an empty row of a matrix, and so has nothing to rank by.
  [[nodiscard]] bool is_blank(Index user) const;
  [[nodiscard]] double score(Index user, Index item) const;
};

OpenModel open_model(std::shared_ptr<const Model> model);
/// The model must outlive the result.
OpenModel open_model(const Model& model);
/// Every rank calls it, and all get the same model or the same InputError. Later reads involve no other rank.
OpenModel open_model(Communicator& ranks, const std::filesystem::path& folder);

}  // namespace halfstep
