#pragma once

#include "als/memory_needs.hpp"

namespace halfstep {

/// The memory that a job may use. Every rank makes every call.
class MemoryBudget {
 public:
  /// Make it before the job puts anything on the device.
  MemoryBudget(Context& context, const JobSize& size);

  struct Choice {
    Plan plan;
    /// The placement in words, and why it was taken.
    std::string description;
  };

  /// The first plan that fits, among those of the context's placement. If there is none, throws InputError on
  /// every rank with the bytes needed, the bytes available and the ranks that would do.
  [[nodiscard]] Choice choose(const TrainOptions& resolved) const;

 private:
  [[nodiscard]] std::vector<Plan> candidates() const;
  /// What the plan needs and does not have on so many ranks, or nothing.
  [[nodiscard]] std::string obstacle(const TrainOptions& resolved, Offset ranks, const Plan& plan) const;
  [[nodiscard]] std::string refusal(const TrainOptions& resolved) const;

  Context& context_;
  JobSize size_;
  /// On the rank that has least.
  double device_ = 0;
  double host_ = 0;
};

}  // namespace halfstep
