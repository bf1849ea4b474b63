#include "als/memory_plan.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/collectives.hpp"
#include "core/fail.hpp"

namespace halfstep {
namespace {

std::string bytes_text(double bytes) { return fmt::format("{:.0f} bytes ({:.3g} GB)", bytes, bytes / 1e9); }

}  // namespace

double bytes_needed(const JobSize& size, const TrainOptions& resolved, Device device, Offset ranks) {
  const auto share = [&](Offset total) { return static_cast<double>(ceil_div(total, ranks)); };
  const bool on_gpu = device == Device::kCuda;
  const bool implicit = resolved.feedback == Feedback::kImplicit;
  const bool mixed = on_gpu && resolved.precision == Precision::kMixed && resolved.solver == Solver::kCg;
  const double stride = stride_for(resolved.factors);
  const double entries = share(size.entries);
  const auto ids = static_cast<double>(size.users + size.items);
  const Offset larger_side = std::max(size.users, size.items);

  // Own rows with their offsets, terms and results, the rotated copy, and what every rank has whole: table
  // and biases.
  const double own_rows = share(size.users) + share(size.items);
  double factors =
      own_rows * (4 * stride + 32) + (implicit ? share(larger_side) * 4 * stride + 8 * stride * stride : 0);
  factors += static_cast<double>(larger_side) * stride * (mixed ? 2 : 4) + 4 * ids;
  // On the CPU: the entries as read and as exchanged, three compressed copies, two of the factors for saving,
  // the ids.
  if (!on_gpu) return entries * (ranks > 1 ? 48 : 36) + factors + own_rows * 8 * stride + 64 * ids;

  // Sorting takes two copies of 12 bytes an entry, beside the first of the two compressed copies of 8.
  const double sorting = entries * 33 + 16 * own_rows;
  // One scratch space serves the pieces of long rows, at worst one for 4096 entries, and the Gram matrix's
  // parts.
  const double pieces = mixed && resolved.factors <= 128 ? entries / 4096 * 55'000 : 0;
  const double gram = implicit ? std::min(600 * 4 * stride * stride, 0x1p27) + 40 * stride * stride : 0;
  const double exact =
      resolved.solver == Solver::kExact ? std::min(600 * 8 * (stride + 2) * (stride + 2), 0x1p29) : 0;
  return std::max(sorting, entries * 16 + factors + std::max({pieces, gram, exact, 0x1p16}));
}

void check_memory(Context& context, const JobSize& size, const TrainOptions& resolved) {
  constexpr Offset kMostRanks = Offset{1} << 16;
  Communicator& ranks = context.communicator();
  const std::size_t own = std::min(context.backend().free_bytes(), context.memory_limit());
  const auto available = static_cast<double>(std::ranges::min(gather_values(ranks, own)));
  const auto needed = [&](Offset count) { return bytes_needed(size, resolved, context.device(), count); };
  if (needed(ranks.size()) <= available) return;

  Offset enough = ranks.size();
  while (enough <= kMostRanks && needed(enough) > available) ++enough;
  collectively(ranks, [&] {
    refuse("the job needs {} on each rank's {}, and {} are {}; {}", bytes_text(needed(ranks.size())),
           context.device() == Device::kCuda ? "GPU" : "host", bytes_text(available),
           own == context.memory_limit() ? "allowed by --memory-limit" : "free",
           enough <= kMostRanks
               ? fmt::format("{} ranks would do", enough)
               : "no number of ranks would do, since each holds one side's whole table of factors");
  });
}

}  // namespace halfstep
