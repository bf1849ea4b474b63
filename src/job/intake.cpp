#include "job/intake.hpp"

#include <cmath>

#include "als/objective.hpp"
#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"

namespace halfstep {
namespace {

/// Ratings on a scale of half stars, read as items, would be as many.
constexpr Index kHandful = 10;
/// A small sample may well have a handful of users.
constexpr Offset kManyRows = 1000;

struct Choice {
  Feedback feedback;
  const char* reason;
};

Choice choose_feedback(const Interactions& data, ValueKind kind, const std::optional<ValueSummary>& values) {
  if (kind == ValueKind::kNone) return {Feedback::kImplicit, "since there are no values"};
  if (!data.preparation.event_weights.empty()) return {Feedback::kImplicit, "since events are weighed"};
  if (kind == ValueKind::kCount) return {Feedback::kImplicit, "since the values are counts"};
  if (values && values->least == values->most && values->least > 0)
    return {Feedback::kImplicit, "since all values are equal"};
  return {Feedback::kExplicit, "since the values are ratings"};
}

/// Ratings fill their scale, and counts crowd at its low end.
bool look_like_counts(const ValueSummary& values, double mean) {
  return values.fractions == 0 && values.least >= 0 && values.most > 10 && mean < values.most / 3;
}

std::string describe_data(const Intake& intake) {
  const DataSummary& data = intake.ratings.summary;
  std::string text =
      fmt::format("{} users, {} items, {} entries", intake.users, intake.ratings.items.size(), data.entries);
  if (data.duplicates > 0) {
    text += fmt::format("; {} duplicates merged by {}", data.duplicates,
                        name_of(intake.options.duplicates.value()));
  }
  if (data.zeros > 0) text += fmt::format("; {} zeros dropped", data.zeros);
  return text;
}

void warn_of_shape(Intake& intake) {
  const Index items = intake.ratings.items.size();
  if (intake.users > 2 && intake.rows == intake.users) {
    intake.warnings.emplace_back(
        "no user has two rows, so nothing relates one item to another. If the users' column numbers the "
        "rows, --user-column names the right one");
  }
  if (intake.users <= kHandful && items > intake.users && intake.rows >= kManyRows) {
    intake.warnings.push_back(
        fmt::format("{} rows have only {} user{}. If that column holds categories, --user-column names the "
                    "right one",
                    intake.rows, intake.users, intake.users == 1 ? "" : "s"));
  }
  if (items <= kHandful && intake.users > items && intake.rows >= Offset{2} * kHandful) {
    intake.warnings.push_back(
        fmt::format("{} rows have only {} item{}. If that column holds ratings or categories, --item-column "
                    "names the right one",
                    intake.rows, items, items == 1 ? "" : "s"));
  }
}

}  // namespace

ValueSummary& ValueSummary::operator+=(const ValueSummary& other) {
  least = std::min(least, other.least);
  most = std::max(most, other.most);
  fractions += other.fractions;
  return *this;
}

ValueSummary summarise_values(Communicator& ranks, const Interactions& data) {
  const auto of_entry = [&](std::size_t i) {
    const float value = data.entries[i].value;
    return ValueSummary{value, value, value == std::trunc(value) ? 0 : 1};
  };
  return sum_values(ranks, parallel_sum<ValueSummary>(data.entries.size(), kEntryBlock, of_entry));
}

Intake take_in(Context& context, Interactions data, const TrainOptions& given,
               const std::function<void(Offset, const TrainOptions&)>& check_room) {
  Communicator& ranks = context.communicator();
  const ValueKind kind = std::ranges::max(gather_values(ranks, data.values));
  std::optional<ValueSummary> values;
  if (kind == ValueKind::kRating && !given.feedback) values = summarise_values(ranks, data);
  const Choice choice =
      given.feedback ? Choice{*given.feedback, "as the options say"} : choose_feedback(data, kind, values);

  Intake intake{.options = given, .rows = sum_values<Offset>(ranks, std::ssize(data.entries))};
  intake.options.feedback = choice.feedback;
  collectively(ranks, [&] {
    if (choice.feedback == Feedback::kExplicit && data.preparation.weighs()) {
      refuse("--event-weights and --half-life weigh implicit feedback, and this is explicit, {}; {}",
             choice.reason, given.feedback ? "leave them out" : "add --feedback implicit");
    }
    intake.options = resolve_feedback(intake.options, kind);
    check_room(intake.rows, intake.options);
  });
  deal_users(ranks, data);
  intake.ratings = merge_ratings(context, std::move(data), merge_rules(intake.options));
  intake.users = sum_values(ranks, intake.ratings.own_users());

  intake.notes = {fmt::format("{} feedback, {}", name_of(choice.feedback), choice.reason),
                  describe_data(intake)};
  if (const double mean = intake.ratings.summary.mean_value;
      values && choice.feedback == Feedback::kExplicit && look_like_counts(*values, mean)) {
    intake.warnings.push_back(
        fmt::format("the values are taken for ratings, but look like counts: whole numbers from {} to {}, of "
                    "mean {:.4g}. For counts pass --feedback implicit, and for ratings --feedback explicit",
                    values->least, values->most, mean));
  }
  warn_of_shape(intake);
  return intake;
}

}  // namespace halfstep
