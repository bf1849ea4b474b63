#include "halfstep/recommender.hpp"

#include <random>

#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

/// Rows of very different lengths, with zeros, repeats and near ties among them.
Side awkward_side(Index rows, int factors, float scale, std::mt19937& random) {
  Side side{Ids::numbered(rows), Array<float>(Offset{rows} * factors), Array<float>(rows)};
  std::normal_distribution<float> normal;
  for (Offset row = 0; row < rows; ++row) {
    const float length = row % 11 == 0 ? 0 : scale * std::exp(normal(random));
    for (Offset i = row * factors; i < (row + 1) * factors; ++i) {
      side.factors[i] =
          row % 3 == 2 ? side.factors[i - factors] * (row % 2 == 0 ? 1 : 1.000001F) : length * normal(random);
    }
    side.bias[row] = row % 3 == 2 ? side.bias[row - 1] : scale * scale * normal(random);
  }
  return side;
}

std::shared_ptr<Model> awkward_model(Index items, int factors, float scale) {
  std::mt19937 random(items);
  auto model = std::make_shared<Model>();
  model->options.factors = factors;
  model->users = awkward_side(kFewSubjects + 1, factors, scale, random);
  model->items = awkward_side(items, factors, scale, random);
  model->seen_offsets.assign(kFewSubjects + 2, 0);
  return model;
}

std::vector<std::pair<Index, float>> pairs_of(std::span<const ScoredItem> list) {
  std::vector<std::pair<Index, float>> pairs;
  for (const auto [item, score] : list) pairs.emplace_back(item, score);
  return pairs;
}

TEST(Recommender, OneListIsThatOfABatchToTheBitWithOrWithoutASketch) {
  struct Case {
    Index items;
    int factors;
    float scale;
  };
  for (const auto [items, factors, scale] : {Case{597, 43, 1}, Case{1000, 1, 1}, Case{300, 64, 1e-21F},
                                             Case{300, 130, 1e12F}, Case{270'001, 3, 1}}) {
    const Recommender model(awkward_model(items, factors, scale), {.device = Device::kCpu});
    Question question{.ids = std::vector<std::string>(), .top = 7, .filter = model.filter({}, {"1", "5"})};
    for (int id = 0; id <= kFewSubjects; ++id) question.ids->push_back(std::to_string(id));
    const Lists best = model.recommend(question).lists();
    const Lists alike = model.similar_items(question).lists();
    for (int id = 0; id < 12; ++id) {
      question.ids = {{std::to_string(id)}};
      EXPECT_EQ(pairs_of(model.recommend(question).lists()[0]), pairs_of(best[id])) << items << " " << id;
      EXPECT_EQ(pairs_of(model.similar_items(question).lists()[0]), pairs_of(alike[id]))
          << items << " " << id;
    }
  }
}

TEST(Recommender, AnAnswerOutlivesItsRecommender) {
  const Answer answer = Recommender(awkward_model(40, 4, 1), {.device = Device::kCpu})
                            .audience({.ids = {{"7", "3"}}, .top = 2});
  EXPECT_EQ(answer.subject(1), "3");
  const Lists lists = answer.lists(1, 2);
  EXPECT_EQ(answer.id_of(lists[0][0]), std::to_string(lists[0][0].item));
  EXPECT_TRUE(refuses([&] { std::ignore = answer.lists(1, 3); }, "no lists 1 to 3 among 2"));
}

}  // namespace
}  // namespace halfstep::test
