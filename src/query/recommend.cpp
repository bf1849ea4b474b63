#include <algorithm>
#include <bit>
#include <numeric>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "comm/collectives.hpp"
#include "device/backend.hpp"
#include "halfstep/query.hpp"
#include "query/popularity.hpp"

namespace halfstep {
namespace {

/// What to rank: rows of one table of factors against all rows of another.
struct Ranking {
  int factors;
  std::span<const float> query_factors;
  std::span<const Index> queries;
  std::span<const float> item_factors;
  /// Empty for none.
  std::span<const float> item_bias;
};

void check_rows(std::span<const Index> rows, Offset count, const char* what) {
  for (const Index row : rows) {
    if (row < 0 || row >= count) refuse("there is no {} in row {}: the model has {}", what, row, count);
  }
}

Array<float> item_offsets(const Ranking& ranking, Index items, const ListOptions& options) {
  Array<float> offsets(items, options.allow ? no_item().score : 0.0F);
  if (options.allow) {
    check_rows(*options.allow, items, "item");
    for (const Index item : *options.allow) offsets[item] = 0;
  }
  check_rows(options.block, items, "item");
  for (const Index item : options.block) offsets[item] = no_item().score;
  std::ranges::transform(ranking.item_bias, offsets, offsets.begin(), std::plus());
  return offsets;
}

/// The spans part(0), ..., part(count - 1), each padded with zeros up to end_of(i). Lists for everyone are of
/// rows that lie like that already. Others are copied together in `room`.
template <class T, class Part, class End>
std::span<const T> joined(Index count, const Part& part, const End& end_of, Array<T>& room) {
  const T* start = part(0).data();
  bool in_place = true;
  for (Index i = 0; i < count && in_place; ++i) {
    const Offset begin = i == 0 ? 0 : end_of(i - 1);
    in_place = part(i).data() - start == begin && begin + std::ssize(part(i)) == end_of(i);
  }
  if (in_place) return {start, static_cast<std::size_t>(end_of(count - 1))};
  room.resize(end_of(count - 1));
  parallel_for(count, kRowBlock, [&](Index i) {
    std::fill(std::ranges::copy(part(i), room.data() + (i == 0 ? 0 : end_of(i - 1))).out,
              room.data() + end_of(i), T{});
  });
  return room;
}

/// Pads rows row_of(0), row_of(1), ... of a table to the stride of `rows`.
template <class RowOf>
void upload_rows(Backend& backend, std::span<const float> table, const RowOf& row_of, Array<float>& room,
                 const Rows& rows) {
  const std::span<const float> host = joined(
      rows.count, [&](Index i) { return table.subspan(Offset{row_of(i)} * rows.factors, rows.factors); },
      [&](Index i) { return Offset{i + 1} * rows.stride; }, room);
  backend.upload(rows.data, host.data(), host.size_bytes());
}

/// excluded_for(i) gives the ascending items to keep out of list i.
template <class ExcludedFor>
Lists rank(Context& context, const Ranking& ranking, const ListOptions& options,
           const ExcludedFor& excluded_for) {
  if (options.top < 1) refuse("--top must be at least 1, not {}", options.top);
  Backend& backend = context.backend();
  const int stride = round_up(ranking.factors, kStrideMultiple);
  const auto items = static_cast<Index>(std::ssize(ranking.item_factors) / ranking.factors);
  const Offset queries = std::ssize(ranking.queries);
  Lists lists{std::min(options.top, items), {}};
  lists.slots.resize(queries * lists.width);

  // The host prepares each batch while the device ranks the one before.
  // A power of two is whole tiles of the GPU's.
  const auto most = static_cast<Offset>(std::bit_floor((1U << 22U) / std::max(stride, lists.width)));
  const Offset batch = std::clamp<Offset>(most, 1, std::max<Offset>(queries, 1));
  const Buffer<float> item_rows(backend, Offset{items} * stride);
  const Buffer<float> offsets(backend, item_offsets(ranking, items, options));
  const Buffer<float> query_rows(backend, batch * stride);
  // Taking lists back makes the host wait, so it is done only every few batches.
  const Offset held_queries = std::max<Offset>((Offset{1} << 23) / (batch * lists.width), 1) * batch;
  const Buffer<ScoredItem> slots(backend, std::min(queries, held_queries) * lists.width);
  Buffer<Offset> excluded_offsets(backend, batch + 1);
  Buffer<Index> excluded_items;
  RankingProblem problem{{query_rows.data(), 0, ranking.factors, stride},
                         {item_rows.data(), items, ranking.factors, stride},
                         offsets.data(),
                         {},
                         lists.width,
                         nullptr};
  Array<float> host_rows;
  Array<Index> host_items;
  upload_rows(backend, ranking.item_factors, std::identity(), host_rows, problem.items);

  for (Offset first = 0; first < queries; first += batch) {
    const auto count = static_cast<Index>(std::min(batch, queries - first));
    std::vector<Offset> ends{0};
    for (Index i = 0; i < count; ++i) ends.push_back(ends.back() + std::ssize(excluded_for(first + i)));
    const std::span<const Index> excluded = joined(
        count, [&](Index i) { return excluded_for(first + i); }, [&](Index i) { return ends[i + 1]; },
        host_items);
    problem.queries.count = count;
    upload_rows(
        backend, ranking.query_factors, [&](Index i) { return ranking.queries[first + i]; }, host_rows,
        problem.queries);
    if (excluded_items.size() < excluded.size()) excluded_items.reserve(backend, excluded.size() * 5 / 4);
    excluded_items.upload(excluded);
    excluded_offsets.upload(ends);
    problem.excluded = {excluded_offsets.data(), excluded_items.data(), nullptr, count};
    problem.lists = slots.data() + first % held_queries * lists.width;
    backend.top_items(problem);
    if (const Offset held = first % held_queries + count; held == held_queries || first + count == queries)
      backend.download(&lists.slots[(first + count - held) * lists.width], slots.data(),
                       held * lists.width * sizeof(ScoredItem));
  }
  return lists;
}

/// `people` is the model itself, or NewUsers.
template <class People>
Lists recommend_for(Context& context, const Model& model, const People& people, std::span<const Index> users,
                    const ListOptions& options) {
  const ThreadScope threads(context.threads());
  check_rows(users, people.users.ids.size(), "user");
  const Index* seen = people.seen_items.data();
  Lists lists = rank(
      context, {model.options.factors, people.users.factors, users, model.items.factors, model.items.bias},
      options, [&](Offset i) {
        const Index* first = seen + people.seen_offsets[users[i]];
        return std::span(first, options.keep_seen ? first : seen + people.seen_offsets[users[i] + 1]);
      });
  if (!model.options.bias) return lists;
  parallel_for(lists.slots.size(), kEntryBlock, [&](std::size_t i) {
    lists.slots[i].score += static_cast<float>(model.mean + people.users.bias[users[i / lists.width]]);
  });
  return lists;
}

/// Puts the most popular items in each list i for which lacks(i).
template <class Lacks>
void list_popular(const Model& model, const ListOptions& options, Lists& lists, const Lacks& lacks) {
  std::optional<Popularity> popularity;
  for (Offset i = 0; i < lists.size(); ++i) {
    if (!lacks(i)) continue;
    if (!popularity) popularity.emplace(Popularity::counts_of(*single_rank(), model), options);
    popularity->fill({}, lists, i);
  }
}

bool is_stranger(const NewUsers& fresh, Index user) {
  return fresh.seen_offsets[user] == fresh.seen_offsets[user + 1];
}

}  // namespace

std::span<const ScoredItem> Lists::operator[](Offset list) const {
  const auto all = std::span(slots).subspan(list * width, width);
  return {all.begin(), std::ranges::find(all, -1, &ScoredItem::item)};
}

Lists recommend(Context& context, const Model& model, std::span<const Index> users,
                const ListOptions& options) {
  Lists lists = recommend_for(context, model, model, users, options);
  list_popular(model, options, lists, [&](Offset i) { return is_blank(model, users[i]); });
  return lists;
}

std::vector<std::string> list_warnings(const Model& model, std::span<const Index> users) {
  check_rows(users, model.users.ids.size(), "user");
  return warnings_of_blank_users(
      std::ranges::count_if(users, [&](Index user) { return is_blank(model, user); }));
}

Lists recommend(Context& context, const Model& model, const NewUsers& fresh, std::span<const Index> users,
                const ListOptions& options) {
  Lists lists = recommend_for(context, model, fresh, users, options);
  list_popular(model, options, lists, [&](Offset i) { return is_stranger(fresh, users[i]); });
  return lists;
}

std::vector<std::string> NewUsers::warnings() const {
  std::vector<Index> strangers;
  for (Index user = 0; user < users.ids.size(); ++user) {
    if (is_stranger(*this, user)) strangers.push_back(user);
  }
  std::vector<std::string> texts;
  if (unknown_item_rows > 0)
    texts.push_back(
        fmt::format("skipped {} of the history's rows, whose items the model lacks", unknown_item_rows));
  if (!strangers.empty()) {
    texts.push_back(
        fmt::format("popular items are listed for {} of the new users, such as {}, whose history has no item "
                    "of the model",
                    strangers.size(), shown(users.ids[strangers[0]])));
  }
  return texts;
}

Lists similar_items(Context& context, const Model& model, std::span<const Index> items,
                    const ListOptions& options) {
  const ThreadScope threads(context.threads());
  check_rows(items, model.items.ids.size(), "item");
  const int factors = model.options.factors;
  Array<float> directions = model.items.factors;
  parallel_for(model.items.ids.size(), kRowBlock, [&](Index item) {
    const auto row = std::span(directions).subspan(Offset{item} * factors, factors);
    const double norm = std::sqrt(
        std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(), [](double x) { return x * x; }));
    for (float& x : row) x = norm > 0 ? static_cast<float>(x / norm) : 0;
  });
  return rank(context, {factors, directions, items, directions, {}}, options,
              [&](Offset i) { return items.subspan(i, 1); });
}

}  // namespace halfstep
