#pragma once

#include "comm/communicator.hpp"
#include "data/layout.hpp"
#include "device/backend.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// The float32 factors and biases of a rank's shard.
class Factors {
 public:
  /// All 0. The layout must outlive it.
  Factors(Backend& backend, const Layout& layout, int factors, bool biased, Home home = Home::kDevice);

  /// Draws each row from its id and `key`.
  void randomize(const Ids& ids, std::uint64_t key);
  /// Takes the factors and biases of those of the side's `ids` that `from` has.
  void assign(const Ids& ids, const Side& from);
  /// Brings `summary` up to date after either. Every rank calls it.
  void measure(Communicator& ranks);

  /// Gives rank r the factors and biases of the run of rows [cuts[r], cuts[r + 1]),
  /// by default equally many each. Every rank calls it.
  [[nodiscard]] Side collect(Communicator& ranks, std::vector<Index> cuts = {}) const;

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
