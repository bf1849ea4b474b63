#include "halfstep/interactions.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "data/id_dictionary.hpp"

namespace halfstep {

const char* id_fault(std::string_view id) {
  if (id.empty()) return "is empty";
  if (id.size() > kLongestId) return "is longer than 4096 bytes";
  const auto breaks_line = [](char byte) { return byte == '\n' || byte == '\r'; };
  return std::ranges::any_of(id, breaks_line) ? "holds a line break" : nullptr;
}

const char* value_fault(double value) {
  if (!std::isfinite(value)) return "is not finite";
  return std::abs(static_cast<float>(value)) > kLargestValue ? "is larger than the limit of 1e12" : nullptr;
}

struct InteractionsBuilder::State {
  /// A batch with its ids as codes.
  struct Chunk {
    std::uint64_t position;
    Array<Entry> entries;
    Array<double> times;
  };

  IdDictionary users;
  IdDictionary items;
  std::mutex lock;
  std::vector<Chunk> chunks;
};

InteractionsBuilder::InteractionsBuilder() : state_(std::make_unique<State>()) {}
InteractionsBuilder::~InteractionsBuilder() = default;

void InteractionsBuilder::add(const Batch& batch) {
  const std::size_t count = batch.users.size();
  if (batch.items.size() != count || (!batch.values.empty() && batch.values.size() != count) ||
      (!batch.times.empty() && batch.times.size() != count)) {
    refuse("the columns differ in length");
  }
  IdDictionary::check(batch.users, "user");
  IdDictionary::check(batch.items, "item");
  const std::vector<Index> users = state_->users.encode(batch.users);
  const std::vector<Index> items = state_->items.encode(batch.items);
  State::Chunk chunk{batch.position, Array<Entry>(count), {batch.times.begin(), batch.times.end()}};
  for (std::size_t i = 0; i < count; ++i)
    chunk.entries[i] = {users[i], items[i], batch.values.empty() ? 1 : batch.values[i]};
  const std::scoped_lock lock(state_->lock);
  state_->chunks.push_back(std::move(chunk));
}

Interactions InteractionsBuilder::finish(ValueKind values) && {
  const std::unique_ptr<State> state = std::move(state_);
  std::vector<State::Chunk>& chunks = state->chunks;
  std::ranges::stable_sort(chunks, {}, &State::Chunk::position);
  std::vector<std::size_t> starts{0};
  std::size_t times = 0;
  for (const State::Chunk& chunk : chunks) {
    starts.push_back(starts.back() + chunk.entries.size());
    times += chunk.times.size();
  }
  if (times != 0 && times != starts.back()) refuse("only some of the rows have a time");

  state->users.begin_marking();
  state->items.begin_marking();
  parallel_for(chunks.size(), 1, [&](std::size_t i) {
    for (const Entry& entry : chunks[i].entries) {
      state->users.mark(entry.user);
      state->items.mark(entry.item);
    }
  });
  Interactions data{state->users.finish(), state->items.finish(), Array<Entry>(starts.back()), values,
                    Array<double>(times)};
  parallel_for(chunks.size(), 1, [&](std::size_t i) {
    const State::Chunk chunk = std::move(chunks[i]);
    std::ranges::transform(chunk.entries, data.entries.data() + starts[i], [&](const Entry& entry) {
      return Entry{state->users.row_of(entry.user), state->items.row_of(entry.item), entry.value};
    });
    if (times != 0) std::ranges::copy(chunk.times, data.times.data() + starts[i]);
  });
  return data;
}

}  // namespace halfstep
