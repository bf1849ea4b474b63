#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "halfstep/array.hpp"
#include "halfstep/features.hpp"
#include "halfstep/ids.hpp"
#include "halfstep/preparation.hpp"

namespace halfstep {

class Communicator;

/// Larger values are refused: the squares of their sums would leave the range of float32.
inline constexpr float kLargestValue = 1e12F;
inline constexpr std::size_t kLongestId = 4096;

struct Entry {
  Index user;
  Index item;
  float value;
};

/// What the values are. It decides the feedback when the options leave that open.
enum class ValueKind : std::uint8_t { kNone, kCount, kRating };

/// Who did what: entries in any order, repeats allowed. In a job of several ranks each holds any part.
struct Interactions {
  Ids users;
  Ids items;
  Array<Entry> entries;
  ValueKind values = ValueKind::kRating;
  /// When each entry happened, in any unit. Empty unless asked for.
  Array<double> times;
  /// Ids stay in the model even if dropping zeros leaves them no entry, so that a matrix keeps its shape.
  bool keeps_ids = false;
  /// What has been done to them, which a model records.
  Preparation preparation;
  DroppedRows dropped;
  /// What preparing them gave cause to doubt.
  std::vector<std::string> warnings;
  /// Each entry's row among all that the builder was given, in their order. Empty unless asked for.
  Array<Offset> sources;
  /// Side features, for training and for solving new users and items.
  Catalogues catalogues;
};

/// Why a text cannot be an id ("is empty"), or nullptr if it can.
const char* id_fault(std::string_view id);
/// Why a number cannot be a value, or nullptr if it can.
const char* value_fault(double value);

/// A column of ids. An integer is the same id as its plain decimal text: 7 is "7", but not "07" or "+7".
using IdSpan = std::variant<std::span<const std::string_view>, std::span<const std::int64_t>,
                            std::span<const std::uint64_t>>;

/// Equally long columns. Without `values` every value is 1. `times` is given in every batch or in none.
struct Batch {
  std::span<const std::string_view> users;
  std::span<const std::string_view> items;
  std::span<const float> values;
  std::span<const double> times;
  /// Batches are put in the order of this.
  std::uint64_t position = 0;
};

/// The same, with ids of either kind.
struct TypedBatch {
  IdSpan users;
  IdSpan items;
  std::span<const float> values;
  std::span<const double> times;
  std::uint64_t position = 0;
  /// The kind of each row's event, where events are weighed.
  std::span<const std::string_view> events;
};

/// What a builder keeps of each row beside its entry.
struct Extras {
  bool times = true;
  bool sources = false;
};

/// Turns columns of ids into Interactions. Several threads may add at once.
class InteractionsBuilder {
 public:
  InteractionsBuilder();
  /// Batches must then have the times that it needs. Those without events are not weighed.
  explicit InteractionsBuilder(const Preparation& preparation, const Extras& extras = {});
  InteractionsBuilder(const InteractionsBuilder&) = delete;
  InteractionsBuilder& operator=(const InteractionsBuilder&) = delete;
  ~InteractionsBuilder();

  /// Throws InputError for a faulty id, and then adds none of the batch.
  void add(const Batch& batch);
  /// The same, where either column of ids may be integers.
  void add_typed(const TypedBatch& batch);
  Interactions finish(ValueKind values) &&;
  /// The same, called by every rank of a job, whose rows are prepared together.
  Interactions finish(ValueKind values, Communicator& ranks) &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace halfstep
