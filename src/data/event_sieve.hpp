#pragma once

// The steps of preparation that look at one row at a time: the window, and the weights of events. They come
// before ids are numbered, so a row that they drop costs no more than its parsing.

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "data/time_units.hpp"
#include "halfstep/interactions.hpp"

namespace halfstep {

struct EventWeight {
  std::string kind;
  double weight;
};

/// Of a text such as "view=1,cart=3". Throws InputError.
std::vector<EventWeight> parse_event_weights(std::string_view text);

/// The rows of a batch that are kept.
struct Sifted {
  Array<Index> rows;
  /// One for each of those, or none if the batch has neither values nor events.
  Array<float> values;
};

/// Empty for an empty column.
template <class T>
Array<T> gathered(std::span<const T> column, std::span<const Index> rows) {
  Array<T> cells(column.empty() ? 0 : rows.size());
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = column[rows[i]];
  return cells;
}

class EventSieve {
 public:
  explicit EventSieve(const Preparation& preparation);

  /// Whether batches need to pass through it.
  [[nodiscard]] bool is_needed() const { return needs_times_ || !weights_.empty(); }
  /// Several threads may call it at once.
  Sifted sift(const TypedBatch& batch, std::size_t count);
  /// Adds what it dropped and doubts to `data`, which has the rest. Throws InputError if an event had no
  /// weight, or if no row is left. Every rank calls it.
  void conclude(Communicator& ranks, Interactions& data) const;

 private:
  struct Tally {
    Offset outside = 0;
    Offset weightless = 0;
    Offset weighed = 0;
    TimeRange times;

    Tally& operator+=(const Tally& other);
  };

  [[nodiscard]] bool in_window(double time) const;
  void apply_window(std::span<const double> times, Array<Index>& rows, Tally& tally) const;
  void weigh(const TypedBatch& batch, Sifted& kept, Tally& tally);
  void refuse_unknown_kinds(Communicator& ranks) const;

  std::optional<TimeAmount> since_;
  std::optional<TimeAmount> until_;
  std::vector<EventWeight> weights_;
  bool needs_times_;
  /// Whether an option is a date or has a unit.
  bool needs_seconds_;

  std::mutex lock_;
  Tally tally_;
  /// The first few in byte order.
  std::set<std::string, std::less<>> unknown_kinds_;
};

}  // namespace halfstep
