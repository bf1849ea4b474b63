// The back ends' lists, beside sorting every score in float64.

#include <algorithm>
#include <numeric>

#include "device/backend.hpp"
#include "tests/support/support.hpp"

namespace halfstep::test {
namespace {

struct RankingCase {
  RankingCase(Index queries, Index items, int width, int length)
      : factors(width),
        top(length),
        query_rows(random_numbers(static_cast<std::size_t>(queries) * width, 1)),
        item_rows(random_numbers(static_cast<std::size_t>(items) * width, 2)),
        offsets(items, 0.0F),
        excluded_ends(queries + 1, 0) {}

  [[nodiscard]] Index queries() const { return static_cast<Index>(excluded_ends.size() - 1); }
  [[nodiscard]] Index items() const { return static_cast<Index>(offsets.size()); }
  std::span<float> query(Offset row) { return std::span(query_rows).subspan(row * factors, factors); }
  std::span<float> item(Offset row) { return std::span(item_rows).subspan(row * factors, factors); }

  void exclude_every(Index step) {
    for (Index query = 0; query < queries(); ++query) {
      for (Index item = query % step; item < items(); item += step) excluded.push_back(item);
      excluded_ends[query + 1] = std::ssize(excluded);
    }
  }

  /// A multiple of kStrideMultiple.
  int factors;
  int top;
  Array<float> query_rows;
  Array<float> item_rows;
  Array<float> offsets;
  Array<Offset> excluded_ends;
  Array<Index> excluded;
};

double dot_of(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                            [](double x, double y) { return x * y; });
}

void set_norm(std::span<float> row, double norm) {
  const double scale = norm / std::sqrt(dot_of(row, row));
  for (float& x : row) x = static_cast<float>(x * scale);
}

class TopItems : public OnDevice {
 protected:
  [[nodiscard]] Array<ScoredItem> lists_of(const RankingCase& given) const {
    Backend& backend = context().backend();
    const Buffer<float> queries(backend, given.query_rows);
    const Buffer<float> items(backend, given.item_rows);
    const Buffer<float> offsets(backend, given.offsets);
    const Buffer<Offset> ends(backend, given.excluded_ends);
    const Buffer<Index> excluded(backend, given.excluded);
    const Buffer<ScoredItem> lists(backend, Offset{given.queries()} * given.top);
    backend.top_items({{queries.data(), given.queries(), given.factors, given.factors},
                       {items.data(), given.items(), given.factors, given.factors},
                       offsets.data(),
                       {ends.data(), excluded.data(), nullptr, given.queries()},
                       given.top,
                       lists.data()});
    return lists.download();
  }

