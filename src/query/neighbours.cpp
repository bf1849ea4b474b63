// Similar items, similar users, and an item's audience.

#include <numeric>

#include "query/answerer.hpp"
#include "query/ranking.hpp"

namespace halfstep {
namespace {

void refuse_popular(const Question& question) {
  if (question.unknown == IfUnknown::kPopular)
    refuse("--unknown popular is for recommend alone; use error or skip");
}

class Similar final : public Answerer {
 public:
  Similar(std::shared_ptr<Served> model, Axis side, Subjects asked, const Question& question)
      : Answerer(std::move(model), side, std::move(asked), question) {}

  [[nodiscard]] Lists lists(Offset begin, Offset end) const override {
    const StoredSide& side = served->model.side(listed);
    const std::span<const float> scales = served->inverse_norms(listed);
    const std::vector<Index> rows = subjects.rows(begin, end);
    Array<float> directions(rows.size() * side.width);
    parallel_for(std::ssize(rows), kRowBlock, [&](Offset i) {
      std::ranges::transform(side.row(rows[i]), &directions[i * side.width],
                             [&](float x) { return x * scales[rows[i]]; });
    });
    std::vector<Index> places(rows.size());
    std::iota(places.begin(), places.end(), 0);
    std::vector<Offset> one_each(rows.size() + 1);
    std::iota(one_each.begin(), one_each.end(), 0);
    return rank(*served,
                {.among = listed,
                 .width = width,
                 .subjects = subjects.size(),
                 .by_direction = true,
                 .offsets = filter.state() != nullptr ? filter.state()->mask : std::span<const float>(),
                 .table = directions,
                 .queries = places,
                 .excluded = {one_each, rows}});
  }
};

std::vector<Index> users_of(const OpenModel& model, Index item) {
  std::vector<std::vector<Index>> parts(ceil_div<Offset>(model.users.rows(), kEntryBlock));
  parallel_blocks(model.users.rows(), kEntryBlock, [&](Offset begin, Offset end) {
    for (auto user = static_cast<Index>(begin); user < end; ++user) {
      if (std::ranges::binary_search(model.seen_by(user), item)) parts[begin / kEntryBlock].push_back(user);
    }
  });
  std::vector<Index> users;
  for (const std::vector<Index>& part : parts) users.insert(users.end(), part.begin(), part.end());
  return users;
}

class Audience final : public Answerer {
 public:
  Audience(std::shared_ptr<Served> model, Subjects asked, const Question& question)
      : Answerer(std::move(model), Axis::kUsers, std::move(asked), question) {}

  [[nodiscard]] Lists lists(Offset begin, Offset end) const override {
    const OpenModel& model = served->model;
    const std::vector<Index> items = subjects.rows(begin, end);
    Ranking ranking{.among = Axis::kUsers,
                    .width = width,
                    .subjects = subjects.size(),
                    .offsets = model.users.bias.all()};
    Lists lists = keep_seen || subjects.size() > kFewSubjects ? rank_in_place(ranking, items)
                                                              : rank_few(ranking, items);
    if (model.facts->options.bias)
      add_baselines(lists, [&](Offset i) { return model.facts->mean + model.items.bias[items[i]]; });
    return lists;
  }

 private:
  [[nodiscard]] Lists rank_in_place(Ranking ranking, std::span<const Index> items) const {
    for (const Index item : items) std::ignore = served->model.items.row(item);
    ranking.table = served->model.items.factors.unchecked();
    ranking.queries = items;
    if (!keep_seen) ranking.excluded = served->users_by_item();
    return rank(*served, ranking);
  }

  /// Looking for a few items' users takes less time and memory than sorting out every item's.
  [[nodiscard]] Lists rank_few(Ranking ranking, std::span<const Index> items) const {
    Array<float> table;
    RowLists seen;
    std::vector<Index> places;
    for (const Index item : items) {
      std::ranges::copy(served->model.items.row(item), std::back_inserter(table));
      seen.add(users_of(served->model, item));
      places.push_back(static_cast<Index>(places.size()));
    }
    ranking.table = table;
    ranking.queries = places;
    ranking.excluded = seen.view();
    return rank(*served, ranking);
  }
};

}  // namespace

Answer answer_similar(std::shared_ptr<Served> served, Axis axis, Subjects subjects,
                      const Question& question) {
  refuse_popular(question);
  return Answer(std::make_shared<Similar>(std::move(served), axis, std::move(subjects), question));
}

Answer answer_audience(std::shared_ptr<Served> served, Subjects items, const Question& question) {
  refuse_popular(question);
  return Answer(std::make_shared<Audience>(std::move(served), std::move(items), question));
}

}  // namespace halfstep
