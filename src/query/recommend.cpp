#include <algorithm>
#include <numeric>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "halfstep/query.hpp"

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

/// Pads rows row_of(0), row_of(1), ... of a table to the stride of `rows`, by way of `host`.
template <class RowOf>
void upload_rows(Backend& backend, std::span<const float> table, const RowOf& row_of, Array<float>& host,
                 const Rows& rows) {
  host.resize(rows.elements());
  parallel_for(rows.count, kRowBlock, [&](Index i) {
    float* to = &host[Offset{i} * rows.stride];
    std::fill(std::copy_n(&table[Offset{row_of(i)} * rows.factors], rows.factors, to), to + rows.stride,
              0.0F);
  });
  backend.upload(rows.data, host.data(), host.size() * sizeof(float));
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
  const Offset batch =
      std::clamp<Offset>((Offset{1} << 22) / std::max(stride, lists.width), 1, std::max<Offset>(queries, 1));
  const Buffer<float> item_rows(backend, Offset{items} * stride);
  const Buffer<float> offsets(backend, item_offsets(ranking, items, options));
  const Buffer<float> query_rows(backend, batch * stride);
  const Buffer<ScoredItem> slots(backend, lists.slots.size());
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
    host_items.resize(ends.back());
    parallel_for(count, kRowBlock,
                 [&](Index i) { std::ranges::copy(excluded_for(first + i), host_items.data() + ends[i]); });
    problem.queries.count = count;
    upload_rows(
        backend, ranking.query_factors, [&](Index i) { return ranking.queries[first + i]; }, host_rows,
        problem.queries);
    if (excluded_items.size() < host_items.size()) excluded_items.reserve(backend, host_items.size() * 5 / 4);
    excluded_items.upload(host_items);
    excluded_offsets.upload(ends);
    problem.excluded = {excluded_offsets.data(), excluded_items.data(), nullptr, count};
    problem.lists = slots.data() + first * lists.width;
    backend.top_items(problem);
  }
  lists.slots = slots.download();
  return lists;
}

}  // namespace

std::span<const ScoredItem> Lists::operator[](Offset list) const {
  const auto all = std::span(slots).subspan(list * width, width);
  return {all.begin(), std::ranges::find(all, -1, &ScoredItem::item)};
}

Lists recommend(Context& context, const Model& model, std::span<const Index> users,
                const ListOptions& options) {
  const ThreadScope threads(context.threads());
  check_rows(users, model.users.ids.size(), "user");
  Lists lists = rank(
      context, {model.options.factors, model.users.factors, users, model.items.factors, model.items.bias},
      options, [&](Offset i) { return model.seen_by(users[i]); });
  if (!model.options.bias) return lists;
  parallel_for(lists.slots.size(), kEntryBlock, [&](std::size_t i) {
    lists.slots[i].score += static_cast<float>(model.mean + model.users.bias[users[i / lists.width]]);
  });
  return lists;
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