  /// Items may change places only if their scores are within `near` of each other, as a share of the best
  /// one.
  void check(RankingCase& given, double near = 2e-6) const {
    const Array<ScoredItem> lists = lists_of(given);
    for (Offset query = 0; query < given.queries(); ++query) {
      std::vector<double> scores(given.items());
      for (Index item = 0; item < given.items(); ++item)
        scores[item] = dot_of(given.query(query), given.item(item)) + given.offsets[item];
      for (Offset i = given.excluded_ends[query]; i < given.excluded_ends[query + 1]; ++i)
        scores[given.excluded[i]] = -INFINITY;
      std::vector<Index> order(given.items());
      std::iota(order.begin(), order.end(), 0);
      std::erase_if(order, [&](Index item) { return std::isinf(scores[item]); });
      const Offset length = std::min<Offset>(given.top, std::ssize(order));
      std::ranges::partial_sort(order, order.begin() + length, {},
                                [&](Index item) { return std::pair(-scores[item], item); });
      order.resize(length);
      order.resize(given.top, -1);
      for (int place = 0; place < given.top; ++place) {
        const ScoredItem listed = lists[query * given.top + place];
        if (near == 0 || order[place] < 0 || listed.item < 0) {
          ASSERT_EQ(listed.item, order[place]) << "query " << query << ", place " << place;
          continue;
        }
        const double slack = near * std::abs(scores[order[0]]);
        ASSERT_NEAR(scores[listed.item], scores[order[place]], slack)
            << "query " << query << ", place " << place;
        ASSERT_NEAR(listed.score, scores[listed.item], slack);
      }
    }
  }
};

TEST_P(TopItems, OfItemsThat16BitsCannotTellApart) {
  for (const int factors : {16, 144}) {
    RankingCase given(40, 3000, factors, 10);
    // All point almost one way with the same norm, so that their scores differ in the fourth digit.
    for (Index item = 0; item < given.items(); ++item) {
      for (float& x : given.item(item)) x = 1 + 0x1p-11F * x;
      set_norm(given.item(item), 3);
    }
    for (float& x : given.query_rows) x += 2;
    check(given);
  }
}

TEST_P(TopItems, OfAnItemThatLosesAllItCanToRounding) {
  for (const auto& [factors, shared] : {std::pair(32, 15), {kMostFactors, 1023}}) {
    RankingCase given(1, 129, factors, 1);
    std::ranges::fill(given.item_rows, 0.0F);
    std::ranges::fill(given.query_rows, 0.0F);
    // The query and the last item have norm 1, and numbers that 16 bits round down by nearly half a step.
    const float x = (1 + 0x0.fp-11F) / std::sqrt(static_cast<float>(shared + 1));
    for (int own = shared; const std::span<float> row : {given.query(0), given.item(128)}) {
      std::ranges::fill(row.first(shared), x);
      row[own++] = static_cast<float>(std::sqrt(1 - shared * double{x} * x));
    }
    // The others come first, by their norms, and score just less.
    for (Index item = 0; item < 128; ++item) {
      given.item(item).back() = 2;
      given.offsets[item] = static_cast<float>(dot_of(given.query(0), given.item(128)) * (1 - 1e-4));
    }
    check(given, 0);
  }
}

TEST_P(TopItems, WhateverTheirNormsAndOffsets) {
  for (const float offset : {0.0F, 30.0F}) {
    RankingCase given(130, 9000, 48, 37);
    for (Index item = 0; item < given.items(); ++item) {
      set_norm(given.item(item), std::exp(item / 3000.0));
      // The best offsets go with the least norms, which come last.
      given.offsets[item] = item % 7 == 0 ? -INFINITY : item < 20 ? offset : 0;
    }
    given.exclude_every(5);
    check(given);
  }
}

TEST_P(TopItems, AtAnyScale) {
  for (const float scale : {1e-25F, 1e25F}) {
    RankingCase given(9, 700, 32, 5);
    for (float& x : given.query_rows) x *= scale;
    for (float& x : given.item_rows) x /= scale;
    check(given);
  }
}

TEST_P(TopItems, EqualScoresGoInTheOrderOfTheItems) {
  RankingCase given(6, 5000, 16, 40);
  // Small whole numbers give exact scores, of which many are equal.
  for (float& x : given.query_rows) x = std::round(x / 2);
  for (float& x : given.item_rows) x = std::round(x / 2);
  std::ranges::fill(given.query(0), 0.0F);
  std::ranges::fill(given.item(3), 0.0F);
  check(given, 0);
  for (Index item = 0; item < given.items(); ++item)
    given.offsets[item] = item % 3 == 0 ? -INFINITY : item > 4990 ? 1 : 0;
  given.exclude_every(4);
  check(given, 0);
}

TEST_P(TopItems, ListsThatAreLongerThanATileOrThanWhatIsLeft) {
  RankingCase given(3, 700, 16, 600);
  check(given);
  given.exclude_every(2);
  check(given);
  std::ranges::fill(given.offsets, -INFINITY);
  check(given);
}

INSTANTIATE_TEST_SUITE_P(On, TopItems, both_backends(), setup_name);

class TopItemsInParts : public TopItems {};

TEST_P(TopItemsInParts, OfMoreQueriesThanABatch) {
  RankingCase given(17'000, 150, 16, 3);
  given.exclude_every(11);
  check(given);
}

TEST_P(TopItemsInParts, OfMoreItemsThanARoundOrAPiece) {
  RankingCase rounds(2, 200'000, 16, 20);
  for (Index item = 0; item < rounds.items(); ++item) set_norm(rounds.item(item), 1);
  check(rounds);
  RankingCase pieces(2, 70'000, kMostFactors, 100);
  std::ranges::fill(pieces.query(1), 0.0F);
  pieces.offsets.back() = 1;
  check(pieces, 1e-5);
}

INSTANTIATE_TEST_SUITE_P(On, TopItemsInParts, testing::Values(Setup::kCuda), setup_name);

}  // namespace
}  // namespace halfstep::test
