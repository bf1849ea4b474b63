// Sizes here are several times what one thread takes at once, so that the seams between threads are tested.

#include "halfstep/ids.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "data/id_union.hpp"
#include "halfstep/error.hpp"

namespace halfstep {
namespace {

constexpr Index kCount = 300'000;
using Rule = std::function<bool(Index)>;

std::string lines_where(const Rule& keep) {
  std::string lines;
  for (Index number = 0; number < kCount; ++number) {
    if (keep(number)) lines += std::to_string(number) + '\n';
  }
  return lines;
}

bool always(Index /*number*/) { return true; }

TEST(Ids, NumbersRowsFromZero) {
  const Ids ids = Ids::numbered(kCount);
  EXPECT_TRUE(ids.lines() == lines_where(always));
  for (Index row = 0; row < kCount; ++row) ASSERT_EQ(ids[row], std::to_string(row));
  EXPECT_EQ(ids.find("299999"), 299'999);
  EXPECT_EQ(ids.find("300000"), std::nullopt);
  EXPECT_EQ(Ids::numbered(0), Ids());
}

TEST(Ids, NamesTheFirstIdOutOfOrder) {
  const ThreadScope threads(3);
  std::string lines = lines_where(always);
  for (const char* id : {"\n131072\n", "\n250000\n"}) lines[lines.find(id) + 1] = '0';
  try {
    const Ids ids(lines);
    FAIL() << "it took " << ids.size() << " ids";
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(), "id 131073 is out of order");
  }
  EXPECT_THROW(Ids("1\n1\n"), InputError);
  EXPECT_THROW(Ids("1\n2"), InputError);
}

TEST(Ids, UnitesAndMatchesSetsHoweverTheyInterleave) {
  const ThreadScope threads(3);
  const std::vector<Rule> rules = {always, [](Index) { return false; },
                                   [](Index number) { return draw(1, number) % 2 == 0; },
                                   [](Index number) { return number < kCount / 2; },
                                   [](Index number) { return number >= kCount / 2 || number == 7; }};
  std::vector<Ids> sets;
  sets.reserve(rules.size());
  for (const Rule& rule : rules) sets.emplace_back(lines_where(rule));
  for (std::size_t i = 0; i < rules.size(); ++i) {
    for (std::size_t j = 0; j < rules.size(); ++j) {
      const std::string either =
          lines_where([&](Index number) { return rules[i](number) || rules[j](number); });
      EXPECT_TRUE(Ids::united(sets[i], sets[j]).lines() == either) << i << " and " << j;
      std::vector<Index> rows;
      for (Index number = 0, row = 0; number < kCount; row += rules[j](number++) ? 1 : 0) {
        if (rules[i](number)) rows.push_back(rules[j](number) ? row : -1);
      }
      EXPECT_TRUE(sets[i].rows_in(sets[j]) == rows) << i << " in " << j;
    }
  }
}

TEST(Ids, ManySetsAreUnitedAtOnce) {
  // Of several stretches: every id, none, the first few, and some with gaps of their own.
  const Ids all = Ids::united(Ids("\n"), Ids::numbered(300'000));
  std::vector<std::string> lines{all.lines(), "", all.slice(0, 5).lines()};
  for (const Index step : {2, 3, 1000}) {
    lines.emplace_back();
    for (Index row = step; row < all.size(); row += step) lines.back().append(all[row]).push_back('\n');
  }
  const std::vector<std::string_view> sets(lines.begin(), lines.end());
  for (const std::size_t first : {0, 1}) {
    const IdUnion united = unite(std::span(sets).subspan(first));
    Ids expected;
    for (std::size_t set = first; set < sets.size(); ++set) expected = Ids::united(expected, Ids(lines[set]));
    EXPECT_TRUE(united.ids == expected);
    for (std::size_t set = first; set < sets.size(); ++set)
      EXPECT_TRUE(std::ranges::equal(united.rows[set - first], Ids(lines[set]).rows_in(expected))) << set;
  }
}

}  // namespace
}  // namespace halfstep
