#pragma once

#include "comm/communicator.hpp"
#include "data/layout.hpp"
#include "device/backend.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// product = by * rows, which may be the same rows.
void multiply(Backend& backend, const Rows& rows, float by, const Rows& product);

/// difference = a - b, which may be either.
void subtract(Backend& backend, const Rows& a, const Rows& b, const Rows& difference);

/// The float32 factors and biases of a rank's shard.
class Factors {
 public:
  /// All 0. The layout must outlive it.
  Factors(Backend& backend, const Layout& layout, int factors, bool biased, Home home = Home::kDevice);

  // For these two, `ids` are those of the rows that this rank gave the layout. Every rank calls them.
  /// Draws each row from its id and `key`, to a norm of about a tenth of `size`, or if positive `size`.
  void randomize(Communicator& ranks, const Ids& ids, std::uint64_t key, float size,
                 Draws draws = Draws::kSigned);
  /// Takes the factors and biases of those of `ids` that `from` has.
  void assign(Communicator& ranks, const Ids& ids, const Side& from);
  /// Makes the shard's rows from `first` on 0.
  void clear_from(Index first);
  /// Multiplies the factors, and not the biases.
  void scale(float by);
  /// Brings `summary` up to date after any of these. Every rank calls it.
  void measure(Communicator& ranks);

  /// Gives each rank the factors and biases of its run of Layout::cuts(). Every rank calls it.
  [[nodiscard]] Side collect(Communicator& ranks) const;

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] bool biased() const { return biased_; }
  /// As rows of one number. Their data is null without biases.
  [[nodiscard]] Rows biases() const { return {biases_.data(), rows_.count, 1, 1}; }

  /// Over all ranks.
  RowSummary summary;

 private:
  Backend& backend_;
  const Layout& layout_;
  bool biased_;
  Buffer<float> factors_;
  Buffer<float> biases_;
  Rows rows_;
};

}  // namespace halfstep
