#include "als/memory_plan.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "device/backend.hpp"

namespace halfstep {
namespace {

std::string bytes_text(double bytes) { return fmt::format("{:.0f} bytes ({:.3g} GB)", bytes, bytes / 1e9); }

}  // namespace

Storage storage_for(const TrainOptions& options, Device device) {
  const bool mixed =
      device == Device::kCuda && options.precision == Precision::kMixed && options.solver == Solver::kCg;
  return mixed ? Storage::kFloat16 : Storage::kFloat32;
}

double bytes_needed(Context& context, const JobSize& size, const TrainOptions& resolved, Offset ranks) {
  const auto share = [&](Offset total) { return static_cast<double>(ceil_div(total, ranks)); };
  const bool implicit = resolved.feedback == Feedback::kImplicit;
  const Storage storage = storage_for(resolved, context.device());
  const double stride = stride_for(resolved.factors);
  const double entries = share(size.entries);
  const double own_rows = share(size.users) + share(size.items);
  const Offset ids = size.users + size.items;
  const Offset larger_side = std::max(size.users, size.items);
  const Footprint backend = context.backend().footprint(
      {entries, resolved.factors, storage, resolved.feedback.value(), resolved.solver});

  const double compressed = entries * (sizeof(Index) + sizeof(float)) + own_rows * sizeof(Offset);
  const double own = own_rows * (4 * stride + 4 + sizeof(RowTerms) + sizeof(RowResult));
  const double rotated = implicit ? (share(larger_side) + 2 * stride) * 4 * stride : 0;
  const Offset table_rows = ranks == 1 ? larger_side : implicit ? 2 * larger_side : ids;
  const double whole =
      static_cast<double>(table_rows * element_bytes(storage)) * stride + static_cast<double>(4 * ids);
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

void check_memory(Context& context, const JobSize& size, const TrainOptions& resolved) {
  constexpr Offset kMostRanks = Offset{1} << 16;
  Communicator& ranks = context.communicator();
  const std::size_t own = std::min(context.backend().free_bytes(), context.options().memory_limit);
  const auto available = static_cast<double>(std::ranges::min(gather_values(ranks, own)));
  const auto needed = [&](Offset count) { return bytes_needed(context, size, resolved, count); };
  if (needed(ranks.size()) <= available) return;

  Offset enough = ranks.size();
  while (enough <= kMostRanks && needed(enough) > available) ++enough;
  collectively(ranks, [&] {
    refuse("the job needs {} on each rank's {}, and {} are {}; {}", bytes_text(needed(ranks.size())),
           context.device() == Device::kCuda ? "GPU" : "host", bytes_text(available),
           own == context.options().memory_limit ? "allowed by --memory-limit" : "free",
           enough <= kMostRanks ? fmt::format("{} ranks would do", enough)
                                : "no number of ranks would do, since each holds the whole table of factors");
  });
}

}  // namespace halfstep
