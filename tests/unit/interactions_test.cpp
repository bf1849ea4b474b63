#include "halfstep/interactions.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <limits>

#include "halfstep/error.hpp"

namespace halfstep {
namespace {

using Texts = std::vector<std::string_view>;

std::string rows_of(const Interactions& data) {
  std::string rows;
  for (const Entry& entry : data.entries)
    rows += fmt::format("{} {} {};", data.users[entry.user], data.items[entry.item], entry.value);
  return rows;
}

TEST(IdFault, FindsALineBreakAtAnyPlace) {
  for (std::size_t size = 1; size < 40; ++size) {
    EXPECT_EQ(id_fault(std::string(size, '7')), nullptr);
    EXPECT_EQ(id_fault(std::string(size, 'A')), nullptr);
    for (std::size_t at = 0; at < size; ++at) {
      for (const char* end : {"\n", "\r"})
        EXPECT_STREQ(id_fault(std::string(size, '7').replace(at, 1, end)), "holds a line break");
    }
  }
}

TEST(InteractionsBuilder, TakesAnIntegerAndItsTextForOneId) {
  const std::array<std::int64_t, 3> users{7, -5, std::numeric_limits<std::int64_t>::min()};
  const std::array<std::uint64_t, 3> items{0, 1ULL << 63, ~0ULL};
  InteractionsBuilder builder;
  builder.add_typed({users, items, std::array{2.0F, 3.0F, 4.0F}, {}, 9});
  builder.add(
      {Texts{"-9223372036854775808", "007", "7", "-5"}, Texts{"18446744073709551615", "0", "a", "0"}});
  const Interactions data = std::move(builder).finish(ValueKind::kRating);
  EXPECT_EQ(data.users.lines(), "7\n-5\n007\n-9223372036854775808\n");
  EXPECT_EQ(data.items.lines(), "0\na\n9223372036854775808\n18446744073709551615\n");
  EXPECT_EQ(rows_of(data),
            "-9223372036854775808 18446744073709551615 1;007 0 1;7 a 1;-5 0 1;"
            "7 0 2;-5 9223372036854775808 3;-9223372036854775808 18446744073709551615 4;");
}

TEST(InteractionsBuilder, AddsNothingOfAFaultyBatch) {
  InteractionsBuilder builder;
  EXPECT_THROW(builder.add({Texts{"lost", "5"}, Texts{"x", "a\rb"}}), InputError);
  EXPECT_THROW(builder.add_typed({std::array<std::int64_t, 1>{-1}, Texts{"x", "y"}}), InputError);
  builder.add({});
  builder.add({Texts{"u"}, Texts{"i"}, {}, std::array{1.5}});
  const Interactions data = std::move(builder).finish(ValueKind::kNone);
  EXPECT_EQ(data.users.lines() + data.items.lines(), "u\ni\n");
  EXPECT_EQ(rows_of(data), "u i 1;");
  EXPECT_EQ(data.times, Array<double>{1.5});
}

}  // namespace
}  // namespace halfstep
