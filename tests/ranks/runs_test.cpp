// What grows with the users is spread over the ranks in runs, and together those are what one rank has.

#include "comm/runs.hpp"

#include <fstream>

#include "data/id_runs.hpp"
#include "data/layout.hpp"
#include "data/ratings.hpp"
#include "model/model_part.hpp"
#include "model/model_share.hpp"
#include "tests/support/support.hpp"
#include "tests/support/thread_ranks.hpp"

namespace halfstep::test {
namespace {

namespace fs = std::filesystem;

constexpr ContextOptions kOneThread{.device = Device::kCpu, .threads = 1};

/// Every nth entry, under no other ids than its own. Of several ranks, the first gets nothing.
Interactions share_of(const Interactions& all, const Communicator& ranks) {
  InteractionsBuilder builder;
  const int holders = std::max(ranks.size() - 1, 1);
  std::vector<std::string_view> users;
  std::vector<std::string_view> items;
  std::vector<float> values;
  for (std::size_t i = 0; i < all.entries.size(); ++i) {
    if (ranks.size() - 1 - static_cast<int>(i % holders) != ranks.rank()) continue;
    users.push_back(all.users[all.entries[i].user]);
    items.push_back(all.items[all.entries[i].item]);
    values.push_back(all.entries[i].value);
  }
  builder.add({users, items, values, {}});
  return std::move(builder).finish(all.values);
}

/// Users 0 to 99 and every seventh have only zeros, so implicit feedback drops them, and whole runs too.
Interactions with_idle_users() {
  Interactions data = generate({"small", 300, 40, 2000, {1.0, 35}, {0.8, 280}});
  for (Entry& entry : data.entries) entry.value = entry.user < 100 || entry.user % 7 == 0 ? 0 : entry.value;
  return data;
}

auto users_of(const Model& model) {
  return std::tuple(model.users.ids, model.users.factors, model.users.bias, model.seen_offsets,
                    model.seen_items);
}

TEST(Runs, BalanceIdsAndEntriesAndKeepTheOrder) {
  // The first twentieth of the users has two fifths of the weight.
  constexpr Index kUsers = 20'000;
  Interactions all{Ids::numbered(kUsers), Ids::numbered(90), {}};
  for (Index user = 0; user < kUsers; ++user) {
    for (Index item = 0; item < (user < kUsers / 20 ? 90 : 1); ++item) all.entries.push_back({user, item, 1});
  }
  on_ranks(4, [&](const auto& ranks) {
    Interactions own = share_of(all, *ranks);
    deal_users(*ranks, own);
    EXPECT_EQ(join_runs(*ranks, own.users), all.users);
    EXPECT_EQ(own.items, all.items);
    // An id weighs once for each rank that had it, and three had each of the heavy users.
    const auto weight = [](const Interactions& data) {
      const auto heavy = std::ranges::count(data.entries, 1, &Entry::item);
      return 8.0 * static_cast<double>(data.users.size() + 2 * heavy) +
             static_cast<double>(data.entries.size());
    };
    EXPECT_NEAR(weight(own) / weight(all), 0.25, 0.02);
  });
}

TEST(Runs, GiveTheLayoutThatTheWholeGives) {
  std::vector<Offset> lengths(597);
  for (std::size_t row = 0; row < lengths.size(); ++row) lengths[row] = static_cast<Offset>(row * row % 23);
  const std::vector<Index> cuts{0, 0, 400, 400, 401, 597};
  on_ranks(5, [&](const auto& ranks) {
    const int rank = ranks->rank();
    const Layout whole(lengths, rank, 5);
    const Layout spread(*ranks, std::span(lengths).subspan(cuts[rank], cuts[rank + 1] - cuts[rank]));
    EXPECT_TRUE(std::ranges::equal(spread.cuts(), cuts));
    EXPECT_TRUE(std::ranges::equal(spread.own_rows(), whole.own_rows()));
    for (Index row = cuts[rank]; row < cuts[rank + 1]; ++row)
      EXPECT_EQ(spread.position_of(row), whole.position_of(row));
  });
}

TEST(Runs, TrainSaveAndResumeAsOneRankDoesWhenUsersAreDropped) {
  const Interactions data = with_idle_users();
  TrainOptions options{.feedback = Feedback::kImplicit, .factors = 5, .iterations = 4};
  const Model expected = train(cpu_context(), share_of(data, *single_rank()), options);
  ASSERT_LT(expected.users.ids.size(), 200);

  const TemporaryFolder folder;
  for (const auto& [count, iterations] : {std::pair(6, 2), {3, 4}}) {
    options.iterations = iterations;
    on_ranks(count, [&](const auto& ranks) {
      Context own(kOneThread, ranks);
      const TrainObserver observer{.on_row_lengths = [&](auto users, auto /*items*/) {
        EXPECT_EQ(std::ssize(users), expected.users.ids.size());
      }};
      const Model model = train_into(own, share_of(data, *ranks), options,
                                     {.folder = folder / "model", .resume = true}, observer);
      EXPECT_EQ(model.users.ids, expected.users.ids);
      EXPECT_EQ(model.seen_offsets, expected.seen_offsets);
    });
  }
  EXPECT_TRUE(users_of(load_model(folder / "model")) == users_of(expected));
}

TEST(Runs, AModelIsWholeThoughWhatTheRanksWroteEarlyIsGone) {
  const TrainOptions options{.factors = 3, .iterations = 2};
  const Interactions data = with_idle_users();
  const TemporaryFolder folder;
  int removed = 0;
  on_ranks(3, [&](const auto& ranks) {
    Context own(kOneThread, ranks);
    const TrainObserver observer{.on_iteration = [&](const Iteration& /*done*/) {
      for (const fs::directory_entry& entry : fs::directory_iterator(folder / ""))
        if (ranks->rank() == 1 && entry.is_directory() && fs::remove(entry.path() / "user_ids.txt"))
          ++removed;
    }};
    train_into(own, share_of(data, *ranks), options, {.folder = folder / "model"}, observer);
  });
  EXPECT_EQ(removed, 1);
  EXPECT_TRUE(users_of(load_model(folder / "model")) ==
              users_of(train(cpu_context(), share_of(data, *single_rank()), options)));
}

TEST(Runs, SharesOfASavedModelMakeUpTheWhole) {
  const TemporaryFolder folder;
  for (const Interactions& data : {with_idle_users(), dense({{5, kAbsent}, {2, 4}})}) {
    const Model whole = train(cpu_context(), data, {.factors = 3, .iterations = 1});
    save_model(whole, folder / "model", IfExists::kReplace);
    on_ranks(5, [&](const auto& ranks) {
      Model share = load_share(*ranks, folder / "model", SeenItems::kLoad);
      EXPECT_LE(share.users.ids.size(), whole.users.ids.size() / 3 + 1);
      EXPECT_EQ(share.items.factors, whole.items.factors);
      share.users.ids = join_runs(*ranks, std::move(share.users.ids));
      share.users.factors = concatenate_on_all(*ranks, std::move(share.users.factors));
      share.users.bias = concatenate_on_all(*ranks, std::move(share.users.bias));
      share.seen_offsets = concatenate_on_all(*ranks, offsets_in_whole(*ranks, share.seen_offsets));
      share.seen_items = concatenate_on_all(*ranks, std::move(share.seen_items));
      EXPECT_TRUE(users_of(share) == users_of(whole));
    });
  }
}

TEST(Runs, EveryRankHearsOfDamageToTheLastRanksShare) {
  const TemporaryFolder folder;
  const Model whole = train(cpu_context(), with_idle_users(), {.factors = 3, .iterations = 1});
  for (const std::string name : {"user_ids.txt", "user_factors.npy", "seen_offsets.npy", "seen_items.npy"}) {
    save_model(whole, folder / "model", IfExists::kReplace);
    std::fstream(folder / "model" / name).seekp(-2, std::ios::end).put('x');
    on_ranks(3, [&](const auto& ranks) {
      EXPECT_TRUE(refuses([&] { load_share(*ranks, folder / "model", SeenItems::kVerify); },
                          name + " is damaged: its checksum"));
    });
  }
}

TEST(Checkpoints, TakeOverTheFilesThatDoNotChangeAndShareNone) {
  const TemporaryFolder folder;
  const auto file = [&](int iteration, const char* name) {
    return folder / "model.checkpoints" / ("iteration-000000000" + std::to_string(iteration)) / name;
  };
  const TrainObserver observer{.on_iteration = [&](const Iteration& done) {
    if (done.iteration != 3) return;
    fs::create_hard_link(file(1, "seen_items.npy"), folder / "first");
    fs::remove(file(1, "user_ids.txt"));  // so it cannot be linked to, and must be written
  }};
  const Model model = train_into(cpu_context(), with_idle_users(), {.factors = 3, .iterations = 5},
                                 {.folder = folder / "model", .checkpoint_every = 1}, observer);
  EXPECT_TRUE(fs::equivalent(file(3, "seen_items.npy"), folder / "first"));
  EXPECT_EQ(fs::hard_link_count(file(4, "seen_items.npy")), 1);
  for (const int iteration : {3, 4}) EXPECT_EQ(load_model(file(iteration, "")).users.ids, model.users.ids);
}

TEST(Checkpoints, DoNotTakeOverADamagedFile) {
  const TemporaryFolder folder;
  const fs::path checkpoints = folder / "model.checkpoints";
  const TrainObserver observer{.on_iteration = [&](const Iteration& done) {
    if (done.iteration != 3) return;
    std::fstream file(checkpoints / "iteration-0000000001" / "seen_items.npy");
    EXPECT_TRUE(file.seekp(-2, std::ios::end).put('x').good());
  }};
  train_into(cpu_context(), with_idle_users(), {.factors = 3, .iterations = 4},
             {.folder = folder / "model", .checkpoint_every = 1}, observer);
  EXPECT_EQ(load_model(checkpoints / "iteration-0000000003").seen_items,
            load_model(folder / "model").seen_items);
}

}  // namespace
}  // namespace halfstep::test
