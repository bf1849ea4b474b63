// The best items for users: the model's own, new ones, and those of whom nothing is known.

#include <numeric>

#include "base/bucket.hpp"
#include "query/answerer.hpp"
#include "query/fold_in.hpp"
#include "query/pair_lists.hpp"
#include "query/ranking.hpp"

namespace halfstep {
namespace {

/// Users who take the place of the model's own.
struct Fresh {
  explicit Fresh(NewUsers solved) : own(std::move(solved)), people(own), ids(people.users.ids) {}
  explicit Fresh(const NewUsers* borrowed) : people(*borrowed), ids(people.users.ids) {}

  [[nodiscard]] std::span<const Index> seen_by(Index user) const {
    return user < 0 ? std::span<const Index>() : RowListsView{people.seen_offsets, people.seen_items}[user];
  }

  NewUsers own;
  const NewUsers& people;
  StoredIds ids;
};

/// What a question says of single users.
struct Particulars {
  std::unique_ptr<Fresh> fresh;
  bool same_users = false;
  std::optional<PairLists> blocks;
  std::optional<PairLists> candidates;
};

class UserLists final : public Answerer {
 public:
  UserLists(std::shared_ptr<Served> model, Subjects users, const Question& question, Particulars particulars)
      : Answerer(std::move(model), Axis::kItems, std::move(users), question),
        model_(served->model),
        own_(std::move(particulars)) {}

  [[nodiscard]] bool is_popular(Offset list) const override {
    if (has_history(list)) return false;
    const Index row = trained_row(list);
    return row < 0 || model_.is_blank(row);
  }

  [[nodiscard]] Lists lists(Offset begin, Offset end) const override {
    Buckets kinds(end - begin, 2, [&](Offset i) { return is_popular(begin + i) ? 1 : 0; });
    Array<Offset> personal(end - begin);
    kinds.fill([&](Offset i, Offset place) { personal[place] = begin + i; });
    personal.resize(kinds.offsets()[1]);
    Lists ranked =
        own_.fresh || own_.blocks || own_.candidates ? rank_gathered(personal) : rank_in_place(personal);
    if (model_.facts->options.bias)
      add_baselines(ranked, [&](Offset i) { return model_.facts->mean + bias_of(personal[i]); });
    if (std::ssize(personal) == end - begin) return ranked;

    Lists all{width, Array<ScoredItem>((end - begin) * width)};
    for (Offset list = begin, next = 0; list < end; ++list) {
      if (next < std::ssize(personal) && personal[next] == list) {
        std::copy_n(&ranked.slots[next++ * width], width, &all.slots[(list - begin) * width]);
      } else {
        list_popular(list, all, list - begin);
      }
    }
    return all;
  }

  /// Adds what the tables and the users themselves give cause to say.
  void gather_warnings() {
    const auto add = [&](const std::vector<std::string>& texts) {
      warnings.insert(warnings.end(), texts.begin(), texts.end());
    };
    for (const auto* pairs : {&own_.blocks, &own_.candidates}) {
      if (*pairs) add((*pairs)->warnings);
    }
    if (own_.blocks) add(warnings_of_strays(own_.blocks->users()));
    const auto lacks_entries = [&](Offset list) { return subjects.row(list) >= 0 && is_popular(list); };
    const auto count = parallel_sum<Offset>(subjects.size(), kEntryBlock, lacks_entries);
    if (!own_.fresh) return add(warnings_of_blank_users(count));
    Offset first = 0;
    while (count > 0 && !lacks_entries(first)) ++first;
    add(warnings_of_history(own_.fresh->people.unknown_item_rows, count, count > 0 ? subjects.id(first) : "",
                            own_.fresh->people.described));
  }

 private:
  /// Of users with blocks who are neither the model's nor the history's, nor asked about.
  [[nodiscard]] std::vector<std::string> warnings_of_strays(const Ids& users) const {
    std::vector<Index> rows = model_.users.ids.rows_of(users);
    for (Offset list = 0; list < subjects.size(); ++list) {
      if (!own_.fresh && subjects.row(list) >= 0) continue;
      if (const std::optional<Index> place = users.find(subjects.id(list))) rows[*place] = 0;
    }
    const auto first = std::ranges::find(rows, -1);
    if (first == rows.end()) return {};
    return {fmt::format("the model lacks {} of the users who have blocks, such as {}",
                        std::count(first, rows.end(), -1),
                        shown(users[static_cast<Index>(first - rows.begin())]))};
  }

  [[nodiscard]] bool has_history(Offset list) const {
    if (!own_.fresh || subjects.row(list) < 0 || !own_.fresh->people.is_placed(subjects.row(list)))
      return false;
    // Trained factors know more than features alone.
    return !own_.fresh->seen_by(subjects.row(list)).empty() || trained_row(list) < 0;
  }

  /// Among the model's users, or -1.
  [[nodiscard]] Index trained_row(Offset list) const {
    if (!own_.fresh) return subjects.row(list);
    return own_.same_users ? model_.users.ids.find(subjects.id(list)).value_or(-1) : -1;
  }

  [[nodiscard]] std::span<const float> factors_of(Offset list) const {
    if (!has_history(list)) return model_.users.row(trained_row(list));
    const Offset factors = model_.users.width;
    return std::span(own_.fresh->people.users.factors).subspan(subjects.row(list) * factors, factors);
  }

