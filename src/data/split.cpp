#include "halfstep/split.hpp"

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"

namespace halfstep {
namespace {

using Marks = Array<std::uint8_t>;

Marks mark_at_random(const Interactions& data, const SplitOptions& options) {
  Marks held_out(data.entries.size());
  parallel_for(held_out.size(), kEntryBlock, [&](std::size_t i) {
    const Entry& entry = data.entries[i];
    const std::uint64_t key =
        hash_text(scramble(hash_text(options.seed, data.users[entry.user])), data.items[entry.item]);
    held_out[i] = to_uniform(key) < options.test_fraction ? 1 : 0;
  });
  return held_out;
}

Marks mark_each_last(const Interactions& data) {
  std::vector<std::size_t> last(data.users.size());
  std::vector<Offset> counts(data.users.size());
  for (std::size_t i = 0; i < data.entries.size(); ++i) {
    const Index user = data.entries[i].user;
    if (counts[user]++ == 0 || data.times[i] >= data.times[last[user]]) last[user] = i;
  }
  Marks held_out(data.entries.size(), 0);
  for (Index user = 0; user < data.users.size(); ++user) {
    if (counts[user] > 1) held_out[last[user]] = 1;
  }
  return held_out;
}

Marks mark_latest(const Interactions& data, double fraction) {
  Array<double> times = data.times;
  const auto kept = std::max<Offset>(1, std::llround(static_cast<double>(times.size()) * (1 - fraction)));
  std::nth_element(times.begin(), times.begin() + kept - 1, times.end());
  Marks held_out(times.size());
  std::ranges::transform(data.times, held_out.begin(),
                         [&](double time) { return time > times[kept - 1] ? 1 : 0; });
  return held_out;
}

}  // namespace

Split split(const Interactions& data, const SplitOptions& options) {
  if (!(options.test_fraction > 0 && options.test_fraction < 1)) {
    refuse("--test-fraction must be between 0 and 1, not {}", options.test_fraction);
  }
  if (options.by != SplitBy::kRandom && data.times.empty()) {
    refuse("--by {} needs times, and the data has no time column; --time-column names one",
           name_of(options.by));
  }
  Marks held_out;
  switch (options.by) {
    case SplitBy::kRandom: held_out = mark_at_random(data, options); break;
    case SplitBy::kLast: held_out = mark_each_last(data); break;
    case SplitBy::kTime: held_out = mark_latest(data, options.test_fraction); break;
  }
  const Interactions empty{data.users, data.items, {}, data.values, {}};
  Split parts{empty, empty};
  for (std::size_t i = 0; i < held_out.size(); ++i) {
    Interactions& part = held_out[i] != 0 ? parts.test : parts.train;
    part.entries.push_back(data.entries[i]);
    if (!data.times.empty()) part.times.push_back(data.times[i]);
  }
  return parts;
}

}  // namespace halfstep
