// A thread scores a block of queries against one panel of items after another,
// and keeps a heap for each query.

#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/product.hpp"
#include "kernels/cpu/ranking/best_items.hpp"

namespace halfstep::cpu {
namespace {

constexpr Offset kPanelItems = 128;
constexpr Offset kBlockQueries = 96;

/// Each panel is factors x kPanelItems.
Array<float> transposed_panels(const Rows& items) {
  Array<float> panels(round_up(Offset{items.count}, kPanelItems) * items.factors, 0.0F);
  parallel_for(items.count, kPanelItems, [&](Index item) {
    float* column = &panels[item / kPanelItems * kPanelItems * items.factors + item % kPanelItems];
    for (Offset i = 0; i < items.factors; ++i) column[i * kPanelItems] = items[item][i];
  });
  return panels;
}

BestItems list_of(const RankingProblem& problem, Offset query) {
  return {std::span(problem.lists + query * problem.top, problem.top),
          {problem.excluded.columns + problem.excluded.offsets[query],
           problem.excluded.columns + problem.excluded.offsets[query + 1]}};
}

void offer(const RankingProblem& problem, Offset query, Index first_item, const float* scores) {
  const BestItems list = list_of(problem, query);
  const auto count = static_cast<Index>(std::min<Offset>(kPanelItems, problem.items.count - first_item));
  for (Index i = 0; i < count; ++i)
    list.offer({first_item + i, scores[i] + problem.item_offsets[first_item + i]});
}

}  // namespace

void CpuBackend::top_items(const RankingProblem& problem) {
  const Array<float> panels = transposed_panels(problem.items);
  const int factors = problem.items.factors;
  parallel_blocks(problem.queries.count, kBlockQueries, [&](Offset begin, Offset end) {
    for (Offset query = begin; query < end; ++query) list_of(problem, query).clear();
    Array<float> scores(kBlockQueries * kPanelItems);
    for (Offset first = 0; first < problem.items.count; first += kPanelItems) {
      vectorized([&] {
        multiply_block<float>({problem.queries[begin], end - begin, factors, problem.queries.stride},
                              {&panels[first * factors], factors, kPanelItems}, scores.data());
      });
      for (Offset query = begin; query < end; ++query) {
        offer(problem, query, static_cast<Index>(first), &scores[(query - begin) * kPanelItems]);
      }
    }
    for (Offset query = begin; query < end; ++query) list_of(problem, query).finish();
  });
}

}  // namespace halfstep::cpu
