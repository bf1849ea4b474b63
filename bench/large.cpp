// Sizes past 2^31, where 32-bit address arithmetic would go wrong, against the tests' float64 reference.

#include <fmt/format.h>

#include <set>

#include "base/random.hpp"
#include "measurements.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/sharded.hpp"

namespace halfstep::bench {
namespace {

constexpr Index kItems = 100'003;

/// Users have from `shortest` to twice as many items. kItems is prime, so any step visits distinct ones.
Interactions make_data(Index users, Offset shortest) {
  std::vector<Offset> starts{0};
  for (Index user = 0; user < users; ++user)
    starts.push_back(starts.back() + shortest + static_cast<Offset>(draw(0, user) % (shortest + 1)));
  Interactions data{Ids::numbered(users), Ids::numbered(kItems), Array<Entry>(starts.back())};
  parallel_for(users, kRowBlock, [&](Index user) {
    const auto step = static_cast<Index>(1 + draw(1, user) % (kItems - 1));
    auto item = static_cast<Index>(draw(2, user) % kItems);
    for (Offset i = starts[user]; i < starts[user + 1]; ++i, item = (item + step) % kItems)
      data.entries[i] = {user, item, static_cast<float>(1 + scramble(i) % 5)};
  });
  return data;
}

/// Rows all over the side, with the last ids and the last rows on the device.
std::vector<Index> sample_rows(const Layout& layout) {
  const Index count = layout.own_count();
  std::set<Index> rows;
  for (Index i = 0; i < 20; ++i) {
    rows.insert({i, count - 1 - i, layout.own_rows()[i], layout.own_rows()[count - 1 - i],
                 static_cast<Index>(draw(3, i) % count)});
  }
  return {rows.begin(), rows.end()};
}

/// The entries of `rows`, with those rows as the users.
Interactions entries_of(const Ratings& ratings, Axis axis, std::span<const Index> rows) {
  const bool of_users = axis == Axis::kUsers;
  std::vector<Index> place((of_users ? ratings.users : ratings.items).size(), -1);
  for (Index i = 0; i < std::ssize(rows); ++i) place[rows[i]] = i;
  Interactions sample{Ids::numbered(static_cast<Index>(rows.size())), {}, {}};
  parallel_for(ratings.own_users(), kRowBlock, [&](Index user) {
    for (Offset i = ratings.own.offsets[user]; i < ratings.own.offsets[user + 1]; ++i) {
      const Index item = ratings.own.indices[i];
      const Entry entry{place[of_users ? user : item], of_users ? item : user, ratings.own.values[i]};
      if (entry.user < 0) continue;
#pragma omp critical(halfstep_sample)
      sample.entries.push_back(entry);
    }
  });
  return sample;
}

}  // namespace

std::string measure_large(const std::string& what, TrainOptions options) {
  options.cg = {100, 1e-6};
  Context gpu({.device = Device::kCuda});
  const Ratings ratings =
      merge_ratings(gpu, what == "entries" ? make_data(2'180'000, 660) : make_data(17'000'000, 4), {});
  test::ShardedAls own(gpu, ratings, options);
  Als& als = own.als;
  const auto side_of = [&](Axis axis) {
    Side side = als.factors(axis).collect(gpu.communicator());
    side.ids = axis == Axis::kUsers ? ratings.users : ratings.items;
    return side;
  };

  double worst = 0;
  std::size_t checked = 0;
  Side fixed = side_of(Axis::kItems);
  for (const Axis axis : {Axis::kUsers, Axis::kItems}) {
    als.half_step(axis);
    Side solved = side_of(axis);
    const std::vector<Index> rows = sample_rows(als.factors(axis).layout());
    Interactions sample = entries_of(ratings, axis, rows);
    sample.items = fixed.ids;
    const test::ExactRows exact = test::solve_users_exactly(sample, fixed, options);
    for (std::size_t i = 0; i < rows.size(); ++i, ++checked) {
      const double error = test::relative_error(
          std::span(solved.factors).subspan(Offset{rows[i]} * options.factors, options.factors),
          exact.rows[i]);
      worst = std::max(worst, std::isnan(error) ? 1 : error);
    }
    fixed = std::move(solved);
  }
  return fmt::format(R"("users": {}, "entries": {}, "rows_checked": {}, "worst_error": {:.3g})",
                     ratings.users.size(), ratings.summary.entries, checked, worst);
}

}  // namespace halfstep::bench
