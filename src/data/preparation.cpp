#include "data/preparation.hpp"

#include <atomic>
#include <cmath>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "data/count_limits.hpp"
#include "data/event_sieve.hpp"
#include "data/ratings.hpp"
#include "halfstep/option_tables.hpp"

namespace halfstep {
namespace {

/// A value that is older than so many half-lives keeps less than a millionth.
constexpr double kFadedAfter = 20;

/// The rank has all entries of its users.
std::vector<double> latest_by_user(const Interactions& data, const TimeAmount& span) {
  std::vector<double> latest(data.users.size(), TimeRange().latest);
  parallel_for(data.entries.size(), kEntryBlock, [&](std::size_t i) {
    const std::atomic_ref of_user(latest[data.entries[i].user]);
    const double time = span.alike(data.times[i]);
    double known = of_user.load(std::memory_order_relaxed);
    while (known < time && !of_user.compare_exchange_weak(known, time, std::memory_order_relaxed)) {
    }
  });
  return latest;
}

void decay(Communicator& ranks, Interactions& data) {
  const TimeAmount half_life = to_span(data.preparation.half_life, "--half-life");
  const bool by_user = data.preparation.decay_from == DecayFrom::kUser;
  const double last = latest_time(ranks, data, half_life);
  const std::vector<double> latest = by_user ? latest_by_user(data, half_life) : std::vector{last};
  const auto own_faded = parallel_sum<Offset>(data.entries.size(), kEntryBlock, [&](std::size_t i) {
    Entry& entry = data.entries[i];
    const double age = (latest[by_user ? entry.user : 0] - half_life.alike(data.times[i])) / half_life.amount;
    entry.value = static_cast<float>(entry.value * std::exp2(-age));
    return age > kFadedAfter ? 1 : 0;
  });
  if (data.values == ValueKind::kNone) data.values = ValueKind::kCount;

  const Offset faded = sum_values(ranks, own_faded);
  if (const auto rows = sum_values<Offset>(ranks, std::ssize(data.entries)); faded * 2 > rows) {
    data.warnings.push_back(
        fmt::format("--half-life {} leaves {} of {} rows less than a millionth of their value. The latest "
                    "time is {}; if that is a wrong one, --until drops it",
                    data.preparation.half_life, faded, rows, time_text(last)));
  }
}

std::string counted(Offset count, const char* thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

}  // namespace

void validate(const Preparation& preparation) {
  check_ranges_of(preparation);
  const EventSieve parsed(preparation);
  if (!preparation.event_column.empty() && preparation.event_weights.empty())
    refuse("--event-column needs --event-weights, as in view=1,purchase=10");
  if (preparation.decay_from == DecayFrom::kUser && preparation.half_life.empty())
    refuse("--decay-from needs --half-life");
  if (preparation.max_user_entries > 0 && preparation.max_user_entries < preparation.min_user_entries)
    refuse("--max-user-entries is less than --min-user-entries");
}

double latest_time(Communicator& ranks, const Interactions& data, const TimeAmount& span) {
  const auto time_of = [&](std::size_t i) {
    const double time = span.alike(data.times[i]);
    return TimeRange{time, time};
  };
  const TimeRange all = sum_values(ranks, parallel_sum<TimeRange>(data.times.size(), kEntryBlock, time_of));
  span.check_beside(all.earliest);
  return all.latest;
}

void decay_and_limit(Communicator& ranks, Interactions& data, bool keeps_times) {
  const Preparation& steps = data.preparation;
  const bool decays = !steps.half_life.empty();
  const bool by_user = decays && steps.decay_from == DecayFrom::kUser;
  const bool limits = steps.max_user_entries > 0 || steps.min_user_entries > 0 || steps.min_item_entries > 0;
  // Times travel only if they are still needed.
  if (by_user) deal_users(ranks, data, Times::kKeep);
  if (decays) decay(ranks, data);
  if (!keeps_times) data.times = Array<double>();
  if (limits && !by_user) deal_users(ranks, data, Times::kKeep);
  if (limits) limit_counts(ranks, data);
}

std::vector<std::string> describe_preparation(const Interactions& data) {
  const Preparation& steps = data.preparation;
  const DroppedRows& dropped = data.dropped;
  std::vector<std::string> lines;
  if (steps.has_window())
    lines.push_back(
        fmt::format("dropped {} outside the window of time", counted(dropped.outside_window, "row")));
  if (!steps.event_weights.empty() && data.values == ValueKind::kCount) {
    lines.push_back(fmt::format("weighed events by {}, and dropped {} of weight 0", steps.event_weights,
                                counted(dropped.weightless, "row")));
  }
  if (!steps.half_life.empty()) {
    lines.push_back(fmt::format("halved values for each {} before the latest event of {}", steps.half_life,
                                steps.decay_from == DecayFrom::kUser ? "their user" : "all"));
  }
  if (steps.max_user_entries > 0) {
    lines.push_back(fmt::format("dropped {} with more than {}, and their {}",
                                counted(dropped.heavy_users, "user"), counted(steps.max_user_entries, "item"),
                                counted(dropped.rows_of_heavy_users, "row")));
  }
  if (steps.min_user_entries > 0 || steps.min_item_entries > 0) {
    lines.push_back(fmt::format("dropped {} and {} with too few entries, and their {}",
                                counted(dropped.light_users, "user"), counted(dropped.light_items, "item"),
                                counted(dropped.rows_of_light_ids, "row")));
  }
  return lines;
}

}  // namespace halfstep