  [[nodiscard]] float bias_of(Offset list) const {
    return has_history(list) ? own_.fresh->people.users.bias[subjects.row(list)]
                             : model_.users.bias[trained_row(list)];
  }

  [[nodiscard]] Array<Index> excluded_from(Offset list) const {
    Array<Index> items;
    if (own_.blocks) unite(items, own_.blocks->of(subjects.id(list)));
    if (keep_seen) return items;
    if (own_.fresh) unite(items, own_.fresh->seen_by(subjects.row(list)));
    if (const Index row = trained_row(list); row >= 0) unite(items, model_.seen_by(row));
    return items;
  }

  [[nodiscard]] Ranking ranking_of(std::span<const float> table, std::span<const Index> queries) const {
    const FilterState* state = filter.state();
    return {.among = Axis::kItems,
            .width = width,
            .subjects = subjects.size(),
            .offsets = state == nullptr
                           ? model_.items.bias.all()
                           : std::span<const float>(state->biased.empty() ? state->mask : state->biased),
            .table = table,
            .queries = queries};
  }

  /// The model's own arrays serve as they lie.
  [[nodiscard]] Lists rank_in_place(std::span<const Offset> lists) const {
    Array<Index> users(lists.size());
    parallel_for(lists.size(), 16 * kRowBlock, [&](std::size_t i) {
      users[i] = subjects.row(lists[i]);
      std::ignore = model_.users.row(users[i]);
      if (!keep_seen) std::ignore = model_.seen_by(users[i]);
    });
    Ranking ranking = ranking_of(model_.users.factors.unchecked(), users);
    if (!keep_seen) ranking.excluded = {model_.seen_offsets.unchecked(), model_.seen_items.unchecked()};
    return rank(*served, ranking);
  }

  [[nodiscard]] Lists rank_gathered(std::span<const Offset> lists) const {
    const std::size_t factors = model_.users.width;
    Array<float> table(lists.size() * factors);
    RowLists excluded;
    RowLists candidates;
    for (std::size_t i = 0; i < lists.size(); ++i) {
      std::ranges::copy(factors_of(lists[i]), &table[i * factors]);
      excluded.add(excluded_from(lists[i]));
      if (own_.candidates) candidates.add(own_.candidates->of(subjects.id(lists[i])));
    }
    std::vector<Index> places(lists.size());
    std::iota(places.begin(), places.end(), 0);
    Ranking ranking = ranking_of(table, places);
    ranking.excluded = excluded.view();
    if (own_.candidates) ranking.candidates = candidates.view();
    return rank(*served, ranking);
  }

  void list_popular(Offset list, Lists& lists, Offset place) const {
    const auto mask = filter.state() != nullptr ? filter.state()->mask : std::span<const float>();
    if (!own_.candidates) return served->popularity().fill(excluded_from(list), lists, place, mask);
    Popularity::among(served->item_counts(), own_.candidates->of(subjects.id(list)))
        .fill(excluded_from(list), lists, place, mask);
  }

  const OpenModel& model_;
  Particulars own_;
};

}  // namespace

std::vector<std::string> warnings_of_blank_users(Offset count) {
  if (count == 0) return {};
  return {fmt::format("popular items are listed for {} of the users, who had no entries in training", count)};
}

Answer answer_users(std::shared_ptr<Served> served, Question question, const UserData& data) {
  const StoredIds& trained = served->model.users.ids;
  const Ids& items = served->facts().items.ids;
  if (data.same_users && data.history == nullptr) refuse("--same-users needs --history");
  Particulars own{.same_users = data.same_users};
  if (data.history != nullptr) own.fresh = std::make_unique<Fresh>(fold_in(*served, *data.history));
  // A table of users is most often the one that the model was trained with.
  if (data.history != nullptr && data.history->users.size() == 0 && data.history->catalogues.users)
    own.same_users = true;
  if (data.block_pairs != nullptr) own.blocks.emplace(*data.block_pairs, items, "--block-pairs");
  if (data.candidates != nullptr) own.candidates.emplace(*data.candidates, items, "--candidates");
  if (data.candidates != nullptr && !question.ids) {
    std::vector<std::string>& ids = question.ids.emplace();
    for (Index user = 0; user < data.candidates->users.size(); ++user)
      ids.emplace_back(data.candidates->users[user]);
  }
  Subjects users(own.fresh ? own.fresh->ids : trained, question, "user",
                 own.fresh && !data.same_users ? "history" : "model",
                 [&](std::string_view id) { return data.same_users && trained.find(id); });
  const auto lists =
      std::make_shared<UserLists>(std::move(served), std::move(users), question, std::move(own));
  lists->gather_warnings();
  return Answer(lists);
}

Answer answer_users(std::shared_ptr<Served> served, const NewUsers* fresh, std::span<const Index> users,
                    const Question& question) {
  Particulars own{fresh != nullptr ? std::make_unique<Fresh>(fresh) : nullptr};
  Subjects rows(own.fresh ? own.fresh->ids : served->model.users.ids, users, "user");
  return Answer(std::make_shared<UserLists>(std::move(served), std::move(rows), question, std::move(own)));
}

}  // namespace halfstep
