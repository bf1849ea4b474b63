#pragma once

#include <array>

#include "device/host_ranking.hpp"
#include "model/open_model.hpp"
#include "query/devices.hpp"
#include "query/popularity.hpp"
#include "query/row_lists.hpp"

namespace halfstep {

/// An open model, and all that its questions share. Each part is worked out when it is first needed.
/// Several threads may use it at once.
struct Served {
  /// `where` is whatever makes Devices.
  template <class Where>
  Served(OpenModel opened, Where& where) : model(std::move(opened)), devices(where) {}

  [[nodiscard]] const Model& facts() const { return *model.facts; }
  /// One over each row's norm, or 0.
  [[nodiscard]] std::span<const float> inverse_norms(Axis axis) const;
  /// For a caller about to scan a side so many times. Null while scans have been too few to pay for it.
  [[nodiscard]] const cpu::Sketch* sketch(Axis axis, Offset scans) const;
  /// The items less those that have features alone, which take no part in a user's absent cells.
  [[nodiscard]] Index warm_items() const;
  /// Their Y'Y, by columns. Its lower triangle alone is set.
  [[nodiscard]] std::span<const double> gram() const;
  /// Each item's number of users.
  [[nodiscard]] std::span<const Offset> item_counts() const;
  [[nodiscard]] const Popularity& popularity() const;
  [[nodiscard]] RowListsView users_by_item() const;
  /// In memory, as training takes a side.
  [[nodiscard]] const Side& whole_items() const;

  const OpenModel model;
  Devices devices;

 private:
  struct OfSide {
    Lazy<Array<float>> inverse_norms;
    Lazy<cpu::Sketch> sketch;
    mutable std::atomic<Offset> scans = 0;
  };

  [[nodiscard]] const OfSide& of(Axis axis) const { return sides_[static_cast<std::size_t>(axis)]; }

  std::array<OfSide, 2> sides_;
  Lazy<Index> warm_items_;
  Lazy<Array<double>> gram_;
  Lazy<Array<Offset>> item_counts_;
  Lazy<Popularity> popularity_;
  Lazy<RowLists> users_by_item_;
  Lazy<Side> whole_items_;
};

}  // namespace halfstep
