#include "data/id_dictionary.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "base/random.hpp"

namespace halfstep {
namespace {

using OwnedTexts = std::vector<std::string>;
using Spelling = std::function<std::string(std::uint64_t)>;

/// `count` draws from `distinct` numbers, each spelled by one of the ways.
OwnedTexts draw_ids(Offset count, std::uint64_t distinct, const std::vector<Spelling>& ways) {
  OwnedTexts ids;
  for (Offset i = 0; i < count; ++i) {
    const std::uint64_t number = draw(1, i) % distinct;
    ids.push_back(ways[number % ways.size()](number));
  }
  return ids;
}

std::string dense(std::uint64_t number) { return std::to_string(number); }
std::string sparse(std::uint64_t number) { return std::to_string(scramble(number) % kFirstIssuedCode); }
std::string large(std::uint64_t number) { return std::to_string(scramble(number) >> number % 34); }
std::string negative(std::uint64_t number) { return '-' + std::to_string(scramble(number) >> number % 64); }
std::string hexadecimal(std::uint64_t number) { return fmt::format("{:x}", scramble(number) >> number % 64); }
std::string alike(std::uint64_t number) { return fmt::format("https://shop.example/{}", number); }
/// Zero bytes and high ones, at every length around the part of a text that the sort keeps at hand.
std::string binary(std::uint64_t number) {
  std::string id;
  for (std::uint64_t i = 0; i <= number % 13; ++i) id += draw(number, i) % 2 == 0 ? '\0' : '\xff';
  return id;
}

/// Encodes the ids in batches on several threads, and compares the outcome with a plain sort's.
void expect_numbered(const OwnedTexts& ids, std::uint32_t hash_mask = ~0U, int threads = 4) {
  constexpr Offset kBatch = 9001;
  const ThreadScope scope(threads);
  const std::vector<std::string_view> views(ids.begin(), ids.end());
  std::vector<IdCode> codes(ids.size());
  std::vector<std::span<IdCode>> columns(ceil_div(std::ssize(ids), kBatch));
  IdDictionary dictionary(hash_mask);
  parallel_blocks(std::ssize(ids), kBatch, [&](Offset begin, Offset end) {
    columns[begin / kBatch] = std::span(codes).subspan(begin, end - begin);
    dictionary.encode(std::span(views).subspan(begin, end - begin), columns[begin / kBatch]);
  });
  const NumberedIds numbered = std::move(dictionary).finish(columns);

  std::vector<std::string_view> sorted = views;
  std::ranges::sort(sorted, Ids::precedes);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  ASSERT_EQ(numbered.ids.size(), std::ssize(sorted));
  for (Index row = 0; row < numbered.ids.size(); ++row) ASSERT_EQ(numbered.ids[row], sorted[row]);
  for (std::size_t i = 0; i < ids.size(); ++i) ASSERT_EQ(numbered.ids[numbered.rows(codes[i])], ids[i]);
}

TEST(IdDictionary, NumbersEachKindOfId) {
  for (const Spelling way : {dense, sparse, large, negative, hexadecimal, alike, binary})
    expect_numbered(draw_ids(100'000, 80'000, {way}));
}

TEST(IdDictionary, NumbersDenseIdsOverManyBlocks) { expect_numbered(draw_ids(300'000, 5'000'000, {dense})); }

TEST(IdDictionary, MergesKindsOnAnyThreads) {
  for (const int threads : {1, 16}) {
    expect_numbered(draw_ids(150'000, 100'000, {dense, large, negative, hexadecimal, binary}), ~0U, threads);
    expect_numbered(draw_ids(50'000, 30'000, {dense, sparse, alike}), ~0U, threads);
  }
}

TEST(IdDictionary, IsExactWhenHashesCollide) {
  // All alike; the partition alone differs; the first cell alone differs.
  for (const std::uint32_t hash_mask : {0U, 0xc0000000U, 0x7U})
    expect_numbered(draw_ids(20'000, 1'500, {sparse, large, negative, hexadecimal, alike, binary}),
                    hash_mask);
}

TEST(IdDictionary, KeepsTextsThatOnlyResembleIntegers) {
  expect_numbered({"7",
                   "007",
                   "+7",
                   "7.0",
                   "0",
                   "-0",
                   "00",
                   "-",
                   "--5",
                   "-5",
                   "-05",
                   "5-",
                   "1073741823",
                   "1073741824",
                   "9223372036854775808",
                   "-9223372036854775809",
                   "18446744073709551615",
                   "18446744073709551616",
                   "18446744073709551623",
                   "-18446744073709551616",
                   "99999999999999999999",
                   "100000000000000000000",
                   std::string(kLongestId, '1')});
  expect_numbered({});
}

TEST(IdDictionary, TakesNoMemoryForTheSizeOfAnId) {
  const std::array<std::int64_t, 3> ids{1, 2, 999'999'999};
  std::array<IdCode, 3> codes{};
  IdDictionary dictionary;
  dictionary.encode(ids, codes);
  const NumberedIds numbered = std::move(dictionary).finish(std::array{std::span<IdCode>(codes)});
  EXPECT_EQ(numbered.ids.lines(), "1\n2\n999999999\n");
  EXPECT_EQ(numbered.rows.dense.spelled().size(), 0);
  EXPECT_LE(numbered.rows.of_issued.size(), ids.size() * CodeIssuer::kLot);
}

}  // namespace
}  // namespace halfstep
