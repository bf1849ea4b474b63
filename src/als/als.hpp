#pragma once

#include "als/half_step.hpp"
#include "als/regression.hpp"

namespace halfstep {

/// A rank's device, and its ways to the other ranks.
struct Worker {
  /// Every rank calls it.
  static Worker of(Context& context);

  Backend& backend;
  Communicator& ranks;
  Exchange& exchange;
  /// Whether to send a chunk while the next is being solved.
  bool overlaps = true;
};

/// For the users and for the items: the fit from their features, if they have any.
using Regressions = std::array<std::unique_ptr<Regression>, 2>;

/// Alternating least squares over the ranks of a job, on either back end. Every rank makes every call.
class Als {
 public:
  /// Draws the starting factors from the seed and the ids. `options` come from resolve_weights().
  /// The ids are those of Ratings: this rank's users, and all items. The shards must outlive it.
  Als(const Worker& worker, const Shards& shards, const Ids& users, const Ids& items,
      const TrainOptions& options, const Plan& plan = {}, Regressions regressions = {});

  /// Starts one side from these factors, for those of its `ids` that they have.
  void start_from(Axis axis, const Ids& ids, const Side& side);

  /// Side::basis, which a run needs beside the factors to go on to the same bytes.
  [[nodiscard]] Array<float> basis(Axis axis) const;
  void resume_basis(Axis axis, std::span<const float> basis);

  /// Solves one side's rows against the other's factors.
  void half_step(Axis axis, Loss loss = Loss::kRead);
  /// Users, then items. The result's number is left to the caller.
  Iteration iterate();

  [[nodiscard]] const Factors& factors(Axis axis) const { return half(axis).factors; }
  /// Of a side that has features, fitted to its factors as they are.
  [[nodiscard]] Features features(Axis axis);
  /// What this rank gets from the others in an iteration, unless a table is sent twice.
  [[nodiscard]] std::size_t received_bytes() const;

 private:
  /// One side: it is solved by `step`, and serves the other side's as `fixed`.
  struct Half {
    Half(const Worker& worker, const Shard& shard, const HalfStep::Setup& setup, Workroom& room,
         std::optional<Fetches> planned, std::unique_ptr<Regression> fit);

    /// Call it when the factors were set from outside.
    void restart(Communicator& ranks);

    /// Of the other side's rows, if its table is sharded.
    std::optional<Fetches> fetches;
    Factors factors;
    /// Both or neither.
    std::unique_ptr<Regression> regression;
    std::unique_ptr<Factors> prior;
    HalfStep step;
    FixedSide fixed;
    /// If `step` may lag: the least ridge of its rows on any rank.
    std::optional<float> lagging_ridge;
  };

  [[nodiscard]] Half& half(Axis axis) const { return axis == Axis::kUsers ? *users_ : *items_; }

  /// Scales one side up and the other down until their penalties are about equal, which changes no score.
  /// Returns the loss after that.
  double balance(double loss);

  Worker worker_;
  Lacking lacking_;
  bool balances_;
  float stretch_;
  std::unique_ptr<Half> users_;
  std::unique_ptr<Half> items_;
  /// It is destroyed first, since its copies may be under way to the rest.
  Workroom room_;
};

}  // namespace halfstep
