#include "halfstep/interactions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <optional>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/slabs.hpp"
#include "comm/collectives.hpp"
#include "data/count_limits.hpp"
#include "data/decay.hpp"
#include "data/event_sieve.hpp"
#include "data/id_dictionary.hpp"

namespace halfstep {
namespace {

/// A batch with its ids as codes. A column that it lacks is null.
struct CodedBatch {
  std::uint64_t position;
  std::size_t size;
  std::shared_ptr<IdCode[]> users;
  std::shared_ptr<IdCode[]> items;
  std::shared_ptr<float[]> values;
  std::shared_ptr<double[]> times;
  /// How many rows it was given, and if it is to know its sources, which of those it has.
  std::size_t given;
  Array<Index> rows;
};

std::size_t size_of(const IdSpan& ids) {
  return std::visit([](auto column) { return column.size(); }, ids);
}

/// Every id that is read passes through here, so it does not branch on each byte.
bool holds_line_break(std::string_view id) {
  // Most ids fit two words, which may overlap. Digits have a bit that line breaks lack.
  if (std::array<std::uint32_t, 2> words{}; id.size() >= sizeof(words[0]) && id.size() <= sizeof(words)) {
    constexpr std::uint32_t kDigitBits = 0x20202020;
    std::memcpy(&words.front(), id.data(), sizeof(words[0]));
    std::memcpy(&words.back(), &id[id.size() - sizeof(words[0])], sizeof(words[0]));
    if ((words[0] & words[1] & kDigitBits) == kDigitBits) return false;
  }
  std::uint8_t breaks = 0;
  for (const char byte : id) breaks |= byte == '\n' || byte == '\r' ? 1 : 0;
  return breaks != 0;
}

/// `what` is "user" or "item".
void check_ids(const IdSpan& ids, const char* what) {
  const auto* texts = std::get_if<std::span<const std::string_view>>(&ids);
  if (texts == nullptr) return;
  for (const std::string_view id : *texts) {
    if (const char* fault = id_fault(id)) refuse("the {} id {}", what, fault);
  }
}

template <class T>
std::shared_ptr<T[]> copy_of(std::span<const T> column, Slabs& slabs) {
  if (column.empty()) return nullptr;
  std::shared_ptr<T[]> copy = slabs.take<T>(column.size());
  std::ranges::copy(column, copy.get());
  return copy;
}

/// Takes the dictionary over, so that its tables are freed before the entries are made.
NumberedIds number_ids(std::unique_ptr<IdDictionary> dictionary, std::span<const CodedBatch> batches,
                       std::shared_ptr<IdCode[]> CodedBatch::* side) {
  std::vector<std::span<IdCode>> columns;
  for (const CodedBatch& batch : batches) columns.emplace_back((batch.*side).get(), batch.size);
  return std::move(*dictionary).finish(columns);
}

}  // namespace

const char* id_fault(std::string_view id) {
  if (id.empty()) return "is empty";
  if (id.size() > kLongestId) return "is longer than 4096 bytes";
  return holds_line_break(id) ? "holds a line break" : nullptr;
}

const char* value_fault(double value) {
  if (!std::isfinite(value)) return "is not finite";
  return std::abs(static_cast<float>(value)) > kLargestValue ? "is larger than the limit of 1e12" : nullptr;
}

struct InteractionsBuilder::State {
  Preparation preparation;
  Extras extras;
  EventSieve sieve{preparation};
  std::optional<Decay> decay;
  std::unique_ptr<IdDictionary> users = std::make_unique<IdDictionary>();
  std::unique_ptr<IdDictionary> items = std::make_unique<IdDictionary>();
  Slabs slabs;
  std::mutex lock;
  std::vector<CodedBatch> batches;

  /// Of the rows that the sieve keeps.
  CodedBatch sift_and_code(const TypedBatch& batch, std::size_t count) {
    Sifted kept = sieve.sift(batch, count);
    const auto with_ids = [&](auto user_ids, auto item_ids) {
      const auto kept_users = gathered(user_ids, kept.rows);
      const auto kept_items = gathered(item_ids, kept.rows);
      const Array<double> times = gathered(batch.times, kept.rows);
      return code({std::span(kept_users), std::span(kept_items), kept.values, times, batch.position});
    };
    CodedBatch coded = kept.rows.size() == count
                           ? code({batch.users, batch.items, kept.values, batch.times, batch.position})
                           : std::visit(with_ids, batch.users, batch.items);
    coded.given = count;
    if (extras.sources) coded.rows = std::move(kept.rows);
    return coded;
  }

