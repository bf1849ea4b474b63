// Rated pairs are drawn with probability (user's weight) x (item's weight) until enough distinct ones exist.

#include "halfstep/generate.hpp"

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "data/event_log.hpp"
#include "data/skewed_rows.hpp"

namespace halfstep {
namespace {

enum Stream : std::uint8_t {
  kUserWeights,
  kItemWeights,
  kFirstItem,
  kFirstUser,
  kUserTastes,
  kItemTastes,
  kNoise,
  kRounds
};

/// Each user's items, ascending.
std::vector<std::vector<Index>> draw_pairs(const Shape& shape, std::uint64_t seed) {
  const SkewedRows draw_user(shape.users, shape.entries, shape.user_skew, draw(seed, kUserWeights));
  const SkewedRows draw_item(shape.items, shape.entries, shape.item_skew, draw(seed, kItemWeights));
  std::vector<std::vector<Index>> items_of(shape.users);
  for (Index user = 0; user < shape.users; ++user)
    items_of[user].push_back(draw_item(draw(draw(seed, kFirstItem), user)));
  for (Index item = 0; item < shape.items; ++item)
    items_of[draw_user(draw(draw(seed, kFirstUser), item))].push_back(item);

  Array<Index> wanted(shape.users, 0);
  for (std::uint64_t round = 0;; ++round) {
    const std::uint64_t key = draw(seed, kRounds + round);
    const auto pairs = parallel_sum<Offset>(shape.users, kRowBlock, [&](Index user) {
      std::vector<Index>& items = items_of[user];
      if (round > 0 && wanted[user] == 0) return std::ssize(items);
      const auto sorted = round == 0 ? 0 : std::ssize(items);
      items.reserve(items.size() + wanted[user]);
      for (; wanted[user] > 0; --wanted[user])
        items.push_back(draw_item(draw(draw(key, user), wanted[user])));
      std::sort(items.begin() + sorted, items.end());
      std::inplace_merge(items.begin(), items.begin() + sorted, items.end());
      items.erase(std::unique(items.begin(), items.end()), items.end());
      return std::ssize(items);
    });
    if (pairs == shape.entries) return items_of;
    parallel_for(shape.entries - pairs, kEntryBlock, [&](Offset i) {
      std::atomic_ref(wanted[draw_user(draw(~key, i))]).fetch_add(1, std::memory_order_relaxed);
    });
  }
}

constexpr int kTastes = 16;

struct Traits {
  float bias;
  float tastes[kTastes];
};

/// Taste j of a user and of an item together have the deviation 0.36 / j^0.7.
Array<Traits> draw_traits(Index rows, std::uint64_t key) {
  std::array<float, kTastes> deviations{};
  for (int j = 0; j < kTastes; ++j) deviations.at(j) = 0.6F * std::pow(static_cast<float>(j + 1), -0.35F);
  Array<Traits> traits(rows);
  parallel_for(rows, kRowBlock, [&](Index row) {
    traits[row].bias = 0.4F * to_normal(draw(draw(key, row), kTastes));
    for (int j = 0; j < kTastes; ++j)
      traits[row].tastes[j] = deviations.at(j) * to_normal(draw(draw(key, row), j));
  });
  return traits;
}

Interactions generate_events(const Shape& shape, std::uint64_t seed) {
  const EventLog log(shape, seed);
  InteractionsBuilder builder;
  parallel_blocks(shape.entries, kEntryBlock, [&](Offset begin, Offset end) {
    const Events events = log.draw_events(begin, end);
    builder.add_typed({events.users.ids(), events.items.ids(), {}, {}, static_cast<std::uint64_t>(begin)});
  });
  return std::move(builder).finish(ValueKind::kNone);
}

}  // namespace

Shape Shape::with_entries(Offset count) const {
  const double scale = static_cast<double>(count) / static_cast<double>(entries);
  return {name,
          users,
          items,
          count,
          {user_skew.sigma, user_skew.cap * scale},
          {item_skew.sigma, item_skew.cap * scale},
          kind};
}

Interactions generate(const Shape& shape, std::uint64_t seed) {
  if (shape.kind != ShapeKind::kRatings) return generate_events(shape, seed);
  if (shape.users < 1 || shape.items < 1 || shape.entries < Offset{shape.users} + shape.items ||
      shape.entries > Offset{shape.users} * shape.items / 2) {
    refuse(
        "a shape needs at least as many entries as users plus items, and at most half of all pairs: here "
        "from {} to {}",
        Offset{shape.users} + shape.items, Offset{shape.users} * shape.items / 2);
  }
  const std::vector<std::vector<Index>> items_of = draw_pairs(shape, seed);
  std::vector<Offset> starts{0};
  for (const std::vector<Index>& items : items_of) starts.push_back(starts.back() + std::ssize(items));

  const Array<Traits> users = draw_traits(shape.users, draw(seed, kUserTastes));
  const Array<Traits> items = draw_traits(shape.items, draw(seed, kItemTastes));
  Interactions data{Ids::numbered(shape.users),
                    Ids::numbered(shape.items),
                    Array<Entry>(shape.entries),
                    ValueKind::kRating,
                    {}};
  parallel_for(shape.users, kRowBlock, [&](Index user) {
    Offset place = starts[user];
    for (const Index item : items_of[user]) {
      float score =
          3.6F + users[user].bias + items[item].bias + 0.8F * to_normal(draw(draw(seed, kNoise), place));
      for (int j = 0; j < kTastes; ++j) score += users[user].tastes[j] * items[item].tastes[j];
      data.entries[place++] = {user, item, std::clamp(std::round(score), 1.0F, 5.0F)};
    }
  });
  return data;
}

}  // namespace halfstep
