#include "data/decay.hpp"

#include <cmath>
#include <vector>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "data/ratings.hpp"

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

}  // namespace

Decay::Decay(const Preparation& preparation)
    : half_life_(to_span(preparation.half_life, "--half-life")),
      by_user_(preparation.decay_from == DecayFrom::kUser) {}

void Decay::observe(std::span<const double> times) {
  const TimeRange range = half_life_.range_of(times);
  const std::scoped_lock lock(lock_);
  times_ += range;
}

void Decay::agree(Communicator& ranks) { times_ = sum_values(ranks, times_); }

template <class LatestOf>
void Decay::fade(Entry* entries, std::span<const double> times, const LatestOf& latest_of) {
  Offset faded = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double age = (latest_of(entries[i]) - half_life_.alike(times[i])) / half_life_.amount;
    entries[i].value = static_cast<float>(entries[i].value * std::exp2(-age));
    faded += age > kFadedAfter ? 1 : 0;
  }
  faded_ += faded;
}

void Decay::apply(Entry* entries, std::span<const double> times) {
  if (!by_user_) fade(entries, times, [&](const Entry& /*entry*/) { return times_.latest; });
}

void Decay::conclude(Communicator& ranks, Interactions& data) {
  half_life_.check_beside(times_.earliest);
  if (by_user_) {
    deal_users(ranks, data, Times::kKeep);
    const std::vector<double> latest = latest_by_user(data, half_life_);
    parallel_blocks(std::ssize(data.entries), kEntryBlock, [&](Offset begin, Offset end) {
      fade(&data.entries[begin], std::span(data.times).subspan(begin, end - begin),
           [&](const Entry& entry) { return latest[entry.user]; });
    });
  }
  if (data.values == ValueKind::kNone) data.values = ValueKind::kCount;

  const auto faded = sum_values<Offset>(ranks, faded_);
  if (const auto rows = sum_values<Offset>(ranks, std::ssize(data.entries)); faded * 2 > rows) {
    data.warnings.push_back(
        fmt::format("--half-life {} leaves {} of {} rows less than a millionth of their value. The latest "
                    "time is {}; if that is a wrong one, --until drops it",
                    data.preparation.half_life, faded, rows, time_text(times_.latest)));
  }
}

}  // namespace halfstep
