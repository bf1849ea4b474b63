#include "als/memory_plan.hpp"

#include <algorithm>

#include "als/objective.hpp"
#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "device/backend.hpp"

namespace halfstep {
namespace {

std::string bytes_text(double bytes) { return fmt::format("{:.0f} bytes ({:.3g} GB)", bytes, bytes / 1e9); }

}  // namespace

double bytes_needed(Context& context, const JobSize& size, const TrainOptions& resolved, Offset ranks) {
  const auto share = [&](Offset total) { return static_cast<double>(ceil_div(total, ranks)); };
  const bool implicit = resolved.feedback == Feedback::kImplicit;
  const Storage storage = storage_for(resolved, context.device());
  const double stride = stride_for(resolved.factors);
  const double entries = share(size.entries);
  const double own_rows = share(size.users) + share(size.items);
  const Offset ids = size.users + size.items;
  const Offset larger_side = std::max(size.users, size.items);
  const ThreadScope threads(context.threads());
  const Footprint backend =
      context.backend().footprint({entries, share(larger_side), static_cast<double>(larger_side + ranks),
                                   resolved.factors, storage, resolved.feedback.value(), resolved.solver});

  const double compressed = entries * (sizeof(Index) + sizeof(float)) + own_rows * sizeof(Offset);
  const double own = own_rows * (4 * stride + 4 + sizeof(RowTerms) + sizeof(RowResult));
  const double rotated = implicit ? (share(larger_side) + 4 * stride) * 4 * stride : 0;
  const double whole =
      static_cast<double>((ids + 2 * ranks) * element_bytes(storage)) * stride + static_cast<double>(4 * ids);
  const double validating =
      size.validated == 0 ? 0
                          : static_cast<double>(size.items) * (4 * stride + 4) +
                                share(size.users) * static_cast<double>(std::min(size.validated, size.items) *
                                                                        sizeof(ScoredItem));
  const double on_device = std::max(compressed + backend.compressing,
                                    2 * compressed + own + rotated + whole + validating + backend.solving);
  if (context.device() == Device::kCuda) return on_device;

  // The host's share: the merged ratings, entries on their way to other ranks,
  // two copies of the factors for saving, the ids.
  return on_device + compressed + (ranks > 1 ? entries * sizeof(Entry) : 0) + own_rows * 8 * stride +
         static_cast<double>(64 * ids);
}

MemoryBudget::MemoryBudget(Context& context, const JobSize& size) : context_(context), size_(size) {
  collectively(context.communicator(), [&] {
    available_ = std::min(context.backend().free_bytes(), context.options().memory_limit);
  });
  available_ = std::ranges::min(gather_values(context.communicator(), available_));
}

void MemoryBudget::check(const TrainOptions& resolved) const {
  constexpr Offset kMostRanks = Offset{1} << 16;
  Communicator& ranks = context_.communicator();
  const auto available = static_cast<double>(available_);
  const auto needed = [&](Offset count) { return bytes_needed(context_, size_, resolved, count); };
  if (needed(ranks.size()) <= available) return;

  Offset enough = ranks.size();
  while (enough <= kMostRanks && needed(enough) > available) ++enough;
  collectively(ranks, [&] {
    refuse("the job needs {} on each rank's {}, and {} are {}; {}", bytes_text(needed(ranks.size())),
           context_.device() == Device::kCuda ? "GPU" : "host", bytes_text(available),
           available_ == context_.options().memory_limit ? "allowed by --memory-limit" : "free",
           enough <= kMostRanks ? fmt::format("{} ranks would do", enough)
                                : "no number of ranks would do, since each holds the whole table of factors");
  });
}

}  // namespace halfstep
