#include <algorithm>
#include <numeric>

#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

Model model_of(int factors, Array<float> users, Array<float> items,
               const std::vector<std::vector<Index>>& seen) {
  Model model;
  model.options = {.feedback = Feedback::kImplicit, .factors = factors, .bias = false};
  model.users = {Ids::numbered(static_cast<Index>(users.size() / factors)), std::move(users)};
  model.items = {Ids::numbered(static_cast<Index>(items.size() / factors)), std::move(items)};
  model.seen_offsets = {0};
  for (const std::vector<Index>& row : seen) {
    model.seen_items.insert(model.seen_items.end(), row.begin(), row.end());
    model.seen_offsets.push_back(std::ssize(model.seen_items));
  }
  return model;
}

std::vector<Index> items_of(std::span<const ScoredItem> list) {
  std::vector<Index> items;
  std::ranges::transform(list, std::back_inserter(items), &ScoredItem::item);
  return items;
}

using Items = std::vector<Index>;

class Query : public OnDevice {};

TEST_P(Query, KnownMetrics) {
  const Model model = model_of(1, {1, 1}, {8, 7, 6, 5, 4, 3, 2, 1}, {{}, {}});
  const Interactions test{
      model.users.ids, model.items.ids, {{0, 1, 1}, {1, 0, 1}, {1, 2, 1}, {1, 4, 1}, {1, 5, 1}, {1, 6, 1}}};
  const Metrics metrics = evaluate(context(), model, test, 3).model;
  EXPECT_NEAR(metrics.recall, 0.7, 1e-9);
  EXPECT_NEAR(metrics.precision, 0.5, 1e-9);
  EXPECT_NEAR(metrics.map, 0.527778, 1e-6);
  EXPECT_NEAR(metrics.ndcg, 0.667424, 1e-6);
  EXPECT_EQ(metrics.hit_rate, 1);
  EXPECT_EQ(metrics.coverage, 3 / 8.0);
}

TEST_P(Query, ListsOnlyWhatIsLeft) {
  const Model model = model_of(1, {1, 1, 1}, {4, 3, 2, 1}, {{0, 1, 3}, {0, 1, 2, 3}, {}});
  const Lists lists = recommend(context(), model, Items{0, 1, 2}, {6});
  EXPECT_EQ(items_of(lists[0]), Items{2});
  EXPECT_EQ(items_of(lists[1]), Items{});
  EXPECT_EQ(items_of(lists[2]), (Items{0, 1, 2, 3}));
  const Metrics metrics =
      evaluate(context(), model, {model.users.ids, model.items.ids, {{0, 2, 1}, {0, 2, 1}}}, 6).model;
  EXPECT_EQ(metrics.recall, 1);
  EXPECT_EQ(metrics.ndcg, 1);
  EXPECT_EQ(metrics.map, 1);
}

TEST_P(Query, OrdersNegativeAndEqualScores) {
  const Model model = model_of(1, {-1}, {3, 1, 2, 1, 5}, {{}});
  EXPECT_EQ(items_of(recommend(context(), model, Items{0}, {4})[0]), (Items{1, 3, 2, 0}));
  EXPECT_EQ(items_of(recommend(context(), model, Items{0}, {1})[0]), Items{1});
  EXPECT_TRUE(refuses([&] { recommend(context(), model, Items{1}); }, "no user in row 1"));
}

TEST_P(Query, AllowsAndBlocksTogether) {
  const Model model = model_of(1, {1}, {5, 4, 3, 2, 1}, {{1}});
  EXPECT_EQ(items_of(recommend(context(), model, Items{0}, {5, Items{4, 1, 2, 3}, {2}})[0]), (Items{3, 4}));
}

TEST_P(Query, MatchesSortingEveryScore) {
  for (const auto& [users, items, top] : {std::tuple{4200, 301, 10}, {3, 40'001, 77}}) {
    std::vector<Items> seen(users);
    for (Index user = 0; user < users; ++user) {
      for (Index item = user % 5; item < items; item += 3 + user % 4) seen[user].push_back(item);
    }
    Model model = model_of(19, random_numbers(std::size_t{19} * users, 1),
                           random_numbers(std::size_t{19} * items, 2), seen);
    model.options.bias = true;
    model.mean = 3;
    model.users.bias = random_numbers(users, 3);
    model.items.bias = random_numbers(items, 4);
    Items everyone(users);
    std::iota(everyone.rbegin(), everyone.rend(), 0);
    const Lists lists = recommend(context(), model, everyone, {top});
    for (Index i = 0; i < users; ++i) {
      std::vector<double> best;
      for (Index item = 0; item < items; ++item) {
        if (!std::ranges::binary_search(seen[everyone[i]], item))
          best.push_back(model.score(everyone[i], item));
      }
      std::ranges::sort(best, std::greater());
      ASSERT_EQ(std::ssize(lists[i]), top);
      for (int place = 0; place < top; ++place) {
        ASSERT_NEAR(lists[i][place].score, best[place], 1e-4);
        ASSERT_NEAR(model.score(everyone[i], lists[i][place].item), best[place], 1e-4);
      }
    }
  }
}

TEST_P(Query, SimilarItemsGoByCosineAndLeaveOutTheItemItself) {
  const Model model = model_of(2, {1, 1}, {1, 0, 9, 9, 0.5, 0.05, -1, 0, 0, 0}, {{}});
  const Lists lists = similar_items(context(), model, Items{0});
  EXPECT_EQ(items_of(lists[0]), (Items{2, 1, 4, 3}));
  EXPECT_NEAR(lists[0][1].score, std::sqrt(0.5), 1e-6);
}

TEST_P(Query, CountsUnknownIdsAndGivesTheBaseline) {
  Model model = model_of(1, {1, 2}, {1, 2, 3}, {{0}, {0, 1}});
  model.options.feedback = Feedback::kExplicit;
  model.data.mean_value = 4;
  const Interactions test{Ids("0\nx\n"), Ids("1\ny\n"), {{0, 0, 5}, {0, 1, 1}, {1, 0, 1}, {1, 1, 1}}};
  const Evaluation result = evaluate(context(), model, test, 1);
  EXPECT_EQ(result.users, 1);
  EXPECT_EQ(result.unknown_user_rows, 2);
  EXPECT_EQ(result.unknown_item_rows, 1);
  EXPECT_EQ(result.model.rmse, 3);
  EXPECT_EQ(result.model.recall, 0);
  EXPECT_EQ(result.baseline.mae, 1);
  EXPECT_EQ(result.baseline.recall, 0.5);
}

INSTANTIATE_TEST_SUITE_P(On, Query, both_backends(), setup_name);

}  // namespace
}  // namespace halfstep::test
