#include "data/layout.hpp"

#include <algorithm>
#include <set>

#include "base/random.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

/// Most rows are short and a few are long, with many ties and some empty ones.
std::vector<Offset> skewed_lengths(Index rows) {
  std::vector<Offset> lengths(rows);
  for (Index row = 0; row < rows; ++row)
    lengths[row] = static_cast<Offset>(std::exp(2 + to_normal(draw(1, row))));
  return lengths;
}

TEST(Layout, DealsLongestFirstAndBackAndForth) {
  const std::vector<Offset> lengths{1, 9, 4, 4, 0, 7, 8, 2};
  const auto rows_of = [&](int rank) {
    const Layout layout(lengths, rank, 3);
    return std::vector(layout.own_rows().begin(), layout.own_rows().end());
  };
  EXPECT_EQ(rows_of(0), (std::vector{1, 7, 0}));
  EXPECT_EQ(rows_of(1), (std::vector{6, 3, 4}));
  EXPECT_EQ(rows_of(2), (std::vector{5, 2}));
}

TEST(Layout, GivesEveryRowOneOwnerAndTheSlotThatItsOwnerFills) {
  std::set<std::size_t> chunk_counts;
  for (const auto& [rows, ranks] : {std::pair(1, 1), {2, 5}, {597, 1}, {597, 4}, {40'001, 3}, {530'001, 2}}) {
    const std::vector<Offset> lengths = skewed_lengths(rows);
    const Layout alone(lengths, 0, 1);
    std::vector<int> owners(rows);
    std::set<Index> filled;
    for (int rank = 0; rank < ranks; ++rank) {
      const Layout layout(lengths, rank, ranks);
      chunk_counts.insert(layout.chunks().size());
      for (const Chunk& chunk : layout.chunks()) {
        for (Index i = 0; i < chunk.own; ++i) {
          const Index row = layout.own_rows()[chunk.first + i];
          ++owners[row];
          ASSERT_EQ(layout.position_of(row), alone.position_of(row));
          ASSERT_EQ(layout.dealing().slot_of(layout.position_of(row)), layout.own_slot(chunk) + i);
          ASSERT_EQ(layout.dealing().address_of(layout.own_slot(chunk) + i),
                    rank * layout.dealing().shard_rows() + chunk.first + i);
          ASSERT_LT(layout.own_slot(chunk) + i, layout.slots());
          filled.insert(layout.own_slot(chunk) + i);
        }
      }
    }
    EXPECT_EQ(std::ranges::count(owners, 1), rows);
    EXPECT_EQ(filled.size(), rows);
  }
  EXPECT_EQ(chunk_counts, (std::set<std::size_t>{1, 2, 4}));
}

TEST(Layout, SharesOutEntriesToWithinTheLongestRow) {
  const std::vector<Offset> lengths = skewed_lengths(10'000);
  for (const int ranks : {2, 7, 64}) {
    std::vector<Offset> entries(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      const Layout layout(lengths, rank, ranks);
      EXPECT_TRUE(
          std::ranges::is_sorted(layout.own_rows(), std::greater(), [&](Index row) { return lengths[row]; }));
      for (const Index row : layout.own_rows()) entries[rank] += lengths[row];
    }
    EXPECT_LE(std::ranges::max(entries) - std::ranges::min(entries), std::ranges::max(lengths));
  }
}

}  // namespace
}  // namespace halfstep::test
