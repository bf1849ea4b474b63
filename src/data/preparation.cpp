#include "data/preparation.hpp"

#include "base/fail.hpp"
#include "data/event_sieve.hpp"
#include "halfstep/option_tables.hpp"

namespace halfstep {
namespace {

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
