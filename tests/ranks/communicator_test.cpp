#include <atomic>
#include <numeric>

#include "base/fail.hpp"
#include "comm/collectives.hpp"
#include "tests/support/support.hpp"
#include "tests/support/thread_ranks.hpp"

namespace halfstep::test {
namespace {

Array<std::int64_t> counting_from(std::int64_t first, std::size_t count) {
  Array<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// Pieces that divide the messages evenly, that cut their numbers in two, and that hold them whole.
void with_every_piece(const std::function<void(Communicator&)>& body) {
  for (const int count : {1, 2, 3, 5}) {
    for (const std::size_t piece_bytes : {8, 21, 1000})
      on_ranks(count, [&](const auto& ranks) { body(*ranks); }, piece_bytes);
  }
}

TEST(Pieces, OfAnAllGatherArriveInPlace) {
  with_every_piece([](Communicator& ranks) {
    constexpr Offset kEach = 7;
    Array<std::int64_t> all(kEach * ranks.size(), -1);
    std::iota(&all[kEach * ranks.rank()], &all[kEach * ranks.rank()] + kEach, kEach * ranks.rank());
    ranks.all_gather(all.data(), kEach * sizeof(std::int64_t));
    EXPECT_EQ(all, counting_from(0, all.size()));
  });
}

TEST(Pieces, OfASumAreAllAdded) {
  with_every_piece([](Communicator& ranks) {
    // Past the whole numbers that a double holds.
    constexpr std::int64_t kLarge = std::int64_t{1} << 58;
    Array<std::int64_t> values = counting_from(kLarge + ranks.rank(), 11);
    ranks.all_reduce(values);
    for (int i = 0; i < 11; ++i)
      EXPECT_EQ(values[i], ranks.size() * (kLarge + i) + ranks.size() * (ranks.size() - 1) / 2);
  });
}

TEST(Pieces, OfABroadcastComeFromAnyRoot) {
  with_every_piece([](Communicator& ranks) {
    const auto text_of = [](int rank) { return rank == 1 ? "" : fmt::format("{:-^50}", rank); };
    for (int root = 0; root < ranks.size(); ++root)
      EXPECT_EQ(broadcast_text(ranks, text_of(ranks.rank()), root), text_of(root));
  });
}

TEST(Pieces, OfUnequalAndEmptyParcelsKeepTheirOrder) {
  with_every_piece([](Communicator& ranks) {
    const auto append_parcel = [](int from, int to, Array<std::int64_t>& numbers) {
      for (const std::int64_t number : counting_from(1000 * from + 100 * to, (3 * from + to + 1) % 4 * 5))
        numbers.push_back(number);
    };
    Array<std::int64_t> sent;
    Array<std::int64_t> expected;
    std::vector<Offset> offsets{0};
    for (int peer = 0; peer < ranks.size(); ++peer) {
      append_parcel(ranks.rank(), peer, sent);
      append_parcel(peer, ranks.rank(), expected);
      offsets.push_back(std::ssize(sent));
    }
    EXPECT_EQ(exchange(ranks, sent, offsets), expected);
  });
}

TEST(Collectively, EveryRankThrowsTheFirstRanksError) {
  on_ranks(4, [](const auto& ranks) {
    const auto step = [&] {
      if (ranks->rank() == 1) refuse("the fault of rank 1");
      if (ranks->rank() == 3) fail("the fault of rank 3");
    };
    EXPECT_TRUE(refuses([&] { collectively(*ranks, step); }, "rank 1"));
    EXPECT_EQ(sum_values(*ranks, 1), 4) << "the ranks are still in step";
  });
}

class Contexts : public OnDevice {};

TEST_P(Contexts, OneRankMayUseItsDeviceAlone) {
  on_ranks(3, [&](const auto& ranks) {
    Context own(shared_device(), ranks);
    if (own.rank() == 1) {
      EXPECT_EQ(train(context(), dense({{1, 2}})).history.size(), 10);
      EXPECT_EQ(download(own, Matrix<float>(own, {1, 2, {3, 4}})).values, (Array<float>{3, 4}));
    }
    EXPECT_EQ(sum_values(*ranks, own.rank()), 3);
  });
}

TEST_P(Contexts, OneOutlivesAnotherOnTheSameRanks) {
  on_ranks(2, [&](const auto& ranks) {
    const Interactions data = dense({{1, 2, kAbsent}, {5, kAbsent, 3}, {kAbsent, 4, 4}});
    Context first(shared_device(), ranks);
    const Model before = train(first, data);
    {
      Context second(shared_device(), ranks);
      EXPECT_EQ(train(second, data).users.factors, before.users.factors);
    }
    EXPECT_EQ(train(first, data).users.factors, before.users.factors);
  });
}

INSTANTIATE_TEST_SUITE_P(On, Contexts, both_backends(), setup_name);

}  // namespace
}  // namespace halfstep::test
