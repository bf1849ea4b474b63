#pragma once

#include "als/batches.hpp"
#include "als/workroom.hpp"

namespace halfstep {

/// The arrays of a batch. Its offsets count from its own first entry.
struct BatchArrays {
  Index rows;
  /// The first so many rows need their old factors.
  Index started_rows;
  Offset entries;
  int stride;
  Offset* offsets;
  RowTerms* terms;
  Index* columns;
  float* values;
  float* factors;
  /// Null without biases.
  float* biases;
};

/// Takes batches from the host through a Workroom's bays, and their factors back, beside the solving.
/// A batch that is on the device already, or too large for a bay, is solved where it lies.
class Conveyor {
 public:
  /// Makes the bays large enough for a batch of at most the plan's size.
  static void expect(Backend& backend, Workroom& room, const Plan& plan, std::size_t batch_bytes);

  /// Starts the first batches on their way.
  Conveyor(Workroom& room, const Plan& plan, std::vector<BatchArrays> batches);

  /// Call these two for each batch in order, before and after the back end's operations on it.
  const BatchArrays& arrive(std::size_t batch);
  void leave(std::size_t batch);
  /// The back end's later operations see every batch's factors at home.
  void finish();

 private:
  [[nodiscard]] bool travels(std::size_t batch) const;
  [[nodiscard]] Workroom::Bay& bay_of(std::size_t batch) const {
    return room_.bays.at(batch % Workroom::kBays);
  }
  void send_for(std::size_t batch);

  Workroom& room_;
  Plan plan_;
  std::vector<BatchArrays> at_home_;
  std::vector<BatchArrays> at_work_;
};

}  // namespace halfstep
