#include "als/memory_needs.hpp"

#include "als/eigenbasis.hpp"
#include "als/objective.hpp"
#include "als/workroom.hpp"
#include "base/parallel.hpp"

namespace halfstep {
namespace {

/// Larger batches would only delay the first solve, and the last one's way home.
constexpr double kLargestTravellingBatch = 256 << 20;
/// Smaller ones would cost more than solving them in the host's memory.
constexpr double kSmallestBatch = 16 << 10;
/// What collect_run() holds beside the factors that it collects: a piece, as it is read, sent and received.
constexpr double kPiecesOnTheirWay = 96 << 20;

}  // namespace

double bytes_to_merge(Offset rows, Offset ranks, Device device) {
  // Rows lie beside a copy while they go to their users' ranks, and beside its result while a CPU sorts them.
  const std::size_t beside = ranks > 1                ? sizeof(Entry)
                             : device == Device::kCpu ? sizeof(Index) + sizeof(float)
                                                      : 0;
  return static_cast<double>(ceil_div(rows, ranks)) * static_cast<double>(sizeof(Entry) + beside);
}

RankShare::RankShare(Context& context, const JobSize& size, const TrainOptions& resolved, Offset ranks,
                     Device device)
    : context_(context),
      device_(device == Device::kAuto ? context.device() : device),
      size_(size),
      options_(resolved),
      ranks_(static_cast<double>(ranks)),
      entries_(static_cast<double>(ceil_div(size.entries, ranks))),
      users_(static_cast<double>(ceil_div(size.users, ranks))),
      items_(static_cast<double>(ceil_div(size.items, ranks))),
      factor_bytes_(4.0 * stride_for(resolved.factors)),
      table_bytes_(
          static_cast<double>(element_bytes(storage_for(resolved, device_)) * stride_for(resolved.factors)) +
          bias_bytes()) {}

/// A CPU's batches save no copying, so they need only be large enough to keep its threads busy.
double RankShare::room_on_cpu() const { return std::max(rows() * table_bytes_ / 4, 0x1p19); }

double RankShare::lagging_rows() const {
  return std::max(may_lag(options_, size_.users) ? users_ : 0, may_lag(options_, size_.items) ? items_ : 0);
}

Needs RankShare::needs(const Plan& plan) const {
  const bool implicit = options_.feedback == Feedback::kImplicit;
  const bool resident = plan.placement == Placement::kResident;
  const double larger = std::max(users_, items_);
  const auto all_items = static_cast<double>(size_.items);
  const ThreadScope threads(context_.threads());
  const auto footprint = [&](double entries, double rows) {
    return context_.backend().footprint(
        {entries, rows, larger * (plan.sharded() ? 1 : ranks_), options_.factors,
         storage_for(options_, device_), options_.feedback.value(),
         options_.nonnegative ? Solver::kExact : options_.solver, size_.validated > 0 ? all_items : 0});
  };
  // What grows with a batch is part of the room for batches.
  const Footprint whole = footprint(entries_, larger);
  const Footprint backend = resident ? whole : footprint(0, 1);

  const double one_side = entries_ * (sizeof(Index) + sizeof(float));
  const double own_rows =
      2 * one_side + rows() * (factor_bytes_ + sizeof(float) + sizeof(Offset) + sizeof(RowTerms));
  // With sharded tables, each entry has a column in its compact table, and at most one row to fetch.
  const double movable =
      own_rows + (plan.sharded() ? 4 * entries_ * sizeof(Index) + rows() * table_bytes_ : 0);
  const double on_host = plan.rows == Home::kHost ? movable : 0;

  const double whole_tables = plan.sharded() ? 0 : rows() * ranks_ * table_bytes_;
  // Each side has four squares of floats, and a triangle as large as two.
  const double bases = implicit ? 3 * factor_bytes_ * factor_bytes_ : 0;
  const bool turns = implicit || options_.rating_scale;
  const double one_batch = resident ? larger * (sizeof(RowResult) + (turns ? factor_bytes_ : 0)) +
                                          2 * lagging_rows() * factor_bytes_
                                    : 0;
  const double queries =
      std::min(users_ * (factor_bytes_ + 8.0 * static_cast<double>(size_.validated)), 0x1p27);
  // Two batches of queries hold their seen items, with room to grow.
  const double excluded = 2.5 * sizeof(Index) * entries_ * std::min(0x1p24 / (factor_bytes_ * users_), 0.5);
  const double validating =
      size_.validated > 0 ? all_items * (factor_bytes_ + 4) + queries + excluded + backend.ranking : 0;
  // Every rank has F and its transpose, two copies of all rows' factors, and CG's vectors. A prior for each
  // of its own rows is copied for solving.
  const double feature_bytes =
      2.0 * static_cast<double>(size_.feature_entries) * (2 * sizeof(Index) + sizeof(float));
  const double fitting =
      feature_bytes + (factor_bytes_ + 16) * (static_cast<double>(size_.described_rows) * (2 + 2 / ranks_) +
                                              5.0 * static_cast<double>(size_.features));
  const double device = fitting + movable - on_host + whole_tables + bases + one_batch + validating +
                        backend.solving + whole.plans;
  const double sorting = one_side + whole.compressing + 16 * larger;

  // Beside those: the merged ratings, entries on their way to other ranks or into runs, and the factors for
  // saving. Validation and older models take a second copy of those, and all items' factors.
  const double regrouped = ranks_ > 1 || plan.rows == Home::kHost ? entries_ * sizeof(Entry) : 0;
  const double whole_items =
      static_cast<double>(size_.older_models + (size_.validated > 0 ? 1 : 0)) * all_items;
  const double copies =
      (whole_items > 0 ? 2 : 1) * rows() + whole_items + (options_.popularity_power != 0 ? items_ : 0);
  const double saving = copies * factor_bytes_ + std::min(rows() * factor_bytes_, kPiecesOnTheirWay);
  // All items' ids, and a share of the users', which may be held in three orders, with any features.
  // What long ids have beyond that is held three more times while they are read and merged.
  constexpr double kIdBytes = 64;
  const double user_share = std::min(1.0, 3 / ranks_);
  const auto long_text = [](Offset bytes, Offset count) {
    return std::max(static_cast<double>(bytes) - kIdBytes / 2 * static_cast<double>(count), 0.0);
  };
  const double text =
      user_share * long_text(size_.user_id_bytes, size_.users) + long_text(size_.item_id_bytes, size_.items);
  const double ids =
      feature_bytes + kIdBytes * (user_share * static_cast<double>(size_.users) + all_items) + text;
  const double merging =
      bytes_to_merge(size_.entries + size_.merged_away, static_cast<Offset>(ranks_), device_) + 3 * text;
  if (device_ == Device::kCuda) {
    const double sharding =
        entries_ * sizeof(Entry) + regrouped + (plan.rows == Home::kHost ? 2 * one_side : 0);
    // Gram matrices and eigenvectors pass between ranks through the host.
    const double passing = ranks_ > 1 ? bases / 2 : 0;
    return {device, sorting,
            std::max(merging, one_side + std::max(sharding, on_host + saving + passing)) + ids};
  }
  const double training = device + on_host + (resident ? 0 : room_on_cpu());
  // What the threads that read the data have freed, and their heaps keep.
  const double kept = std::min(2 * entries_, 0x1p23 * context_.threads());
  return {device, sorting,
          std::max(merging, std::max(sorting, training) + one_side + regrouped + saving + kept) + ids};
}

void RankShare::size_batches(double device_bytes, Plan& plan) const {
  double room =
      device_ == Device::kCpu ? room_on_cpu() : std::max(device_bytes - needs(plan).device, device_bytes / 8);

  // A part of a table that is small beside the room, as the items' often is, would be fetched for every
  // batch.
  if (plan.sharded() && plan.rows == Home::kHost) {
    const double small = room / 8;
    plan.small_bytes = static_cast<std::size_t>(small);
    for (const double count : {users_, items_}) {
      for (const double bytes : {count * bias_bytes(), count * (table_bytes_ - bias_bytes())})
        room -= bytes <= small ? bytes : 0;
    }
  }

  // The room is divided in batches: the bays, the rows in the eigenbasis and any Lag, the back end's scratch,
  // and the compact table with what is sent. The more that such a table holds, the fewer times a row is
  // fetched, so it has most.
  const double bays = plan.rows == Home::kHost ? Workroom::kBays : 0;
  const double for_tables = plan.sharded() ? 25 : 0;
  const double batch = room / (bays + (lagging_rows() > 0 ? 4 : 2) + for_tables);
  plan.batch_bytes = static_cast<std::size_t>(
      std::max(bays > 0 ? std::min(batch, kLargestTravellingBatch) : batch, kSmallestBatch));
  const double copies = ranks_ > 1 ? 2.125 : 1;
  plan.fetched_rows =
      static_cast<Offset>(std::max(for_tables * batch / copies, kSmallestBatch) / table_bytes_);
}

}  // namespace halfstep
