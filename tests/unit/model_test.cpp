#include "als/objective.hpp"
#include "base/random.hpp"
#include "model/data_files.hpp"
#include "model/model_part.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

/// Ids of any bytes but line breaks.
Ids random_ids(std::uint64_t key) {
  std::vector<std::string> texts(1 + key % 40);
  for (std::string& text : texts) {
    for (std::uint64_t length = 1 + (key = scramble(key)) % 12; length > 0; --length) {
      const auto byte = static_cast<char>(draw(key, length));
      text += byte == '\n' || byte == '\r' ? '?' : byte;
    }
  }
  Ids ids;
  for (const std::string& text : texts) ids = Ids::united(ids, Ids(text + '\n'));
  return ids;
}

Model random_model(std::uint64_t seed) {
  auto next = [&, count = 0](int limit) mutable { return static_cast<int>(draw(seed, ++count) % limit); };

  Model model;
  model.options = resolve_feedback({.factors = 1 + next(70),
                                    .regularization = 1.0 / (1 + next(99)),
                                    .ridge = static_cast<Ridge>(next(4)),
                                    .bias = next(2) == 0,
                                    .seed = ~seed},
                                   static_cast<ValueKind>(next(3)));
  model.mean = model.options.bias ? to_normal(scramble(seed)) / 3.0 : 0;
  for (Side* side : {&model.users, &model.items}) {
    side->ids = random_ids(draw(seed, next(1000)));
    side->factors = random_numbers(Offset{side->ids.size()} * model.options.factors, next(1000),
                                   std::ldexp(1.0F, next(200) - 130));
    side->bias = random_numbers(model.options.bias ? side->ids.size() : 0, next(1000));
  }
  model.seen_offsets = {0};
  for (Index user = 0; user < model.users.ids.size(); ++user) {
    for (Index item = next(9); item < model.items.ids.size(); item += 1 + next(9))
      model.seen_items.push_back(item);
    model.seen_offsets.push_back(std::ssize(model.seen_items));
  }
  model.data = {.entries = std::ssize(model.seen_items), .fingerprint = scramble(seed)};
  for (int left = next(4); left > 0; --left) {
    model.history.push_back(
        {.iteration = static_cast<int>(model.history.size()) + 1, .loss = 1.0 / (3 + next(99))});
    if (next(2) == 0)
      model.baseline = model.history.back().validation = Metrics{.ndcg = 1.0 / (3 + next(99))};
  }
  model.kept_iteration = next(static_cast<int>(model.history.size()) + 1);
  return model;
}

auto contents_of(const Model& model) {
  std::vector<std::tuple<int, double, double>> history;
  history.reserve(model.history.size());
  for (const Iteration& step : model.history)
    history.emplace_back(step.iteration, step.loss, step.validation ? step.validation->ndcg : -1);
  const TrainOptions& options = model.options;
  return std::tuple(model.users.ids, model.users.factors, model.users.bias, model.items.ids,
                    model.items.factors, model.items.bias, model.seen_offsets, model.seen_items, model.mean,
                    model.data.fingerprint, history, model.kept_iteration,
                    model.baseline.value_or(Metrics{}).ndcg, options.feedback, options.regularization,
                    options.ridge, options.seed);
}

TEST(ModelFolder, IsWholeWhateverBecomesOfItsHeadStart) {
  namespace fs = std::filesystem;
  const Model model = random_model(7);
  const std::shared_ptr<Communicator> alone = single_rank();
  for (const bool spoiled : {false, true}) {
    const TemporaryFolder folder;
    const auto named = [&](const std::string& name) {
      std::vector<fs::path> found;
      for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder / ""))
        if (entry.path().filename() == name) found.push_back(entry);
      return found;
    };
    {
      HeadStart head_start(*alone, model, folder / "model");
      const fs::path early = named("user_ids.txt").at(0);
      spoiled ? fs::rename(early, folder / "witness") : fs::create_hard_link(early, folder / "witness");
      save_parts(*alone, model, folder / "model", {.head_start = &head_start});
    }
    EXPECT_TRUE(contents_of(load_model(folder / "model")) == contents_of(model));
    EXPECT_EQ(fs::equivalent(folder / "witness", folder / "model/user_ids.txt"), !spoiled);
    static_cast<void>(HeadStart(*alone, model, folder / "model"));
    EXPECT_EQ(named("seen_items.npy").size(), 1);
  }
}

TEST(ModelFolder, ReadsBackAsWritten) {
  const TemporaryFolder folder;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Model model = random_model(seed);
    save_model(model, folder / "model", IfExists::kReplace);
    EXPECT_TRUE(contents_of(load_model(folder / "model")) == contents_of(model)) << seed;
  }
}

class FoldIn : public OnDevice {};

TEST_P(FoldIn, AWholeHistoryGivesTheExactUserSolve) {
  const Interactions data = generate({"small", 60, 40, 700, {0.6, 30}, {0.6, 50}});
  const TemporaryFolder folder;
  for (const TrainOptions& options :
       {TrainOptions{.factors = 7},
        {.factors = 7, .bias = false},
        {.feedback = Feedback::kImplicit, .factors = 7, .ridge = Ridge::kTotal}}) {
    save_model(train(context(), data, options), folder / "model", IfExists::kReplace);
    const Model model = load_model(folder / "model");
    const ExactRows exact = solve_users_exactly(data, model.items, model.options);
    for (const Index user : {0, 31, 59}) {
      Interactions history{Ids("new\n"), data.items, {}, data.values};
      for (const Entry& entry : data.entries) {
        if (entry.user == user) history.entries.push_back({0, entry.item, entry.value});
      }
      NewUsers fresh = fold_in(context(), model, history);
      fresh.users.factors.insert(fresh.users.factors.end(), fresh.users.bias.begin(), fresh.users.bias.end());
      EXPECT_LT(relative_error(fresh.users.factors, exact.rows[user]), 1e-4);
      EXPECT_TRUE(std::ranges::equal(fresh.seen_items, model.seen_by(user)));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, FoldIn, both_backends(), setup_name);

}  // namespace
}  // namespace halfstep::test
