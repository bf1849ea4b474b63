#pragma once

#include <optional>

#include "als/eigenbasis.hpp"
#include "als/fetches.hpp"
#include "als/side_gram.hpp"
#include "als/workroom.hpp"

namespace halfstep {

/// What a half-step reads of the side that it holds fixed. Rows are in the order that its columns count.
struct FixedView {
  Table table;
  /// Null without biases.
  const float* bias;
  float largest_bias;
  /// The table is in this basis. Null for explicit feedback, and for non-negative factors.
  const Eigenbasis* basis;
  /// For implicit feedback without a basis: G, of stride x stride, and then a spectrum of zeros. Else null.
  const float* gram;
};

/// Factors on the device that have just been solved. `biases` is null without any.
struct SolvedRun {
  RowRun run;
  Rows factors;
  float* biases;
};

/// A side as the other side's half-step needs it: the table of all ranks' factors, or if that is sharded,
/// this rank's part of it and the means to fetch from the others. Every rank makes every call.
///
/// A chunk of solved rows can be sent while the next is being solved, so before the largest row of the side
/// is known. A 16-bit table is therefore written in the scale that the side needed a half-step earlier, and
/// is exchanged again in the rare case that the scale has changed. Sending early thus never changes a byte.
class FixedSide {
 public:
  /// The options are resolved: mixed precision means a 16-bit table. All else must outlive it.
  FixedSide(Backend& backend, Communicator& ranks, Exchange& exchange, const Factors& factors,
            const TrainOptions& options, const Plan& plan = {});

  /// Whether publish() is worth calling. Rows that it sends before their basis is known are turned later,
  /// as a whole table on every rank. That takes far less than waiting for the all-gather would, but with none
  /// to wait for, prepare() writes and turns a rank's own rows in one pass.
  [[nodiscard]] bool gains_by_publishing() const {
    return !basis_ || plan_.rows == Home::kHost || (ranks_.size() > 1 && !plan_.sharded());
  }
  /// Writes rows into the table, and starts sending the chunk that they complete.
  /// Publish all or none, and then finish the exchange.
  void publish(const SolvedRun& solved) { publish(solved, nullptr); }
  /// Spares factors that live on the host a second crossing of the link, for their Gram matrix.
  void add_to_gram(const Rows& solved, const RowSummary& summary);
  /// Call it when the factors change in any other way.
  void forget() {
    sent_unit_.reset();
    if (gram_) gram_->forget();
  }

  /// Exchanges what has not been sent. The result holds until the factors change.
  /// Its table has the factors over Objective::stretch().
  /// Given the least ridge of rows that may_lag(), it keeps its last basis if that will do.
  FixedView prepare(Lacking lacking = Lacking::kLeftToRidge, float stretch = 1,
                    std::optional<float> lagging_ridge = std::nullopt);
  /// Of implicit feedback, unless the factors are non-negative.
  [[nodiscard]] Eigenbasis& basis() { return basis_.value(); }

  /// Makes room for what fetch() will need.
  void expect(const Fetches& fetches, Workroom& room) const;
  /// A batch's compact table, from every rank's part as prepare() gave it. It holds until the next call,
  /// which is for the next batch.
  FixedView fetch(const FixedView& part, const Fetches& fetches, std::size_t batch, Workroom& room);

  /// Of a row's factors and its bias, as they are exchanged.
  [[nodiscard]] std::size_t row_bytes() const {
    return factor_bytes_ + (factors_.biased() ? sizeof(float) : 0);
  }

 private:
  /// In the scale that the factors' summary calls for.
  [[nodiscard]] Table table() const;
  /// The rows are turned into `basis`, unless that is null.
  void publish(const Rows& own, const float* basis, const Table& table, const RowRun& run);
  void publish(const SolvedRun& solved, const float* basis);
  void publish_all(const float* basis);
  void fetch_rows(const FixedView& part, const Fetch& fetch, Offset first_row, Workroom& room);

  Backend& backend_;
  Communicator& ranks_;
  Exchange& exchange_;
  const Factors& factors_;
  Plan plan_;
  Storage storage_;
  std::size_t factor_bytes_;
  Index table_rows_;
  Buffer<std::byte> table_;
  Buffer<float> biases_;
  /// Of implicit feedback.
  std::optional<SideGram> gram_;
  std::optional<Eigenbasis> basis_;
  Buffer<float> dense_gram_;
  /// The table's unit, while it holds the factors as they were sent.
  std::optional<float> sent_unit_;
};

}  // namespace halfstep
