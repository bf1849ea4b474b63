#pragma once

#include "als/memory_needs.hpp"
#include "context/memory_room.hpp"

namespace halfstep {

/// The memory that a job may use.
class MemoryBudget {
 public:
  /// That of whichever of `ranks` has least. They all make it, before the job puts anything on the device.
  MemoryBudget(Context& context, Communicator& ranks);

  struct Choice {
    Plan plan;
    /// The placement in words, and why it was taken.
    std::string description;
  };

  /// The first plan that fits, among those of the context's placement. If there is none, throws InputError on
  /// every rank with the bytes needed, the bytes available and the ranks that would do.
  [[nodiscard]] Choice choose(const JobSize& size, const TrainOptions& resolved) const;
  /// In words, the fewest ranks for which choose() would find a plan.
  [[nodiscard]] std::string advice(const JobSize& size, const TrainOptions& resolved) const;

 private:
  [[nodiscard]] std::vector<Plan> candidates() const;
  /// What the plan needs and does not have, or nothing.
  [[nodiscard]] std::string obstacle(const RankShare& share, const Plan& plan) const;
  [[nodiscard]] std::string refusal(const JobSize& size, const TrainOptions& resolved) const;

  Context& context_;
  MemoryRoom device_;
  MemoryRoom host_;
};

}  // namespace halfstep