  CodedBatch code(const TypedBatch& batch) {
    const std::size_t count = size_of(batch.users);
    CodedBatch coded{batch.position,
                     count,
                     slabs.take<IdCode>(count),
                     slabs.take<IdCode>(count),
                     copy_of(batch.values, slabs),
                     extras.times || decay ? copy_of(batch.times, slabs) : nullptr,
                     count};
    if (decay) decay->observe(batch.times);
    users->encode(batch.users, {coded.users.get(), count});
    items->encode(batch.items, {coded.items.get(), count});
    return coded;
  }

  Interactions assemble(ValueKind values);
};

InteractionsBuilder::InteractionsBuilder() : InteractionsBuilder(Preparation()) {}
InteractionsBuilder::~InteractionsBuilder() = default;

InteractionsBuilder::InteractionsBuilder(const Preparation& preparation, const Extras& extras)
    : state_(new State{preparation, extras}) {
  validate(preparation);
  if (!preparation.half_life.empty()) state_->decay.emplace(preparation);
}

void InteractionsBuilder::add(const Batch& batch) {
  add_typed({batch.users, batch.items, batch.values, batch.times, batch.position});
}

void InteractionsBuilder::add_typed(const TypedBatch& batch) {
  const std::size_t count = size_of(batch.users);
  const auto fits = [&](auto column) { return column.empty() || column.size() == count; };
  if (size_of(batch.items) != count || !fits(batch.values) || !fits(batch.times) || !fits(batch.events))
    refuse("the columns differ in length");
  check_ids(batch.users, "user");
  check_ids(batch.items, "item");
  CodedBatch coded = state_->sieve.is_needed() ? state_->sift_and_code(batch, count) : state_->code(batch);
  const std::scoped_lock lock(state_->lock);
  state_->batches.push_back(std::move(coded));
}

Interactions InteractionsBuilder::State::assemble(ValueKind values) {
  std::ranges::stable_sort(batches, {}, &CodedBatch::position);
  std::vector<std::size_t> starts{0};
  std::vector<std::size_t> given_starts{0};
  std::size_t times = 0;
  for (const CodedBatch& batch : batches) {
    starts.push_back(starts.back() + batch.size);
    given_starts.push_back(given_starts.back() + batch.given);
    if (batch.times) times += batch.size;
  }
  if (times != 0 && times != starts.back()) refuse("only some of the rows have a time");

  NumberedIds user_ids = number_ids(std::move(users), batches, &CodedBatch::users);
  NumberedIds item_ids = number_ids(std::move(items), batches, &CodedBatch::items);
  Interactions data{std::move(user_ids.ids), std::move(item_ids.ids), Array<Entry>(starts.back()), values,
                    Array<double>(extras.times || (decay && decay->is_by_user()) ? times : 0)};
  data.preparation = preparation;
  data.sources.resize(extras.sources ? starts.back() : 0);
  // Each thread writes several huge pages on end, since two that fault on the same one both clear it.
  constexpr std::size_t kEntriesPerTurn = 1 << 20;
  const std::size_t batches_per_turn = 1 + batches.size() * kEntriesPerTurn / (starts.back() + 1);
  parallel_for(batches.size(), static_cast<Offset>(batches_per_turn), [&](std::size_t i) {
    // Batches are dropped as the entries grow, so the two are never whole at once.
    const CodedBatch batch = std::move(batches[i]);
    Entry* const entries = data.entries.data() + starts[i];
    for (std::size_t row = 0; row < batch.size; ++row)
      entries[row].value = batch.values ? batch.values[row] : 1;
    user_ids.rows.write({batch.users.get(), batch.size}, entries, &Entry::user);
    item_ids.rows.write({batch.items.get(), batch.size}, entries, &Entry::item);
    if (decay) decay->apply(entries, {batch.times.get(), batch.size});
    if (!data.times.empty()) std::copy_n(batch.times.get(), batch.size, data.times.data() + starts[i]);
    for (std::size_t row = 0; extras.sources && row < batch.size; ++row)
      data.sources[starts[i] + row] =
          static_cast<Offset>(given_starts[i] + (batch.rows.empty() ? row : batch.rows[row]));
  });
  return data;
}

Interactions InteractionsBuilder::finish(ValueKind values) && {
  return std::move(*this).finish(values, *single_rank());
}

Interactions InteractionsBuilder::finish(ValueKind values, Communicator& ranks) && {
  std::unique_ptr<State> state = std::move(state_);
  Interactions data;
  if (state->decay) state->decay->agree(ranks);
  collectively(ranks, [&] { data = state->assemble(values); });
  if (state->sieve.is_needed()) state->sieve.conclude(ranks, data);
  if (state->decay) state->decay->conclude(ranks, data);
  if (!state->extras.times) data.times = Array<double>();
  const bool dealt = state->decay && state->decay->is_by_user();
  state.reset();
  limit_counts(ranks, data, dealt);
  return data;
}

}  // namespace halfstep
