#include "data/event_sieve.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <sstream>

#include "base/fail.hpp"
#include "base/spaces.hpp"
#include "comm/collectives.hpp"
#include "data/cells.hpp"

namespace halfstep {
namespace {

constexpr std::size_t kMostKindsListed = 20;
using Kinds = std::set<std::string, std::less<>>;

/// Keeps one more than are listed, to show that there are more.
void add_kind(Kinds& kinds, std::string_view kind) {
  if (kinds.contains(kind)) return;
  kinds.emplace(kind);
  if (kinds.size() > kMostKindsListed + 1) kinds.erase(std::prev(kinds.end()));
}

std::optional<TimeAmount> bound_of(const std::string& text, const char* flag) {
  return text.empty() ? std::nullopt : std::optional(to_moment(text, flag));
}

/// For the kinds of one batch. Those that a dictionary has coded are known by their address.
class KindFinder {
 public:
  explicit KindFinder(std::span<const EventWeight> weights) : weights_(weights), met_at_(weights.size()) {}

  /// Null if it has no weight.
  const EventWeight* find(std::string_view kind) {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      if (kind.size() != weights_[i].kind.size() || (kind.data() != met_at_[i] && kind != weights_[i].kind))
        continue;
      met_at_[i] = kind.data();
      return &weights_[i];
    }
    return nullptr;
  }

 private:
  std::span<const EventWeight> weights_;
  std::vector<const char*> met_at_;
};

}  // namespace

std::vector<EventWeight> parse_event_weights(std::string_view text) {
  std::vector<EventWeight> weights;
  std::istringstream list{std::string(text)};
  for (std::string part; std::getline(list, part, ',');) {
    const std::size_t equals = part.rfind('=');
    const std::optional<double> weight =
        equals == std::string::npos ? std::nullopt
                                    : to_number(without_spaces(part.substr(equals + 1)), Decimal::kPoint);
    if (!weight) refuse("--event-weights needs a list such as view=1,purchase=10, and has {}", shown(part));
    const std::string kind(without_spaces(part.substr(0, equals)));
    if (const char* fault = value_fault(*weight))
      refuse("in --event-weights, the weight of {} {}", shown(kind), fault);
    if (std::ranges::count(weights, kind, &EventWeight::kind) > 0)
      refuse("--event-weights has {} twice", shown(kind));
    weights.push_back({kind, *weight});
  }
  return weights;
}

EventSieve::Tally& EventSieve::Tally::operator+=(const Tally& other) {
  outside += other.outside;
  weightless += other.weightless;
  weighed += other.weighed;
  times += other.times;
  return *this;
}

EventSieve::EventSieve(const Preparation& preparation)
    : since_(bound_of(preparation.since, "--since")),
      until_(bound_of(preparation.until, "--until")),
      weights_(parse_event_weights(preparation.event_weights)),
      needs_times_(preparation.needs_times()),
      needs_seconds_(
          (since_ && since_->is_seconds) || (until_ && until_->is_seconds) ||
          (!preparation.half_life.empty() && to_span(preparation.half_life, "--half-life").is_seconds)) {
  if (since_ && until_ && since_->is_seconds == until_->is_seconds && since_->amount >= until_->amount)
    refuse("--since {} is not before --until {}", preparation.since, preparation.until);
}

bool EventSieve::in_window(double time) const {
  return (!since_ || since_->alike(time) >= since_->amount) &&
         (!until_ || until_->alike(time) < until_->amount);
}

void EventSieve::apply_window(std::span<const double> times, Array<Index>& rows, Tally& tally) const {
  tally.times = TimeAmount().range_of(times);
  // Most batches of a log lie wholly within it. Times of one unit keep their order.
  const auto is_inside = [&](double time) { return is_in_seconds(time) && in_window(time); };
  if (is_inside(tally.times.earliest) && is_inside(tally.times.latest)) return;
  tally.outside = static_cast<Offset>(std::erase_if(rows, [&](Index row) { return !in_window(times[row]); }));
}

