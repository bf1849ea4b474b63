#pragma once

#include "halfstep/array.hpp"
#include "halfstep/context.hpp"
#include "halfstep/options.hpp"

namespace halfstep {

struct JobSize {
  Offset users;
  Offset items;
  Offset entries;
  /// The length of the lists of validation, or 0 without any.
  Offset validated = 0;
};

/// A bound on what each of `ranks` ranks holds on its device at any one time, if the entries divide evenly.
double bytes_needed(Context& context, const JobSize& size, const TrainOptions& resolved, Offset ranks);

/// The memory that a job may use. Every rank makes every call.
class MemoryBudget {
 public:
  /// Make it before the job puts anything on the device.
  MemoryBudget(Context& context, const JobSize& size);

  /// Throws InputError on every rank if the job cannot fit, with the bytes needed,
  /// the bytes free and the ranks that would do.
  void check(const TrainOptions& resolved) const;

 private:
  Context& context_;
  JobSize size_;
  /// On the rank that has least.
  std::size_t available_ = 0;
};

}  // namespace halfstep
