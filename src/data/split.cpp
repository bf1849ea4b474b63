#include "data/split.hpp"

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "comm/collectives.hpp"
#include "data/item_sets.hpp"
#include "data/renumber.hpp"
#include "data/time_units.hpp"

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

template <class IsLate>
Marks mark_by_time(const Interactions& data, const IsLate& is_late) {
  Marks held_out(data.times.size());
  parallel_for(held_out.size(), kEntryBlock,
               [&](std::size_t i) { held_out[i] = is_late(data.times[i]) ? 1 : 0; });
  return held_out;
}

Marks mark_latest(const Interactions& data, double fraction) {
  Array<double> times = data.times;
  const auto kept = std::max<Offset>(1, std::llround(static_cast<double>(times.size()) * (1 - fraction)));
  std::nth_element(times.begin(), times.begin() + kept - 1, times.end());
  return mark_by_time(data, [&](double time) { return time > times[kept - 1]; });
}

Marks mark_from(const Interactions& data, const std::string& text) {
  const TimeAmount at = to_moment(text, "--at");
  Marks held_out = mark_by_time(data, [&](double time) { return at.alike(time) >= at.amount; });
  if (std::ranges::min(held_out) == std::ranges::max(held_out)) {
    const auto [first, last] = std::ranges::minmax(data.times);
    refuse("--at {} leaves no rows to {}: the times run from {} to {}", text,
           held_out[0] != 0 ? "train on" : "test", time_text(first), time_text(last));
  }
  return held_out;
}

Split divided(const Interactions& data, const Marks& held_out) {
  Split parts{data, {}};
  keep_entries(parts.train, [&](Offset i, const Entry& /*entry*/) { return held_out[i] == 0; });
  parts.test = data;
  keep_entries(parts.test, [&](Offset i, const Entry& /*entry*/) { return held_out[i] != 0; });
  return parts;
}

}  // namespace

void validate(const SplitOptions& options) {
  if (!(options.test_fraction > 0 && options.test_fraction < 1))
    refuse("--test-fraction must be between 0 and 1, not {}", options.test_fraction);
  if (options.at.empty()) return;
  if (options.by != SplitBy::kTime) refuse("--at needs --by time");
  to_moment(options.at, "--at");
}

Split split(const Interactions& data, const SplitOptions& options) {
  validate(options);
  if (options.by == SplitBy::kRandom) return divided(data, mark_at_random(data, options));
  if (data.times.empty()) {
    refuse("--by {} needs times, and the data has no time column; --time-column names one",
           name_of(options.by));
  }
  if (options.by == SplitBy::kLast) return divided(data, mark_each_last(data));
  return divided(data,
                 options.at.empty() ? mark_latest(data, options.test_fraction) : mark_from(data, options.at));
}

Split split_off_last(Communicator& ranks, const Interactions& data, std::string_view span, const char* flag) {
  TimeAmount last;
  collectively(ranks, [&] {
    last = to_span(span, flag);
    if (data.times.size() != data.entries.size())
      refuse("{} needs times, and the data has no time column; --time-column names one", flag);
  });
  const TimeRange times = sum_values(ranks, last.range_of(data.times));
  last.check_beside(times.earliest);
  const double start = times.latest - last.amount;
  Split parts = divided(data, mark_by_time(data, [&](double time) { return last.alike(time) > start; }));
  if (!any_rank(ranks, !parts.train.entries.empty()))
    throw Agreed<InputError>(
        fmt::format("{} {} covers all of the data, and leaves none to train on", flag, span));
  for (Interactions* part : {&parts.train, &parts.test}) {
    part->times = Array<double>();
    drop_unused_ids(*part, Axis::kUsers);
    drop_unused_ids(*part, Axis::kItems);
  }
  return parts;
}

Offset count_seen_rows(const Split& parts) {
  ItemSets seen(parts.train);
  seen.sort();
  return parallel_sum<Offset>(parts.test.entries.size(), kEntryBlock, [&](std::size_t i) {
    return std::ranges::binary_search(seen[parts.test.entries[i].user], parts.test.entries[i].item) ? 1 : 0;
  });
}

std::vector<std::string> warnings_of_seen_rows(Offset seen_rows, Offset test_rows) {
  if (seen_rows == 0) return {};
  return {
      fmt::format("{} of the {} test rows have a pair that is in the training rows too. "
                  "Scoring leaves them out, unless --keep-seen is given",
                  seen_rows, test_rows)};
}

std::vector<std::string> Split::warnings() const {
  return warnings_of_seen_rows(count_seen_rows(*this), std::ssize(test.entries));
}

}  // namespace halfstep