void EventSieve::weigh(const TypedBatch& batch, Sifted& kept, Tally& tally) {
  const std::span events = batch.events;
  const std::span values = batch.values;
  KindFinder kinds(weights_);
  Kinds unknown;
  kept.values.resize(kept.rows.size());
  Offset size = 0;
  for (const Index row : kept.rows) {
    const EventWeight* event = kinds.find(events[row]);
    if (event == nullptr) {
      add_kind(unknown, events[row]);
    } else if (const double value = values.empty() ? event->weight : values[row] * event->weight;
               value == 0) {
      ++tally.weightless;
    } else {
      kept.values[size] = static_cast<float>(value);
      kept.rows[size++] = row;
    }
  }
  kept.rows.resize(size);
  kept.values.resize(size);
  tally.weighed = size;
  const std::scoped_lock lock(lock_);
  for (const std::string& kind : unknown) add_kind(unknown_kinds_, kind);
}

Sifted EventSieve::sift(const TypedBatch& batch, std::size_t count) {
  if (needs_times_ && batch.times.size() != count)
    refuse("--since, --until and --half-life need the time of each event; --time-column names their column");
  Sifted kept{Array<Index>(count), {}};
  std::iota(kept.rows.begin(), kept.rows.end(), 0);
  Tally tally;
  if (needs_times_) apply_window(batch.times, kept.rows, tally);
  if (!weights_.empty() && !batch.events.empty()) {
    weigh(batch, kept, tally);
  } else {
    kept.values = gathered(batch.values, kept.rows);
  }
  const std::scoped_lock lock(lock_);
  tally_ += tally;
  return kept;
}

void EventSieve::refuse_unknown_kinds(Communicator& ranks) const {
  Array<char> lines;
  for (const std::string& kind : unknown_kinds_)
    std::ranges::copy(shown(kind) + '\n', std::back_inserter(lines));
  lines = concatenate_on_all(ranks, std::move(lines));
  Kinds kinds;
  std::istringstream all(std::string(lines.begin(), lines.end()));
  for (std::string kind; std::getline(all, kind);) add_kind(kinds, kind);
  if (kinds.empty()) return;
  std::vector<std::string> unknown(kinds.begin(), kinds.end());
  if (unknown.size() > kMostKindsListed) unknown.back() = "and more";
  std::vector<std::string> known;
  std::ranges::transform(weights_, std::back_inserter(known), shown, &EventWeight::kind);
  throw Agreed<InputError>(fmt::format(
      "the data has events of the kind {}, and --event-weights only has {}; a weight of 0 drops a kind",
      fmt::join(unknown, ", "), fmt::join(known, ", ")));
}

void EventSieve::conclude(Communicator& ranks, Interactions& data) const {
  refuse_unknown_kinds(ranks);
  const Tally tally = sum_values(ranks, tally_);
  if (since_) since_->check_beside(tally.times.earliest);
  if (until_) until_->check_beside(tally.times.earliest);
  data.dropped.outside_window = tally.outside;
  data.dropped.weightless = tally.weightless;
  if (tally.weighed > 0) data.values = ValueKind::kCount;
  if (needs_seconds_ && tally.times.earliest <= tally.times.latest && tally.times.latest < kEarliestDate) {
    data.warnings.push_back(fmt::format(
        "the times only reach {}, and are taken for seconds since 1970. If they are in another unit, give "
        "--since, --until and --half-life as bare numbers in it",
        tally.times.latest));
  }
  if (any_rank(ranks, !data.entries.empty()) || tally.outside + tally.weightless == 0) return;
  if (tally.weightless > 0) throw Agreed<InputError>("no row is left: every event has the weight 0");
  throw Agreed<InputError>(fmt::format("no row lies within --since and --until: the times run from {} to {}",
                                       time_text(tally.times.earliest), time_text(tally.times.latest)));
}

}  // namespace halfstep
